package exec

import "syscall"

// A process is one row of the system's process table.
type process struct {
	pid, parent, group, session int
	zombie                      bool
}

// signalTree sends sigs to all that the given supervisor started, and reports
// whether any of it was alive.
//
// It signals groups, which also reaches a child forked since the table was
// read. No other process is in one: a group lies within a session, and each of
// these sessions was founded by the supervisor or by a descendant.
func signalTree(supervisor int, sigs ...syscall.Signal) (alive bool) {
	signalled := map[int]bool{}
	for _, p := range descendants(processTable(), supervisor) {
		// A zombie is signalled too, as its other threads may be running.
		alive = alive || !p.zombie
		target := -p.group
		if p.group == supervisor || p.group <= 1 {
			target = p.pid
		}
		if signalled[target] {
			continue
		}
		signalled[target] = true
		for _, sig := range sigs {
			_ = syscall.Kill(target, sig) // Callers look again for what is left.
		}
	}
	return alive
}

// descendants returns the other members of the supervisor's session, and
// everything descended from it or from them.
func descendants(table []process, supervisor int) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range table {
		switch {
		case p.pid == supervisor:
		case p.session == supervisor || p.parent == supervisor:
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}
