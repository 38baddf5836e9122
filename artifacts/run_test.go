package artifacts_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

func entries(t *testing.T, dir string) []string {
	t.Helper()
	found, err := os.ReadDir(dir)
	check(t, err)
	var names []string
	for _, e := range found {
		names = append(names, e.Name())
	}
	return names
}

func TestDraftAppearsWholeOrNotAtAll(t *testing.T) {
	runs := t.TempDir()
	first, _ := sealedDraft(t, runs, 1, named("a"))
	second, _ := sealedDraft(t, runs, 1, named("b"))
	write(t, filepath.Join(runs, ".tmp-orphan", "run.json"), "{")
	artifacts.SweepDrafts(runs)
	_, err := artifacts.Open(filepath.Join(runs, "r1"))
	wantCode(t, err, diag.RunNotFound)

	check(t, first.Publish())
	if err := second.Publish(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("publishing a taken id: %v", err)
	}
	second.Close()
	if got := entries(t, runs); !slices.Equal(got, []string{"r1"}) {
		t.Errorf("left %v", got)
	}
	run, err := artifacts.Open(filepath.Join(runs, "r1"))
	check(t, err)
	if cases, err := run.Cases(); err != nil || !reflect.DeepEqual(cases, named("a")) {
		t.Errorf("cases %v, %v", cases, err)
	}
	_, err = run.Lock()
	wantCode(t, err, diag.RunBusy)
	first.Close()
	if run.Locked() {
		t.Error("still locked after its draft closed")
	}
}

func TestTrialIsPublishedOnce(t *testing.T) {
	run := newRun(t, 1, named("a"))
	late := outcome("a", 1, artifacts.Pass).store(t, run)
	if n, err := run.Published(); n != 0 || err != nil {
		t.Errorf("%d published before any was, %v", n, err)
	}
	play(t, run, "a", "f")
	if err := run.Publish(late); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second publish: %v", err)
	}
	if rep := complete(t, run); rep.Run.StatusCounts != (artifacts.Counts{Fail: 1}) {
		t.Errorf("counts %+v", rep.Run.StatusCounts)
	}
}

func TestWriterKeepsToItsDirectory(t *testing.T) {
	w := newRun(t, 1, named("a")).NewTrial()
	for _, name := range []string{"../x", "/x", "changes/../../x", ""} {
		if err := w.Add(name, nil); !errors.Is(err, os.ErrInvalid) {
			t.Errorf("Add(%q): %v", name, err)
		}
	}
}

func TestRecoverRemovesWhatWasTorn(t *testing.T) {
	run := newRun(t, 1, named("whole", "output", "sums", "half", "score"))
	for _, id := range []string{"whole", "output", "sums", "half", "score"} {
		play(t, run, id, "p")
	}
	retry(t, run, "whole", 1)
	outcome("whole", 1, artifacts.Pass).store(t, run) // never published
	cases := filepath.Join(run.Dir, "cases")
	check(t, os.Truncate(filepath.Join(cases, "output", "output.txt"), 0))
	check(t, os.Remove(filepath.Join(cases, "sums", "SHA256SUMS")))
	check(t, os.Truncate(filepath.Join(cases, "half", "SHA256SUMS"), 100))
	check(t, os.Truncate(filepath.Join(cases, "score", "score.json"), 10))

	if rep, err := run.PartialReport(); err != nil || len(rep.Cases) != 1 {
		t.Errorf("partial report %+v, %v", rep, err)
	}
	visited := map[bool][]string{}
	check(t, run.Recover(func(tr *artifacts.Trial, retried bool) {
		visited[retried] = append(visited[retried], tr.ID().Case)
	}))
	if want := (map[bool][]string{false: {"whole"}, true: {"whole"}}); !reflect.DeepEqual(visited, want) {
		t.Errorf("visited %v", visited)
	}
	if got := entries(t, cases); !slices.Equal(got, []string{"whole"}) {
		t.Errorf("left %v", got)
	}
}

func TestRunCompletesWithoutItsTornAttempt(t *testing.T) {
	run := newRun(t, 1, named("a"))
	retry(t, run, "a", 1)
	second := outcome("a", 1, artifacts.Pass)
	second.Attempt = 2
	second.publish(t, run)
	check(t, os.Truncate(filepath.Join(run.Dir, "attempts", "a#1", "output.txt"), 0))
	run, err := artifacts.Open(run.Dir)
	check(t, err)
	check(t, run.Recover(func(*artifacts.Trial, bool) {}))
	complete(t, run)
	if rep, err := run.Report(); err != nil || rep.Run.Retries != 1 {
		t.Errorf("report %+v, %v", rep, err)
	}
}

func finishedRun(t *testing.T) *artifacts.Run {
	t.Helper()
	run := newRun(t, 1, named("a", "b"))
	retry(t, run, "a", 1)
	play(t, run, "a", "p")
	play(t, run, "b", "f")
	complete(t, run)
	return run
}

func copyOf(t *testing.T, run *artifacts.Run) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "copy")
	check(t, os.CopyFS(dir, os.DirFS(run.Dir)))
	return dir
}

