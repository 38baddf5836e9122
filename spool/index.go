package spool

import (
	"container/heap"
	"time"
)

// item is a file in a watched queue.
type item struct {
	Key
	path      string
	wake      time.Time // when it may be offered
	busySince time.Time // when it was first found locked; zero if never
}

// index orders the files of the watched queues, so that nothing done for one job costs more than
// the logarithm of their number.
type index struct {
	items   map[string]*item // by path; each is in offered or in asleep
	offered *line            // in serving order
	asleep  *line            // delayed or busy, by wake
	backlog *line            // due jobs, busy ones included, by how long they have waited
}

func newIndex() *index {
	return &index{
		items: map[string]*item{},
		offered: newLine(func(a, b *item) bool {
			if a.foreign() != b.foreign() {
				return a.foreign()
			}
			return a.Before(b.Key)
		}),
		asleep:  newLine(func(a, b *item) bool { return a.wake.Before(b.wake) }),
		backlog: newLine(func(a, b *item) bool { return a.dueSince().Before(b.dueSince()) }),
	}
}

// put files it under the time now, in place of any item with its path.
func (x *index) put(it *item, now time.Time) {
	x.drop(it.path)
	x.items[it.path] = it
	if it.wake.After(now) {
		heap.Push(x.asleep, it)
	} else {
		heap.Push(x.offered, it)
	}
	if !it.foreign() && !it.NotBefore.After(now) {
		heap.Push(x.backlog, it)
	}
}

// drop reports whether there was an item to drop.
func (x *index) drop(path string) bool {
	it, ok := x.items[path]
	if ok {
		delete(x.items, path)
		x.offered.remove(it)
		x.asleep.remove(it)
		x.backlog.remove(it)
	}
	return ok
}

// advance offers the items whose time has come, and reports whether there were any.
func (x *index) advance(now time.Time) (woke bool) {
	for it := x.asleep.first(); it != nil && !it.wake.After(now); it = x.asleep.first() {
		x.put(it, now)
		woke = true
	}
	return woke
}

// line is a heap from which any item can be removed.
type line struct {
	items []*item
	place map[*item]int
	less  func(a, b *item) bool
}

func newLine(less func(a, b *item) bool) *line { return &line{place: map[*item]int{}, less: less} }

func (l *line) first() *item {
	if len(l.items) == 0 {
		return nil
	}
	return l.items[0]
}

func (l *line) remove(it *item) {
	if i, ok := l.place[it]; ok {
		heap.Remove(l, i)
	}
}

func (l *line) Len() int           { return len(l.items) }
func (l *line) Less(i, j int) bool { return l.less(l.items[i], l.items[j]) }

func (l *line) Swap(i, j int) {
	l.items[i], l.items[j] = l.items[j], l.items[i]
	l.place[l.items[i]], l.place[l.items[j]] = i, j
}

func (l *line) Push(v any) {
	it := v.(*item)
	l.place[it] = len(l.items)
	l.items = append(l.items, it)
}

func (l *line) Pop() any {
	last := len(l.items) - 1
	it := l.items[last]
	l.items[last], l.items = nil, l.items[:last]
	delete(l.place, it)
	return it
}
