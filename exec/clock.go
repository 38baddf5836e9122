package exec

import "time"

// minFreeze is how much later than planned a wait must end to count as a
// freeze. A busy machine delays a process by far less.
const minFreeze = time.Second

// A clock measures the time in which this process could run, and so leaves out
// a frozen cgroup, a paused virtual machine and a suspended laptop. It must be
// read at least once in each period.
type clock struct {
	period          time.Duration
	lastRead        time.Time
	running, frozen time.Duration
}

func startClock(period time.Duration) clock {
	return clock{period: period, lastRead: time.Now()}
}

// elapsed is the time since the start, without freezes.
func (c *clock) elapsed() time.Duration {
	now := time.Now()
	gap := now.Sub(c.lastRead)
	// Only the wall clock goes on while the machine is suspended.
	longest := max(gap, now.Round(0).Sub(c.lastRead.Round(0)))
	c.lastRead = now
	if longest > c.period+minFreeze {
		c.frozen += longest
	} else {
		c.running += gap
	}
	return c.running
}
