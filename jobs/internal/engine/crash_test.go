package engine

import "testing"

func TestWorkIsGivenUpAfterCrashingAlone(t *testing.T) {
	var crashes Crashes
	for n := 1; n <= maxCrashes; n++ {
		last := n == maxCrashes
		if crashes.NeedsIsolation() != last {
			t.Fatalf("before crash %d, isolation is %t", n, !last)
		}
		crashes.Isolated = crashes.NeedsIsolation()
		next, giveUp := crashes.Add(false)
		if giveUp != last {
			t.Fatalf("at crash %d, giving up is %t", n, giveUp)
		}
		crashes = next
	}
}

func TestWorkIsNotBlamedForACrashBesideOtherWork(t *testing.T) {
	next, giveUp := Crashes{Count: 10}.Add(false)
	if giveUp || !next.NeedsIsolation() {
		t.Errorf("got %+v, giving up: %t", next, giveUp)
	}
}

func TestProgressClearsCrashes(t *testing.T) {
	next, giveUp := Crashes{Count: maxCrashes - 1, Isolated: true}.Add(true)
	if giveUp || next != (Crashes{}) {
		t.Errorf("got %+v, giving up: %t", next, giveUp)
	}
}
