package main_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// The last case reads the peaks from /proc. The rusage of a child would not do: it starts from the
// peak of the process that spawned it, which is this test.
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
			p.suite("s", `if [ $EVALCTL_CASE_ID != c3 ]; then `+c.script+`; else
				for pid in `+harnessPIDs+`; do sed -n 's/^VmHWM:\(.*\)kB/\1/p' /proc/$pid/status; done
			fi`, 3)
			p.evalctl(0, "run", "s", "--run-id", "r", "--jobs", "1", "--timeout", c.timeout)

			stored := p.read("evals/runs/r/cases/c1/" + c.stored)
			if len(stored) > 5<<20 || !regexp.MustCompile(c.holds).MatchString(strings.ReplaceAll(stored, "\x00", "")) {
				t.Errorf("%s has %d bytes: %.500q", c.stored, len(stored), stored)
			}
			peaks := strings.Fields(p.read("evals/runs/r/cases/c3/output.txt"))
			t.Logf("peaks of the supervisor and of evalctl, in KiB: %v", peaks)
			if len(peaks) != 2 {
				t.Fatal("want two")
			}
			for _, peak := range peaks {
				if kib, err := strconv.Atoi(peak); err != nil || kib >= 64<<10 {
					t.Error("want each under 64 MiB")
				}
			}
		})
	}
}
