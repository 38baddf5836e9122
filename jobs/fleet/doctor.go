package fleet

import (
	"context"
	"fmt"
	"slices"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
)

// maxListed bounds the diagnoses of dead jobs.
const maxListed = 10

// Doctor examines the components fleet, workers and dead-jobs.
func (f *Fleet) Doctor(ctx context.Context) []jobs.Diagnosis {
	server, err := f.examineServer(ctx)
	var runs []jobs.Status
	if err == nil {
		runs, err = f.List(ctx)
	}
	var workers []jobs.Worker
	if err == nil {
		workers, err = f.Workers(ctx)
	}
	if e := diag.First(f.explain(ctx, err)); e != nil {
		return []jobs.Diagnosis{note("fleet", jobs.HealthFailing, e.Hint, "%s", e.Message)}
	}
	return slices.Concat(server, f.examineWorkers(runs, workers), f.examineDead(runs))
}

func note(component string, health jobs.Health, remedy, format string, args ...any) jobs.Diagnosis {
	return jobs.Diagnosis{Component: component, Health: health, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

func (f *Fleet) examineServer(ctx context.Context) ([]jobs.Diagnosis, error) {
	account, err := f.js.AccountInfo(ctx)
	if err != nil {
		return nil, err
	}
	found := []jobs.Diagnosis{note("fleet", jobs.HealthOK, "", "%s is nats-server %s, and stores %.1f MiB",
		f.address, f.conn.ConnectedServerVersion(), float64(account.Store)/(1<<20))}
	if limit := account.Limits.MaxStore; limit > 0 && float64(account.Store) > 0.9*float64(limit) {
		found = append(found, note("fleet", jobs.HealthWarning, "evalctl jobs prune --fleet "+f.address+" --older-than 30d",
			"over 90%% of the account's %.1f MiB is used", float64(limit)/(1<<20)))
	}
	if !f.conn.AuthRequired() {
		found = append(found, note("fleet", jobs.HealthWarning, "turn on the server's authentication",
			"the server asks for no credentials: whoever reaches it can run code on every worker"))
	}
	if _, err := f.conn.TLSConnectionState(); err != nil {
		found = append(found, note("fleet", jobs.HealthWarning, "give the server a certificate, and use a tls:// URL",
			"the connection is not encrypted"))
	}
	_, unreadable, err := f.records(ctx)
	if len(unreadable) > 0 {
		found = append(found, note("fleet", jobs.HealthWarning, "upgrade evalctl, or delete a damaged record from the bucket "+runsBucket,
			"records that cannot be read: %d, so prune removes no snapshots; the first: %v", len(unreadable), unreadable[0]))
	}
	return found, err
}

func (f *Fleet) examineWorkers(runs []jobs.Status, workers []jobs.Worker) (found []jobs.Diagnosis) {
	named := map[string]bool{}
	for _, run := range runs {
		if run.Unserved(workers) && !named[run.Queue] {
			named[run.Queue] = true
			found = append(found, note("workers", jobs.HealthWarning, "evalctl-worker --fleet "+f.address+" --queue "+run.Queue,
				"jobs wait in queue %s, which no live worker serves", run.Queue))
		}
	}
	if found == nil {
		found = append(found, note("workers", jobs.HealthOK, "", "live workers: %d", len(workers)))
	}
	return found
}

func (f *Fleet) examineDead(runs []jobs.Status) (found []jobs.Diagnosis) {
	for _, run := range runs {
		retry := "evalctl jobs retry " + run.RunID + " --fleet " + f.address + " --acknowledge-unsandboxed-runner"
		switch run.State {
		case jobs.Dead:
			found = append(found, note("dead-jobs", jobs.HealthWarning, "mend the cause, then: "+retry,
				"%s is dead (%s): %s", run.RunID, run.Reason.Code, run.Reason.Message))
		case jobs.Interrupted:
			found = append(found, note("dead-jobs", jobs.HealthWarning, retry, "%s has trials that were never queued", run.RunID))
		}
	}
	switch more := len(found) - maxListed; {
	case more > 0:
		return append(found[:maxListed], note("dead-jobs", jobs.HealthWarning, "evalctl jobs list --fleet "+f.address, "%d more need a retry", more))
	case found == nil:
		return []jobs.Diagnosis{note("dead-jobs", jobs.HealthOK, "", "no dead jobs")}
	}
	return found
}
