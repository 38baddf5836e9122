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
	offered *itemHeap        // in serving order
	asleep  *itemHeap        // delayed or busy, by wake
	backlog *itemHeap        // due jobs, busy ones included, by how long they have waited
}

func newIndex() *index {
	return &index{
		items: map[string]*item{},
		offered: newItemHeap(func(a, b *item) bool {
			if a.foreign() != b.foreign() {
				return a.foreign()
			}
			return a.Before(b.Key)
		}),
		asleep:  newItemHeap(func(a, b *item) bool { return a.wake.Before(b.wake) }),
		backlog: newItemHeap(func(a, b *item) bool { return a.dueSince().Before(b.dueSince()) }),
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

// itemHeap is a heap from which any item can be removed.
type itemHeap struct {
	items []*item
	place map[*item]int
	less  func(a, b *item) bool
}

func newItemHeap(less func(a, b *item) bool) *itemHeap {
	return &itemHeap{place: map[*item]int{}, less: less}
}

func (h *itemHeap) first() *item {
	if len(h.items) == 0 {
		return nil
	}
	return h.items[0]
}

func (h *itemHeap) remove(it *item) {
	if i, ok := h.place[it]; ok {
		heap.Remove(h, i)
	}
}

func (h *itemHeap) Len() int           { return len(h.items) }
func (h *itemHeap) Less(i, j int) bool { return h.less(h.items[i], h.items[j]) }

func (h *itemHeap) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	h.place[h.items[i]], h.place[h.items[j]] = i, j
}

func (h *itemHeap) Push(v any) {
	it := v.(*item)
	h.place[it] = len(h.items)
	h.items = append(h.items, it)
}

func (h *itemHeap) Pop() any {
	last := len(h.items) - 1
	it := h.items[last]
	h.items[last], h.items = nil, h.items[:last]
	delete(h.place, it)
	return it
}
