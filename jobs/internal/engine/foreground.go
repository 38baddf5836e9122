package engine

import (
	"context"

	"evalctl/artifacts"
)

// Signal wakes a goroutine. Signals that it has not yet received merge into one.
type Signal chan struct{}

// NewSignal returns a Signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// foreground is the source that has one run.
type foreground struct {
	run     *Run
	changed Signal
}

func (f foreground) Next(ctx context.Context) (Task, error) {
	for ctx.Err() == nil {
		if task := f.run.Take(); task != nil {
			return task, nil
		}
		select {
		case <-f.changed:
		case <-f.run.Settled():
			return nil, nil
		case <-ctx.Done():
		}
	}
	return nil, nil
}

// Foreground executes what is left of a run, whose lock the caller holds, until it is complete or
// ctx ends. Progress may be nil.
func Foreground(ctx context.Context, run *artifacts.Run, workDir string, progress func(artifacts.Counts)) (*artifacts.Report, error) {
	pool, err := NewPool(Config{Slots: min(run.Info.Parameters.Jobs, run.Info.TrialCount()), WorkDir: workDir})
	if err != nil {
		return nil, err
	}
	src := foreground{changed: NewSignal()}
	if src.run, err = Open(run, pool, src.changed.Send); err != nil {
		return nil, err
	}
	if src.run.Progress = progress; progress != nil {
		finished, _ := src.run.State()
		progress(finished)
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = pool.Serve(ctx, src) // this source has no errors
		src.run.Halt(Interrupted(run.Info.RunID))
	}()
	report, err := src.run.Wait(ctx)
	<-served
	return report, err
}
