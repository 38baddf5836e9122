package jobs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"testing/fstest"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/statedir"
)

// newStore returns an empty store, and a request for a run "r" whose one trial is an error.
func newStore(t *testing.T) (jobs.Store, jobs.Request) {
	t.Helper()
	dir := t.TempDir()
	suite := filepath.Join(dir, "suite")
	must(t, os.CopyFS(suite, fstest.MapFS{
		"suite.json":  {Data: []byte(`{"runner": {"argv": ["false"]}}`)},
		"cases.jsonl": {Data: []byte(`{"id": "a", "task": "t", "expect": {"exact": "a"}}`)},
	}))
	return jobs.Store{Dir: filepath.Join(dir, "state")}, jobs.Request{Suite: suite, RunID: "r", Consent: "test"}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantPruned(t *testing.T, store jobs.Store, want int) {
	t.Helper()
	pruned, err := store.Prune(jobs.PruneOptions{Unfinished: true, Delete: true})
	if err != nil || len(pruned) != want {
		t.Fatalf("pruned %v (%v), want %d runs", pruned, err, want)
	}
}

func TestRunThatWasPrunedMeanwhileIsNotFound(t *testing.T) {
	for name, reuseID := range map[string]bool{"gone": false, "its id taken": true} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			store, req := newStore(t)
			out, err := store.Enqueue(req, jobs.Placement{})
			must(t, err)
			run := out.Run
			must(t, run.Cancel(ctx))
			wantPruned(t, store, 1)
			if reuseID {
				_, err := store.Enqueue(req, jobs.Placement{})
				must(t, err)
			}

			errs := map[string]error{
				"cancel": run.Cancel(ctx),
				"retry":  run.Retry(req.Consent, jobs.LimitChange{}),
				"logs":   run.Log(ctx, false, func([]byte) error { return nil }),
				"follow": run.Log(ctx, true, func([]byte) error { return nil }),
			}
			_, errs["status"] = run.Status()
			_, errs["wait"] = run.Wait(ctx, jobs.WaitOptions{})
			_, errs["resume"] = run.Resume(ctx, req.Consent, jobs.LimitChange{}, jobs.Foreground{WorkDir: t.TempDir()})
			_, errs["rescore"] = run.Rescore("")
			_, errs["replay --failed"] = run.ReplayFailed("")
			_, errs["replay --errors"] = run.ReplayErrors()
			for verb, err := range errs {
				if !diag.Is(err, diag.RunNotFound) {
					t.Errorf("%s: got %v", verb, err)
				}
			}
			list, err := store.List()
			must(t, err)
			if reuseID && list[0].State != jobs.Queued {
				t.Errorf("the new run is %s", list[0].State)
			}
		})
	}
}

func TestReplayCarriesNothingFromARunThatTookItsOriginsID(t *testing.T) {
	store, req := newStore(t)
	fg := jobs.Foreground{WorkDir: t.TempDir()}
	out, err := store.Run(t.Context(), req, fg)
	must(t, err)
	replay, err := out.Run.ReplayErrors()
	must(t, err)
	wantPruned(t, store, 1)
	_, err = store.Run(t.Context(), req, fg)
	must(t, err)

	replay.Consent = req.Consent
	if _, err := store.Run(t.Context(), replay.Request, fg); !diag.Is(err, diag.RunNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestOriginWithoutADigestIsNeitherReplacedNorPruned(t *testing.T) {
	store, req := newStore(t)
	fg := jobs.Foreground{WorkDir: t.TempDir()}
	base, err := store.Run(t.Context(), req, fg)
	must(t, err)
	replay, err := base.Run.ReplayFailed("")
	must(t, err)
	replay.RunID, replay.Consent, replay.Replace = "again", req.Consent, true
	origin, err := store.Run(t.Context(), replay.Request, fg)
	must(t, err)
	rescoring, err := origin.Run.Rescore("")
	must(t, err)
	rescoring.Consent = req.Consent
	unfinished, err := store.Enqueue(rescoring.Request, jobs.Placement{})
	must(t, err)

	// As an earlier release wrote it.
	path := filepath.Join(unfinished.Run.Dir, "run.json")
	info, err := os.ReadFile(path)
	must(t, err)
	digest := regexp.MustCompile(`,\s*"digest": "` + origin.Run.Digest + `"`)
	if !digest.Match(info) {
		t.Fatalf("no digest of the origin in %s", info)
	}
	must(t, os.WriteFile(path, digest.ReplaceAll(info, nil), 0o600))

	if _, err := store.Run(t.Context(), replay.Request, fg); !diag.Is(err, diag.RunBusy) {
		t.Errorf("replacing gives %v", err)
	}
	if _, err := store.Enqueue(replay.Request, jobs.Placement{}); !diag.Is(err, diag.Usage) {
		t.Errorf("replacing through the queue gives %v", err)
	}
	wantPruned(t, store, 1) // only the base
}

func TestPruneLeavesARunThatIsHeld(t *testing.T) {
	store, req := newStore(t)
	out, err := store.Run(t.Context(), req, jobs.Foreground{WorkDir: t.TempDir()})
	must(t, err)
	releaseFirst, err := statedir.Hold(out.Run.Run)
	must(t, err)
	releaseSecond, err := statedir.Hold(out.Run.Run)
	must(t, err)
	releaseFirst()
	wantPruned(t, store, 0)
	releaseSecond()
	wantPruned(t, store, 1)
}
