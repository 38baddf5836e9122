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

// Prune removes from the fleet the caller's runs that o chooses, with the old snapshots that no
// other run needs, and returns them. Run directories that were assembled stay.
func (f *Fleet) Prune(ctx context.Context, o jobs.PruneOptions) ([]jobs.Status, error) {
	records, statuses, err := f.choose(ctx, o)
	if err != nil || !o.Delete {
		return statuses, f.explain(ctx, err)
	}
	pruned := []jobs.Status{}
	for i, r := range records {
		err := f.forget(ctx, r, records[i:])
		if err == nil {
			pruned = append(pruned, statuses[i])
			err = errors.Join(f.withdraw(ctx, r), f.removeShelf(ctx, r.Instance))
		}
		// A conflict means that it was retried or pruned since we looked.
		if err != nil && !conflict(err) {
			return pruned, f.explain(ctx, err)
		}
	}
	return pruned, f.explain(ctx, f.sweep(ctx))
}

// choose returns the caller's runs that o takes, and the status of each.
func (f *Fleet) choose(ctx context.Context, o jobs.PruneOptions) ([]*record, []jobs.Status, error) {
	records, _, err := f.records(ctx)
	if err != nil {
		return nil, nil, err
	}
	chosen, statuses := []*record{}, []jobs.Status{}
	for _, r := range records {
		if !r.mine() {
			continue
		}
		status, changed, err := f.state(ctx, r)
		if err != nil && !diag.Is(err, diag.RunNotFound) {
			return nil, nil, err
		}
		// The server's clock may be ahead of ours.
		if now := time.Now(); changed.After(now) {
			changed = now
		}
		if err == nil && o.Takes(status, changed) {
			chosen, statuses = append(chosen, r), append(statuses, status)
		}
	}
	return chosen, statuses, nil
}

// forget makes a run vanish by one write, so that if we die what is left is swept away as an
// orphan. A full server refuses even that write, so doomed runs give up their files until it fits.
func (f *Fleet) forget(ctx context.Context, r *record, doomed []*record) error {
	for {
		err := f.runs.Delete(ctx, recordKey(r.RunID), jetstream.LastRevision(r.revision))
		if !isFull(err) || len(doomed) == 0 {
			return err
		}
		if err := f.js.DeleteObjectStore(ctx, filesPrefix+doomed[0].Instance); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		doomed = doomed[1:]
	}
}

// sweep removes the old storage that no record refers to.
func (f *Fleet) sweep(ctx context.Context) error {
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
	records, unreadable, err := f.records(ctx)
	// A record that cannot be read may refer to any of it.
	if err != nil || len(unreadable) > 0 {
		return err
	}
	needed := map[string]bool{}
	for _, r := range records {
		needed[r.Instance], needed[r.Snapshot] = true, true
	}
	for _, s := range snapshots {
		if !needed[s.Name] && time.Since(s.ModTime) > f.orphanAge {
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
		if instance, ok := strings.CutPrefix(info.Config.Name, kvStream(resultsPrefix)); ok && time.Since(info.Created) > f.orphanAge {
			instances = append(instances, instance)
		}
	}
	return instances, streams.Err()
}
