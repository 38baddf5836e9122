package machine

import (
	"runtime"
	"sync"
)

// spareThreads covers the system calls that may block at once besides the slots', most of them
// the flushes of one sync.
const spareThreads = 24

// ReserveThreads makes now the threads that this process may need later. The Go runtime aborts if
// it cannot make one, as while a runner holds the limit on processes, but it keeps those it has.
// Under a tight limit most of what is free is left to the trials.
func (m *Monitor) ReserveThreads(slots int) {
	const freePerReserved = 4
	wanted := int64(runtime.GOMAXPROCS(0) + slots + spareThreads)
	m.mu.Lock()
	m.kernel.refresh()
	count := m.kernel.freeTasks(freePerReserved*wanted) / freePerReserved
	m.mu.Unlock()

	var locked sync.WaitGroup
	allLocked := make(chan struct{})
	defer close(allLocked)
	for range count {
		locked.Add(1)
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			<-allLocked
		}()
	}
	locked.Wait()
}
