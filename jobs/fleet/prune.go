package fleet

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
)

// orphanAge is how old storage without a record must be before its producer is taken for dead.
const orphanAge = time.Hour

// Prune removes from the fleet the caller's runs that o chooses, with the snapshots that no other
// run needs, and returns them. Run directories that were assembled stay.
func (f *Fleet) Prune(ctx context.Context, o jobs.PruneOptions) ([]jobs.Status, error) {
	records, err := f.records(ctx)
	if err != nil {
		return nil, f.explain(ctx, err)
	}
	pruned, released := []jobs.Status{}, map[string]bool{}
	for _, r := range records {
		status, taken, err := f.prune(ctx, r, o)
		if taken {
			pruned, released[r.Snapshot] = append(pruned, status), true
		}
		// Those two mean that it was retried or pruned since we looked.
		if err != nil && !conflict(err) && !diag.Is(err, diag.RunNotFound) {
			return pruned, f.explain(ctx, err)
		}
	}
	if o.Delete {
		err = f.sweep(ctx, released)
	}
	return pruned, f.explain(ctx, err)
}

func (f *Fleet) prune(ctx context.Context, r *record, o jobs.PruneOptions) (jobs.Status, bool, error) {
	if !r.mine() {
		return jobs.Status{}, false, nil
	}
	status, changed, err := f.state(ctx, r)
	// The server's clock may be ahead of ours.
	if now := time.Now(); changed.After(now) {
		changed = now
	}
	if err != nil || !o.Takes(status, changed) {
		return status, false, err
	}
	if !o.Delete {
		return status, true, nil
	}
	// The run vanishes by one write, so that if we die what is left is swept away as an orphan.
	if err := f.runs.Delete(ctx, recordKey(r.RunID), jetstream.LastRevision(r.revision)); err != nil {
		return status, false, err
	}
	return status, true, errors.Join(f.withdraw(ctx, r), f.removeShelf(ctx, r.Instance))
}

// sweep removes the storage that no record refers to, if it is old or was just released.
func (f *Fleet) sweep(ctx context.Context, released map[string]bool) error {
	ctx, cancel := context.WithTimeout(ctx, 10*listTimeout)
	defer cancel()
	instances, err := f.oldInstances(ctx)
	if err != nil {
		return err
	}
	snapshots, err := f.snapshots.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return err
	}
	records, err := f.records(ctx)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, r := range records {
		needed[r.Instance], needed[r.Snapshot] = true, true
	}
	for _, s := range snapshots {
		if !needed[s.Name] && (released[s.Name] || time.Since(s.ModTime) > orphanAge) {
			err = errors.Join(err, f.snapshots.Delete(ctx, s.Name))
		}
	}
	for _, instance := range instances {
		if !needed[instance] {
			err = errors.Join(err, f.removeShelf(ctx, instance))
		}
	}
	return err
}

func (f *Fleet) oldInstances(ctx context.Context) ([]string, error) {
	var instances []string
	streams := f.js.ListStreams(ctx)
	for info := range streams.Info() {
		if instance, ok := strings.CutPrefix(info.Config.Name, kvStream(resultsPrefix)); ok && time.Since(info.Created) > orphanAge {
			instances = append(instances, instance)
		}
	}
	return instances, streams.Err()
}
