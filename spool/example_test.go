package spool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"evalctl/spool"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	s, err := spool.Open(filepath.Join(dir, "spool"))
	check(err)

	// A producer stages a job, offers it and lets go.
	key := spool.Key{Queue: "mail", ID: "welcome", Created: time.Now()}
	job, err := s.Stage(key, []byte(`{"subject":"Hello"}`))
	check(err)
	check(job.Move(spool.Ready, nil))
	job.Unlock()

	// A worker takes it, claims it and finishes it. With no job to take, it would wait on Changed.
	w, err := s.Watch([]string{"mail"}, nil)
	check(err)
	defer func() { check(w.Close()) }()
	job, err = w.Take(nil)
	check(err)
	defer job.Unlock()
	check(job.Move(spool.Active, nil))
	payload, err := job.Payload()
	check(err)
	check(job.Move(spool.Done, nil))

	entry, err := s.Find(key)
	check(err)
	fmt.Println(entry.ID, entry.State, string(payload))
	// Output: welcome done {"subject":"Hello"}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
