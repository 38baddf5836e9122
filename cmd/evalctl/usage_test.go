package main_test

import (
	"strings"
	"testing"
)

const urlsWithPasswords = "nats://u:hunter2@a.invalid,tls://u:1/hunter2@b.invalid"

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, c := range [][3]string{
		{"--feet " + urlsWithPasswords + " status a", "E_UNKNOWN_FLAG", `"did_you_mean":"--fleet"`},
		{urlsWithPasswords, "E_UNKNOWN_COMMAND", "nats://a.invalid,tls://b.invalid"},
		{"status " + urlsWithPasswords, "E_RUN_NOT_FOUND", "a.invalid"},
		{"doctor --fleet-ca x", "E_USAGE", "goes with --fleet"},
		{"case add s --task t --tag=", "E_USAGE", "must not be empty"},
		{"jobs list --format text", "E_USAGE", "cannot be used with --json"},
		{"schema jobs nonesuch", "E_UNKNOWN_SUBCOMMAND", "use one of: list, get"},
	} {
		a := p.wantRefusal(1, c[1], strings.Fields(c[0])...)
		a.want(t, c[2]+" and no password", strings.Contains(a.raw, c[2]) && !strings.Contains(a.raw, "hunter2"))
	}
	for flags, isJSON := range map[string]bool{"--json=TRUE": true, "--json --json=false": false, "--format json --format text": false} {
		if text := p.text(strings.Fields("jobs list " + flags)...); strings.HasPrefix(text, "{") != isJSON {
			t.Errorf("%s: %s", flags, text)
		}
	}
}

func TestUsageErrorsOfTheWorkerAreLogged(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("file", "")
	for _, c := range []struct{ env, arg, code, says string }{
		{"", urlsWithPasswords, "E_USAGE", "unexpected argument"},
		{"", "--slot=1", "E_UNKNOWN_FLAG", "--slots"},
		{"", "false", "E_USAGE", "--drain is a switch"},
		{"", "--drain=yes", "E_USAGE", "--drain is a switch"},
		{"", "--queue=", "E_USAGE", "must not be empty"},
		{"", "--fleet-lease=9s", "E_USAGE", "goes with --fleet"},
		{"EVALCTL_SLOTS=many", "--drain", "E_USAGE", "EVALCTL_SLOTS"},
		{"", "--work-dir=file/x", "E_STORAGE", "file"},
	} {
		w := p.with(strings.Fields(c.env)...).start("evalctl-worker", "--drain", c.arg)
		exit, log, lines := w.wait(), w.stderr.String(), w.logged("worker.error")
		if exit == 0 || len(lines) != 1 || lines[0].Code != c.code || lines[0].Time == "" || lines[0].Level != "error" ||
			!strings.Contains(log, c.says) || strings.Contains(log, "hunter2") {
			t.Errorf("%+v: exit %d: %s", c, exit, log)
		}
	}
	p.with("EVALCTL_FLEET_CA=unused", "EVALCTL_QUEUE=").drain()
}

func TestWorkerWarnsOfAFlagThatALaterOneReplaces(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("file", "")
	args := strings.Fields("--drain --slots 1 --slots=2 --queue a --queue b --work-dir file/x")
	w := p.with("EVALCTL_SLOTS=3").start("evalctl-worker", args...)
	w.wait()
	warnings := w.logged("worker.warning")
	if len(warnings) != 1 || warnings[0].Code != "W_NO_EFFECT" || len(w.logged("worker.error")) != 1 {
		t.Errorf("want one warning, and why the worker did not start: %s", &w.stderr)
	}
}
