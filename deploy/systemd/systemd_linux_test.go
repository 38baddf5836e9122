// These tests put the units and their entries before systemd's own tools.
package systemd_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"evalctl/artifacts/diag"
)

const unitName = "evalctl-worker.service"

// skipMissing skips a test that wants more than Go, make and sh. CI has everything, so there it fails.
func skipMissing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		skipMissing(t, program)
	}
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestUnitsVerify(t *testing.T) {
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	for _, scope := range []string{"system", "user"} {
		// The check wants the program installed, so the copy names one that is.
		text := strings.Replace(read(t, scope, unitName), "ExecStart=evalctl-worker", "ExecStart=true", 1)
		unit := filepath.Join(t.TempDir(), unitName)
		if err := os.WriteFile(unit, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		// A setting that it does not know is only a warning.
		if out := run(t, "systemd-analyze", "--"+scope, "--man=no", "verify", unit); strings.Contains(out, unitName) {
			t.Errorf("the %s unit:\n%s", scope, out)
		}
	}
}

func TestUnitsOutwaitTheGracePeriod(t *testing.T) {
	for _, scope := range []string{"system", "user"} {
		duration := func(setting string) time.Duration {
			line := regexp.MustCompile(`(?m)^` + setting + `=.*`).FindString(read(t, scope, unitName))
			d, err := time.ParseDuration(strings.TrimPrefix(line, setting+"="))
			if err != nil {
				t.Fatalf("the %s unit's %s: %v", scope, setting, err)
			}
			return d
		}
		if grace, stop := duration("Environment=EVALCTL_GRACE"), duration("TimeoutStopSec"); stop <= grace {
			t.Errorf("the %s unit kills after %v, within the grace period of %v", scope, stop, grace)
		}
	}
}

func TestEntriesMakeAStateDirectoryForTheGroup(t *testing.T) {
	if os.Geteuid() != 0 {
		skipMissing(t, "root")
	}
	root := t.TempDir()
	here, err := os.Getwd()
	if err == nil {
		err = os.Mkdir(filepath.Join(root, "etc"), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	run(t, "systemd-sysusers", "--root", root, filepath.Join(here, "sysusers.conf"))
	run(t, "systemd-tmpfiles", "--root", root, "--create", filepath.Join(here, "tmpfiles.conf"))
	info, err := os.Stat(filepath.Join(root, "var/lib/evalctl"))
	if err != nil {
		t.Fatal(err)
	}
	owner := info.Sys().(*syscall.Stat_t)
	if info.Mode() != fs.ModeDir|fs.ModeSetgid|0o770 || owner.Uid == 0 || owner.Gid == 0 {
		t.Errorf("the state directory has mode %v and owner %d:%d", info.Mode(), owner.Uid, owner.Gid)
	}
}

func TestUnitsDoNotRestartAfterARefusal(t *testing.T) {
	want := fmt.Sprintf("\nRestartPreventExitStatus=%d %d\n", diag.ExitInput, diag.ExitSafety)
	for _, scope := range []string{"system", "user"} {
		if !strings.Contains(read(t, scope, unitName), want) {
			t.Errorf("the %s unit lacks %q", scope, want)
		}
	}
}
