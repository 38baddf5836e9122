package artifacts_test

import (
	"fmt"
	"log"
	"os"

	"evalctl/artifacts"
)

// A run's life: a draft, published; a trial, published; then the report.
func Example() {
	must := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	runs, err := os.MkdirTemp("", "runs")
	must(err)
	defer func() { must(os.RemoveAll(runs)) }()

	draft, err := artifacts.NewDraft(runs)
	must(err)
	defer draft.Close() // until then, the draft holds the run's lock
	must(os.Mkdir(draft.SnapshotDir(), 0o700))
	must(draft.AddCase(artifacts.Case{ID: "greet"}))
	run, err := draft.Seal(artifacts.Info{RunID: "first", Parameters: artifacts.Parameters{Repeat: 1}})
	must(err)
	must(draft.Publish())

	w := run.NewTrial()
	must(w.Add(artifacts.OutputFile, []byte("hello\n")))
	trial, err := w.Finish(artifacts.Execution{}, artifacts.Verdict{CaseID: "greet", Repeat: 1, Attempt: 1, Status: artifacts.Pass, OK: true})
	must(err)
	must(run.Publish(trial))

	report, err := run.Complete()
	must(err)
	rate := report.Stats.PassRate
	fmt.Printf("pass rate %.2f, between %.2f and %.2f\n", *rate.Value, *rate.Low, *rate.High)
	// Output: pass rate 1.00, between 0.03 and 1.00
}
