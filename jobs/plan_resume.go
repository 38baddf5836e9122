package jobs

import (
	"evalctl/jobs/internal/local"
	"evalctl/jobs/internal/spec"
)

// Plan is [Request.Plan] for a run that exists: all of the run, from its snapshot, with the
// parameters that it began with and the limits that hold now.
func (r *Run) Plan() (*Plan, error) {
	if err := spec.VerifySnapshot(r.Run); err != nil {
		return nil, err
	}
	// A replay of errors is the request for the whole of a run's snapshot.
	plan, err := r.derive(replayErrors, r.SnapshotDir()).Plan()
	if err != nil {
		return nil, err
	}
	plan.Suite, plan.Parameters, plan.Runner = r.Info.Suite.Name, r.Info.Parameters, r.Info.Runner
	plan.Parameters.Limits, err = local.ReadLimits(r.Run)
	if err != nil {
		return nil, err
	}
	return plan, nil
}
