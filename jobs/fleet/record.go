package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/ticket"
)

const (
	recordPrefix = "run."
	listTimeout  = 30 * time.Second
)

// record is what the fleet knows of a run without opening its files.
type record struct {
	FormatVersion int `json:"format_version"`

	RunID    string    `json:"run_id"`
	Instance string    `json:"instance"`
	Round    int       `json:"round"`
	Queue    string    `json:"queue"`
	Suite    string    `json:"suite"`
	Snapshot string    `json:"snapshot"`
	Trials   int       `json:"trials"`
	User     string    `json:"user"`
	Created  time.Time `json:"created"`
	// Ticket is the job file, as a spool would hold it.
	Ticket json.RawMessage `json:"ticket"`
	// Stopped says why the run is canceled or dead.
	Stopped *diag.Error `json:"stopped,omitempty"`

	revision uint64
	changed  time.Time
}

func (r *record) canceled() bool { return r.Stopped != nil && r.Stopped.Code == diag.JobCanceled }

func (r *record) subject(trial string) string {
	return fmt.Sprintf("%s%s.%s.%d.%s", workPrefix, token(r.Queue), r.Instance, r.Round, trial)
}

func recordKey(id string) string { return recordPrefix + token(id) }

func parseRecord(entry jetstream.KeyValueEntry) (*record, error) {
	r := &record{revision: entry.Revision(), changed: entry.Created()}
	err := decode(entry.Key(), entry.Value(), r)
	if diag.Is(err, diag.FormatNewer) {
		return nil, err
	}
	// These become paths and subjects.
	if err == nil && (recordKey(r.RunID) != entry.Key() || !artifacts.IsPlain(r.RunID) || !artifacts.IsPlain(r.Queue) ||
		!artifacts.IsPlain(r.Instance) || r.Instance != token(r.Instance) || r.Trials < 1) {
		err = errors.New("it is not a run's record")
	}
	if err != nil {
		return nil, lost(entry.Key(), err)
	}
	return r, nil
}

// readRecord returns nil if no run has the id.
func (f *Fleet) readRecord(ctx context.Context, id string) (*record, error) {
	if !artifacts.IsPlain(id) {
		return nil, nil
	}
	entry, err := f.runs.Get(ctx, recordKey(id))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseRecord(entry)
}

// find is for an id that a user gave.
func (f *Fleet) find(ctx context.Context, id string) (*record, error) {
	if id != jobs.Latest {
		if r, err := f.readRecord(ctx, id); r != nil || err != nil {
			return r, err
		}
		return nil, f.notFound(id)
	}
	all, _, err := f.records(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, (*record).mine); i >= 0 {
		return all[i], nil
	}
	return nil, diag.RunNotFound.Errorf("user %s has no run on the fleet at %s", ticket.User(), f.address).
		Hintf("start one with: evalctl enqueue SUITE --fleet %s --acknowledge-unsandboxed-runner", f.address)
}

func (r *record) mine() bool { return r.User == ticket.User() }

func (f *Fleet) notFound(id string) error {
	return diag.RunNotFound.Errorf("no run %q on the fleet at %s", id, f.address).
		Hintf("list the runs with: evalctl jobs list --fleet %s", f.address)
}

// reload reads r again. It fails with [diag.RunNotFound] if that instance was pruned.
func (f *Fleet) reload(ctx context.Context, r *record) (*record, error) {
	now, err := f.readRecord(ctx, r.RunID)
	if err == nil && (now == nil || now.Instance != r.Instance) {
		return nil, f.notFound(r.RunID)
	}
	return now, err
}

// records lists those that can be read, newest first, and what is wrong with each of the others.
func (f *Fleet) records(ctx context.Context) (all []*record, unreadable []error, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel() // which also stops the watcher
	watcher, err := f.runs.Watch(ctx, recordPrefix+"*", jetstream.IgnoreDeletes())
	if err != nil {
		return nil, nil, err
	}
	for entry := range watcher.Updates() {
		if entry == nil {
			slices.SortFunc(all, func(a, b *record) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.RunID, b.RunID)) })
			return all, unreadable, nil
		}
		if r, err := parseRecord(entry); err == nil {
			all = append(all, r)
		} else {
			unreadable = append(unreadable, err)
		}
	}
	return nil, nil, errors.New("the list of runs broke off")
}

// save stores r, unless it has changed since it was read or, being new, its id is taken. That is
// a [conflict].
func (f *Fleet) save(ctx context.Context, r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if r.revision == 0 {
		r.revision, err = f.runs.Create(ctx, recordKey(r.RunID), data)
	} else {
		r.revision, err = f.runs.Update(ctx, recordKey(r.RunID), data, r.revision)
	}
	return err
}

// stop ends r's round for a reason, and reports whether it was this call that did.
func (f *Fleet) stop(ctx context.Context, r *record, reason *diag.Error) (bool, error) {
	for {
		now, err := f.reload(ctx, r)
		if err != nil || now.Round != r.Round || now.Stopped != nil {
			return false, err
		}
		now.Stopped = reason
		switch err := f.save(ctx, now); {
		case err == nil:
			return true, f.withdraw(ctx, r)
		case !conflict(err):
			return false, err
		}
	}
}

// withdraw removes the messages of r's round. Any that it misses are dropped by the workers.
func (f *Fleet) withdraw(ctx context.Context, r *record) error {
	return f.work.Purge(ctx, jetstream.WithPurgeSubject(r.subject("*")))
}
