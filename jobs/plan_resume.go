package jobs

import (
	"evalctl/artifacts"
	"evalctl/jobs/internal/local"
	"evalctl/jobs/internal/spec"
)

// Plan is [Request.Plan] for [Run.Resume]: all of the run, from its snapshot, with the parameters
// that it began with, the limits that would hold after change, and what is finished.
func (r *Run) Plan(change LimitChange) (*Plan, error) {
	if err := spec.VerifySnapshot(r.Run); err != nil {
		return nil, err
	}
	// A replay of errors is the request for the whole of a run's snapshot.
	plan, err := r.derive(artifacts.VerbReplayErrors, r.SnapshotDir()).Plan()
	if err != nil {
		return nil, err
	}
	plan.Suite, plan.Parameters, plan.Runner = r.Info.Suite.Name, r.Info.Parameters, r.Info.Runner
	limits, err := local.ReadLimits(r.Run)
	if err != nil {
		return nil, err
	}
	plan.Parameters.Limits = change.Apply(limits)
	// A report leaves out the trials that a power cut tore, which are executed again.
	report, err := r.PartialReport()
	if err != nil {
		return nil, err
	}
	for _, result := range report.Cases {
		plan.FinishedTrials += result.Trials
		if result.Trials == r.Info.Parameters.Repeat {
			plan.FinishedCases = append(plan.FinishedCases, result.ID)
		}
	}
	return plan, nil
}
