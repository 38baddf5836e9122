package spool

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// model is a spool as a plain list, beside the real one.
type model struct {
	s    *Spool
	w    *Watcher
	jobs []*modelJob // in serving order
	made int
}

type modelJob struct {
	Key
	state           State
	payload, reason string
	held            *Job
}

func TestAgainstModel(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			ok(t, f.Value.Set(value))
		}
	}
	rapid.Check(t, func(rt *rapid.T) {
		m := &model{s: newSpool(t)}
		m.w = must(m.s.Watch([]string{"a", "b"}, nil))
		defer func() {
			for _, j := range m.jobs {
				j.held.Unlock()
			}
			ok(rt, m.w.Close())
		}()
		rt.Repeat(map[string]func(*rapid.T){
			"enqueue": m.enqueue, "take": m.take, "lock": m.lock, "move": m.move,
			"replace": m.replace, "unlock": m.unlock, "remove": m.remove, "": m.compare,
		})
	})
}

func (m *model) pick(t *rapid.T, heldOnly bool) *modelJob {
	jobs := slices.DeleteFunc(slices.Clone(m.jobs), func(j *modelJob) bool { return heldOnly && j.held == nil })
	if len(jobs) == 0 {
		t.Skip("no such job")
	}
	return jobs[rapid.IntRange(0, len(jobs)-1).Draw(t, "job")]
}

func (m *model) enqueue(t *rapid.T) {
	k := Key{
		ID:       fmt.Sprint(m.made),
		Queue:    rapid.SampledFrom([]string{"a", "b", "unwatched"}).Draw(t, "queue"),
		Priority: rapid.IntRange(-1, 1).Draw(t, "priority"),
		Created:  time.Unix(1e9, rapid.Int64Range(0, 2).Draw(t, "created")).UTC(),
	}
	if year := rapid.SampledFrom([]int{0, 0, 2010, 9000}).Draw(t, "not before"); year != 0 {
		k.NotBefore = time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	put(t, m.s, k, Ready)
	m.made++
	m.jobs = append(m.jobs, &modelJob{Key: k, state: Ready, payload: k.ID})
	slices.SortFunc(m.jobs, func(a, b *modelJob) int {
		return cmp.Or(b.Priority-a.Priority, a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
}

func (m *model) take(t *rapid.T) {
	ok(t, m.w.Rescan())
	got := must(m.w.Take(nil))
	for _, j := range m.jobs {
		if j.state == Ready && j.held == nil && j.Queue != "unwatched" && j.NotBefore.Year() < 9000 {
			equal(t, got != nil && got.Key == j.Key, true)
			j.held = got
			return
		}
	}
	equal(t, got, nil)
}

func (m *model) lock(t *rapid.T) {
	j := m.pick(t, false)
	got, err := m.s.Lock(must(m.s.Find(j.Key)))
	if j.held != nil {
		fails(t, err, ErrBusy)
		return
	}
	ok(t, err)
	j.held = got
	equal(t, string(must(got.Payload())), j.payload)
}

func (m *model) move(t *rapid.T) {
	j := m.pick(t, true)
	j.state = rapid.SampledFrom(states()[1:]).Draw(t, "to")
	j.reason = rapid.SampledFrom([]string{"", "one", "another"}).Draw(t, "reason")
	ok(t, j.held.Move(j.state, []byte(j.reason)))
	if j.state != Dead && j.state != Canceled {
		j.reason = ""
	}
}

func (m *model) replace(t *rapid.T) {
	j := m.pick(t, true)
	j.payload += "'"
	ok(t, j.held.Replace([]byte(j.payload)))
}

func (m *model) unlock(t *rapid.T) {
	j := m.pick(t, true)
	j.held.Unlock()
	j.held = nil
}

func (m *model) remove(t *rapid.T) {
	j := m.pick(t, true)
	ok(t, j.held.Remove())
	m.jobs = slices.DeleteFunc(m.jobs, func(o *modelJob) bool { return o == j })
	_, err := m.s.Find(j.Key)
	fails(t, err, fs.ErrNotExist)
}

func (m *model) compare(t *rapid.T) {
	for _, st := range states() {
		want := slices.DeleteFunc(slices.Clone(m.jobs), func(j *modelJob) bool { return j.state != st })
		got := must(m.s.List(st))
		equal(t, len(got), len(want))
		for i, j := range want {
			equal(t, got[i].Key, j.Key)
			equal(t, got[i].Owned, st == Active && j.held != nil)
			equal(t, string(got[i].Reason), j.reason)
			equal(t, must(m.s.Find(j.Key)).Path, got[i].Path)
		}
	}
}
