package spool

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// BenchmarkDrain is the time per job to watch a queue and take, claim, read and finish all of it.
func BenchmarkDrain(b *testing.B) {
	for _, n := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var spent time.Duration
			for b.Loop() {
				s := newSpool(b)
				ok(b, s.ensure(s.dir(Ready, "q")))
				for i := range n {
					ok(b, os.WriteFile(s.path(Ready, key(fmt.Sprint(i))), []byte("{}"), 0o600))
				}
				start := time.Now()
				drain(b, s, n)
				spent += time.Since(start)
			}
			b.ReportMetric(0, "ns/op") // it would count the filling
			b.ReportMetric(float64(spent.Microseconds())/float64(b.N*n), "µs/job")
		})
	}
}

func drain(b *testing.B, s *Spool, n int) {
	w := must(s.Watch([]string{"q"}, nil))
	for range n {
		j := next(b, w)
		ok(b, j.Move(Active, nil))
		must(j.Payload())
		ok(b, j.Move(Done, nil))
		j.Unlock()
	}
	ok(b, w.Close())
}
