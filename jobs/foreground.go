package jobs

import (
	"context"
	"maps"

	"evalctl/artifacts"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
	"evalctl/spool"
)

// Foreground says how to execute a run in this process.
type Foreground struct {
	// WorkDir holds the trials' workspaces. Empty is the system's temporary directory.
	WorkDir string
	// Progress, if set, is called at the start and after each trial, and must return quickly.
	Progress func(Progress)
}

// check fails unless this process has what the run needs.
func (fg Foreground) check(run *artifacts.Run) error {
	if err := trial.CheckEnv(run.Info.Runner); err != nil {
		return err
	}
	_, err := engine.MakeWorkDir(fg.WorkDir)
	return err
}

// Progress tells how far a run has come.
type Progress struct {
	Total int `json:"total"`
	Done  int `json:"done"`
	// Counts is known only while a run is executed or waited for.
	Counts artifacts.Counts `json:"-"`
}

// LimitChange changes the limits of a run that is continued. What is not set stays as it is.
type LimitChange struct {
	MaxErrors *int
	Budget    map[string]float64
}

// Apply returns limits with the change made.
func (n LimitChange) Apply(limits artifacts.Limits) artifacts.Limits {
	if n.MaxErrors != nil {
		limits.MaxErrors = *n.MaxErrors
	}
	if n.Budget != nil {
		budget := map[string]float64{}
		maps.Copy(budget, limits.Budget)
		maps.Copy(budget, n.Budget)
		limits.Budget = budget
	}
	return limits
}

// Run makes the run that req asks for and executes it here. If ctx ends, it stops with
// [diag.RunInterrupted], and the trials that were cut off are left for [Run.Resume].
func (s Store) Run(ctx context.Context, req Request, fg Foreground) (Outcome, error) {
	draft, run, err := s.draft(req, nil)
	if err != nil {
		return Outcome{}, err
	}
	defer draft.Close()
	// A run that cannot start should not be left behind; one that is complete needs nothing.
	if existing, _ := s.existing(run); existing == nil {
		if err := fg.check(run); err != nil {
			return Outcome{}, err
		}
	}
	out, err := s.publish(draft, run)
	switch {
	case err != nil:
	case out.Existing:
		out.Report, err = out.Run.Resume(ctx, req.Consent, LimitChange{}, fg)
	default:
		artifacts.SweepDrafts(s.runs())
		out.Report, err = out.Run.execute(ctx, fg) // under the draft's lock
	}
	return out, err
}

// Resume executes here what is left of the run, with the parameters that it began with. It takes
// over the run's job, if there is one, and fails with [diag.RunBusy] if someone is executing it.
func (r *Run) Resume(ctx context.Context, consent Consent, limits LimitChange, fg Foreground) (*artifacts.Report, error) {
	if err := consent.Check(); err != nil {
		return nil, err
	}
	if r.Completed() {
		return r.Report()
	}
	if err := r.checkNotFleet(); err != nil {
		return nil, err
	}
	return r.takeOver(ctx, fg, func(*spool.Job) error { return r.revive(limits) })
}

// takeOver executes the run here as the owner of its job, if prepare agrees. The job may be nil.
func (r *Run) takeOver(ctx context.Context, fg Foreground, prepare func(*spool.Job) error) (*artifacts.Report, error) {
	o, err := r.own()
	if err != nil {
		return nil, err
	}
	defer o.release()
	if r.Completed() {
		return r.Report()
	}
	// What this shell lacks is no reason to kill a job that a worker could execute.
	if err := fg.check(r.Run); err != nil {
		return nil, err
	}
	if err := prepare(o.job); err != nil {
		return nil, err
	}
	if o.job == nil {
		return r.execute(ctx, fg)
	}
	if err := claim(o.job); err != nil {
		return nil, err
	}
	report, err := r.execute(ctx, fg)
	o.lock.Unlock()
	settle(o.job, err, event.Log{})
	return report, err
}

func (r *Run) execute(ctx context.Context, fg Foreground) (*artifacts.Report, error) {
	var progress func(artifacts.Counts)
	if fg.Progress != nil {
		progress = func(c artifacts.Counts) { fg.Progress(Progress{r.Info.TrialCount(), c.Total(), c}) }
	}
	return engine.Foreground(ctx, r.Run, fg.WorkDir, progress)
}

// revive clears what stopped the run, as far as the invoker can: a cancel, the count of crashes,
// and the limits that are given anew.
func (r *Run) revive(change LimitChange) error {
	control, err := engine.ReadControl(r.Run)
	if err != nil {
		return err
	}
	limits := change.Apply(control.LimitsOf(r.Run))
	if err := checkParameters(artifacts.Parameters{Limits: limits}); err != nil {
		return err
	}
	if err := (engine.Control{Limits: &limits}).Write(r.Run); err != nil {
		return err
	}
	return engine.WithdrawCancel(r.Run)
}