func TestEveryEditOfEveryFileIsNoticed(t *testing.T) {
	run := finishedRun(t)
	edits := map[string]func(path, text string) error{
		"flip a bit": func(path, text string) error {
			data := []byte(text)
			data[len(data)/2] ^= 1
			return os.WriteFile(path, data, 0o600)
		},
		"append": func(path, text string) error { return os.WriteFile(path, []byte(text+"x"), 0o600) },
		"empty":  func(path, _ string) error { return os.Truncate(path, 0) },
		"delete": func(path, _ string) error { return os.Remove(path) },
		"link to a copy": func(path, text string) error {
			twin := filepath.Join(t.TempDir(), "twin")
			return errors.Join(os.WriteFile(twin, []byte(text), 0o600), os.Remove(path), os.Symlink(twin, path))
		},
		"directory": func(path, _ string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) },
	}
	check(t, filepath.WalkDir(run.Dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		check(t, err)
		for name, edit := range edits {
			want := diag.RunCorrupt
			if d.Name() == "manifest.json" && name == "delete" {
				want = diag.RunInFlight
			}
			check(t, edit(path, string(text)))
			if _, err := reportOf(run.Dir); !diag.Is(err, want) {
				t.Errorf("%s, %s: got %v, want %s", path, name, err, want)
			}
			check(t, os.RemoveAll(path))
			write(t, path, string(text))
		}
		return nil
	}))
	_, err := reportOf(run.Dir)
	check(t, err)
}

func TestEditsOfWholeDirectoriesAreNoticed(t *testing.T) {
	run := finishedRun(t)
	other := newRun(t, 1, named("b"))
	play(t, other, "b", "p")
	for name, edit := range map[string]func(dir string) error{
		"trial removed":    func(dir string) error { return os.RemoveAll(dir + "/cases/b") },
		"attempt removed":  func(dir string) error { return os.RemoveAll(dir + "/attempts") },
		"snapshot removed": func(dir string) error { return os.RemoveAll(dir + "/suite-snapshot") },
		"snapshot grown":   func(dir string) error { return os.WriteFile(dir+"/suite-snapshot/new", nil, 0o600) },
		"another case's trial": func(dir string) error {
			return errors.Join(os.RemoveAll(dir+"/cases/b"), os.CopyFS(dir+"/cases/b", os.DirFS(dir+"/cases/a")))
		},
		"another run's trial": func(dir string) error {
			return errors.Join(os.RemoveAll(dir+"/cases/b"), os.CopyFS(dir+"/cases/b", os.DirFS(other.Dir+"/cases/b")))
		},
	} {
		dir := copyOf(t, run)
		check(t, edit(dir))
		if _, err := reportOf(dir); !diag.Is(err, diag.RunCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBareCopyReportsTheSame(t *testing.T) {
	run := finishedRun(t)
	want, err := run.Report()
	check(t, err)
	// As an archive of CI artifacts does it: no modes, times or empty directories.
	dir := t.TempDir()
	check(t, fs.WalkDir(os.DirFS(run.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(run.Dir, name))
		write(t, filepath.Join(dir, name), string(data))
		return err
	}))
	if got, err := reportOf(dir); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestOpenNamesWhatItCannotRead(t *testing.T) {
	for _, tc := range []struct {
		file, text string
		code       diag.Code
		says       string
	}{
		{"run.json", `{"run_id": "old"}`, diag.RunCorrupt, "Python"},
		{"manifest.json", `{"run_id": "old"}`, diag.RunCorrupt, "Python"},
		{"run.json", `{"format_version": 99, "suite": 7}`, diag.FormatNewer, "99"},
		{"run.json", `{"format_version": 1}`, diag.RunCorrupt, "no trials"},
		{"notes.txt", "", diag.RunNotFound, "no run"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, tc.file), tc.text)
		if _, err := artifacts.Open(dir); !diag.Is(err, tc.code) || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%s holding %s: got %v, want %s", tc.file, tc.text, err, tc.code)
		}
	}
}

func TestOddIDsStayApartAndInside(t *testing.T) {
	long := strings.Repeat("語", 66)
	ids := []string{"7", "0", "HumanEval/0", "HumanEval%2F0", "../x", "/abs", ".", "..", ".tmp-x", "a b", "a", "a@2", "a#1", "日本語", long + "1", long + "2"}
	run := newRun(t, 2, named(ids...))
	for _, id := range ids {
		retry(t, run, id, 1)
		play(t, run, id, "pf")
	}
	check(t, run.Recover(func(*artifacts.Trial, bool) {}))
	complete(t, run)
	rep, err := reportOf(run.Dir)
	check(t, err)
	if !slices.Equal(rep.Stats.Flaky, ids) || rep.Run.Retries != len(ids) {
		t.Errorf("flaky %q, %d retries", rep.Stats.Flaky, rep.Run.Retries)
	}
	if n := len(entries(t, filepath.Join(run.Dir, "cases"))); n != 2*len(ids) {
		t.Errorf("%d directories for %d trials", n, 2*len(ids))
	}
}
