package jobs_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"evalctl/jobs"
)

// A suite goes through the spool to a worker, and comes back as a report.
func Example() {
	dir, err := os.MkdirTemp("", "example-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := evaluate(context.Background(), dir); err != nil {
		fmt.Println(err)
	}
	// Output: first: 1 pass, 1 fail
}

func evaluate(ctx context.Context, dir string) error {
	suite := filepath.Join(dir, "echo")
	err := os.CopyFS(suite, fstest.MapFS{
		"suite.json": {Data: []byte(`{"runner": {"argv": ["cat"], "stdin": "task"}}`)},
		"cases.jsonl": {Data: []byte(`{"id": "right", "task": "hello", "expect": {"text_contains": "hello"}}
			{"id": "wrong", "task": "hello", "expect": {"text_contains": "goodbye"}}`)},
	})
	if err != nil {
		return err
	}

	store := jobs.Store{Dir: filepath.Join(dir, "state")}
	queued, err := store.Enqueue(jobs.Request{Suite: suite, RunID: "first", Consent: "example"}, jobs.Placement{})
	if err != nil {
		return err
	}
	if err := store.Work(ctx, jobs.WorkerOptions{Drain: true, WorkDir: filepath.Join(dir, "work")}); err != nil {
		return err
	}
	report, err := queued.Run.Wait(ctx, jobs.WaitOptions{})
	if err != nil {
		return err
	}
	fmt.Printf("%s: %d pass, %d fail\n", report.RunID, report.Run.StatusCounts.Pass, report.Run.StatusCounts.Fail)
	return nil
}
