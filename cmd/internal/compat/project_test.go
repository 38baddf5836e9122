//go:build compat

package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// testTimeout bounds every wait. It is no claim about speed.
const testTimeout = 90 * time.Second

// project is a user's directory with the suite testdata/evals/suites/small, where either version can be run.
type project struct {
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T) *project {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	return &project{t: t, dir: dir, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + t.TempDir(), "EVALCTL_ACKNOWLEDGE_UNSANDBOXED_RUNNER=1",
	}}
}

// newFleetProject returns a project that uses a NATS server of its own, on loopback.
func newFleetProject(t *testing.T) *project {
	t.Helper()
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoLog: true, NoSigs: true,
	})
	check(t, err)
	nats.Start()
	t.Cleanup(func() {
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	if !nats.ReadyForConnections(testTimeout) {
		t.Fatal("the NATS server did not start")
	}
	p := newProject(t)
	p.env = append(p.env, "EVALCTL_FLEET="+nats.ClientURL())
	return p
}

// process is a running binary. It is killed after testTimeout, or when the test ends.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (p *project) start(v version, program string, args ...string) *process {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), testTimeout)
	proc := &process{t: p.t, cmd: exec.CommandContext(ctx, filepath.Join(v.bin, program), args...)}
	proc.cmd.Dir, proc.cmd.Env = p.dir, p.env
	proc.cmd.Stdout, proc.cmd.Stderr = &proc.stdout, &proc.stderr
	p.t.Cleanup(func() {
		cancel()
		_ = proc.cmd.Wait() // usually the test has waited already
	})
	check(p.t, proc.cmd.Start())
	return proc
}

// wait requires an exit status.
func (p *process) wait(want int) {
	p.t.Helper()
	err := p.cmd.Wait()
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.t.Fatalf("%s: exit %d, want %d (%v)\n%s%s", p.cmd, got, want, err, &p.stdout, &p.stderr)
	}
}

// evalctl runs a verb that must succeed, and returns the data of its envelope.
func (p *project) evalctl(v version, args ...string) json.RawMessage {
	p.t.Helper()
	proc := p.start(v, "evalctl", append([]string{"--json"}, args...)...)
	proc.wait(0)
	return decode[struct{ Data json.RawMessage }](p.t, proc.stdout.Bytes()).Data
}

// drain runs a worker until no job is due.
func (p *project) drain(v version) {
	p.t.Helper()
	p.start(v, "evalctl-worker", "--drain").wait(0)
}

// starts returns the case of each runner that has started, sorted.
func (p *project) starts() string {
	data, _ := os.ReadFile(filepath.Join(p.dir, "starts")) // there is no file before the first start
	return strings.Join(slices.Sorted(strings.FieldsSeq(string(data))), " ")
}

func decode[T any](t *testing.T, data []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("decoding %s: %v", data, err)
	}
	return value
}
