package main_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// printPeaks is for the last case of a suite. The rusage of a child would not do: it starts from the
// peak of the process that spawned it, which is the test.
const printPeaks = `for pid in ` + harnessPIDs + `; do sed -n 's/^VmHWM:\(.*\)kB/\1/p' /proc/$pid/status; done`

func TestMemoryDoesNotGrowWithOutput(t *testing.T) {
	t.Parallel()
	const sparse = "dd if=/dev/zero bs=1 count=1 seek=1073741823 2>/dev/null"
	for name, c := range map[string]struct {
		script, timeout, stored, holds string
	}{
		"stdout":         {"echo start; dd if=/dev/zero bs=1M count=1024; echo end", "80", "runner.stdout.txt", `(?s)\Astart\n.*whole was 1073741834 bytes.*end\n\z`},
		"yes":            {"yes >&2 & yes", "1", "runner.json", `(?s)"timed_out": true.*"stdout_truncated": true,\s+"stderr_truncated": true`},
		"output file":    {sparse + " of=$EVALCTL_OUTPUT_FILE", "80", "runner.json", `"output_truncated": true,\s+"stdout_truncated": false`},
		"workspace file": {sparse + " of=huge", "80", "score.json", `W_CHANGES_TRUNCATED`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.bin = plainBinDir(t)
			p.suite("s", `if [ $EVALCTL_CASE_ID != c3 ]; then `+c.script+`; else `+printPeaks+`; fi`, 3)
			p.evalctl(0, "run", "s", "--run-id", "r", "--jobs", "1", "--timeout", c.timeout)

			stored := p.read("evals/runs/r/cases/c1/" + c.stored)
			if len(stored) > 5<<20 || !regexp.MustCompile(c.holds).MatchString(strings.ReplaceAll(stored, "\x00", "")) {
				t.Errorf("%s has %d bytes: %.500q", c.stored, len(stored), stored)
			}
			wantSmallPeaks(t, p.read("evals/runs/r/cases/c3/output.txt"))
		})
	}
}

func TestVeryManyFilesAreJudgedExactlyInLittleMemory(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.bin = plainBinDir(t)
	// In memory they are made and removed several times as fast as on a disk.
	if dir, err := os.MkdirTemp("/dev/shm", "evalctl-test-"); err == nil {
		t.Cleanup(func() { orFatal(t, os.RemoveAll(dir)) })
		p = p.with("TMPDIR="+dir, "EVALCTL_STATE_DIR="+dir+"/evals")
		orFatal(t, os.Symlink(dir+"/evals", p.path("evals")))
		orFatal(t, os.Mkdir(dir+"/evals", 0o700))
	}
	p.suite("s", `if [ $EVALCTL_CASE_ID = many ]; then
		mkdir node_modules src tests; touch src/fix.js tests/a; cd node_modules; seq 110000 | xargs touch
	else `+printPeaks+`; fi`, 0)
	p.write("evals/suites/s/cases.jsonl",
		`{"id": "many", "task": "t", "expect": {"files_changed": "src/fix.js", "files_forbidden": "tests"}}
		{"id": "peaks", "task": "t", "expect": {"exit_code": 0}}`)
	p.wantCounts(counts{Pass: 1, Fail: 1}, "run", "s", "--run-id", "r", "--jobs", "1")

	verdict := p.read("evals/runs/r/cases/many/score.json")
	if !strings.Contains(verdict, `\"tests/a\" was added`) || strings.Contains(verdict, "nothing that matches") {
		t.Errorf("want only the forbidden file to be found: %s", verdict)
	}
	wantSmallPeaks(t, p.read("evals/runs/r/cases/peaks/output.txt"))
}

func wantSmallPeaks(t *testing.T, output string) {
	t.Helper()
	peaks := strings.Fields(output)
	t.Logf("peaks of the supervisor and of evalctl, in KiB: %v", peaks)
	if len(peaks) != 2 {
		t.Fatal("want two")
	}
	for _, peak := range peaks {
		if kib, err := strconv.Atoi(peak); err != nil || kib >= 64<<10 {
			t.Error("want each under 64 MiB")
		}
	}
}
