package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/score"
	"evalctl/jobs/internal/spec"
)

// act lets the runner work, and records what it said and did.
func (a *attempt) act(ctx context.Context) error {
	res, err := a.runRunner(ctx)
	if err != nil {
		return err
	}
	a.recordEnding(res)
	if a.execution.ErrorCode != nil && !res.TimedOut && a.slot.stopping() {
		// A shutdown takes away more than signals show: the network, a model server.
		return ErrShutdown
	}
	stage := a.scratch
	if !stage.reclaim() {
		a.failRunner(diag.RunnerFailed, "the runner removed or replaced the directory around its workspace")
		if err := stage.remake(); err != nil {
			return err
		}
	}
	a.readOutput(stage.outputFile(), res.Stdout)
	if a.execution.Metrics, err = score.ReadMetrics(stage.metricsFile(), a.env.redactor); err != nil {
		a.warn(diag.MetricsInvalid.Warnf("the metrics file must be one JSON object of numbers: %v", err))
	}
	if err := a.storeStreams(res); err != nil {
		return err
	}
	return a.storeChanges()
}

func (a *attempt) runRunner(ctx context.Context) (exec.Result, error) {
	r := a.run.Info.Runner
	switch r.Name {
	case spec.Noop:
		return exec.Result{}, nil
	case spec.Oracle:
		return a.solve()
	}
	stage := a.scratch
	if err := a.set(stage, a.c.RunnerJSON(), spec.RunnerDir); err != nil {
		return exec.Result{}, err
	}
	cmd := a.command(stage, commandLine{r.Argv, r.Command, r.Cwd}, false)
	if r.Stdin == "task" {
		cmd.Stdin = stage.taskFile()
	}
	return a.launch(ctx, cmd, r.TimeoutSeconds, r.MaxOutputBytes)
}

// solve does what a perfect runner would.
func (a *attempt) solve() (res exec.Result, err error) {
	if a.c.Solution == nil && a.c.SolutionOutput == nil {
		return exec.Result{ExitCode: -1, StartError: "the case has neither solution nor solution_output"}, nil
	}
	if a.c.SolutionOutput != nil {
		res.Stdout = exec.Output{Head: []byte(*a.c.SolutionOutput), Size: int64(len(*a.c.SolutionOutput))}
	}
	if code := a.c.Expect.ExitCode; code != nil {
		res.ExitCode = *code
	}
	return res, a.workspace.Overlay(a.c.Solution.Under(a.snapshot.Dir))
}

func (a *attempt) recordEnding(res exec.Result) {
	r := a.run.Info.Runner
	a.execution = artifacts.Execution{
		TimedOut:        res.TimedOut,
		SpawnFailed:     res.StartError != "",
		DurationMS:      res.Duration.Milliseconds(),
		CPUMS:           res.CPU.Milliseconds(),
		PeakMemoryBytes: res.PeakMemory,
	}
	if res.Signal != 0 {
		a.execution.Signal = new(unix.SignalName(res.Signal))
	}
	exited := res.StartError == "" && res.Signal == 0 && res.ExitCode >= 0
	if exited {
		a.execution.ExitCode, a.evidence.ExitCode = &res.ExitCode, res.ExitCode
	}
	ending := "the runner " + score.Ending(res, r.TimeoutSeconds)
	switch {
	case res.TimedOut:
		a.failRunner(diag.RunnerTimeout, ending)
	case res.Survivors:
		a.failRunner(diag.RunnerFailed, "the runner left a process that cannot be ended, and that could still change the workspace")
	case !exited || !a.exitAccepted(res.ExitCode):
		a.failRunner(diag.RunnerFailed, ending+score.LastLine(a.env.redactor, res.Stderr))
	}
}

func (a *attempt) exitAccepted(code int) bool {
	r := a.run.Info.Runner
	return a.c.Expect.ExitCode != nil || slices.Contains(r.OKExitCodes, code) || r.Name == spec.Oracle || r.Name == spec.Noop
}

// readOutput takes the answer from the output file, or from stdout if the runner made none.
func (a *attempt) readOutput(path string, stdout exec.Output) {
	limit := a.run.Info.Runner.MaxOutputBytes
	text, err := readHead(path, a.keep(limit))
	if errors.Is(err, fs.ErrNotExist) {
		text = stdout.Head
	} else if err != nil && a.verdict.ErrorCode == "" {
		a.failRunner(diag.RunnerFailed, fmt.Sprintf("EVALCTL_OUTPUT_FILE cannot be used: %v", errors.Unwrap(err)))
	}
	a.evidence.Output = score.Output{Read: text, Cap: limit}
}

func readHead(path string, n int) ([]byte, error) {
	f, info, err := atomicfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if st, ok := info.Sys().(*syscall.Stat_t); ok && st.Nlink > 1 {
		return nil, &os.PathError{Op: "open", Path: path, Err: errors.New("it is a hard link to another file")}
	}
	text := make([]byte, min(info.Size(), int64(n)))
	if _, err := io.ReadFull(f, text); err != nil {
		return nil, &os.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}

func (a *attempt) storeStreams(res exec.Result) (err error) {
	e, output := &a.execution, a.evidence.Output
	text, redacted := a.env.redactor.Slice(output.Read, 0, len(output.Text()))
	e.OutputTruncated, e.OutputRedacted = output.Truncated(), redacted
	if err := a.writer.Add(artifacts.OutputFile, text); err != nil {
		return err
	}
	if e.StdoutTruncated, e.StdoutRedacted, err = a.storeLog(artifacts.StdoutFile, res.Stdout, output.Cap); err != nil {
		return err
	}
	if e.StderrTruncated, e.StderrRedacted, err = a.storeLog(artifacts.StderrFile, res.Stderr, output.Cap); err != nil {
		return err
	}
	if e.OutputTruncated || e.StdoutTruncated || e.StderrTruncated {
		a.warn(diag.OutputTruncated.Warnf("the runner wrote more than max_output_bytes (%d)", output.Cap))
	}
	return nil
}

func (a *attempt) storeChanges() error {
	changes, err := a.workspace.Changes(a.snapshot.Ignore)
	if err != nil {
		return err
	}
	a.evidence.Changes = changes.Paths
	warnings, err := changes.Save(a.writer, a.env.redactor)
	a.warn(warnings...)
	if err == nil && a.run.Info.Parameters.KeepWorkspace {
		err = a.workspace.Keep(a.writer, a.env.redactor)
	}
	return err
}
