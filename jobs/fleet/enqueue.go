package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/ticket"
)

const (
	dispatchWindow  = 128
	dispatchTimeout = 15 * time.Second // for each window
)

// Check refuses, by the name of its flag, each option that a fleet cannot honour.
func Check(req jobs.Request, at jobs.Placement) error {
	p := req.Parameters
	_, err := engine.NewSchedule(at.Queue, at.Priority, at.NotBefore)
	return errors.Join(err,
		refuse(p.Jobs != 0, "--jobs (--slots)", "a run gets every free slot of its queue", "give it a --queue that fewer slots serve"),
		refuse(at.Priority != 0, "--priority", "a queue is served in order", "give urgent runs a --queue of their own"),
		refuse(!at.NotBefore.IsZero(), "--after or --at", "a trial is due as soon as it is queued", "enqueue when the time has come"),
		checkLimits(p.MaxErrors != 0, len(p.Budget) > 0))
}

func checkLimits(maxErrors, budget bool) error {
	const why, instead = "no worker sees the whole run", "watch it with evalctl wait, and stop it with evalctl jobs cancel"
	return errors.Join(refuse(maxErrors, "--max-errors", why, instead), refuse(budget, "--budget", why, instead))
}

func refuse(given bool, flag, why, instead string) error {
	if !given {
		return nil
	}
	return diag.Usage.Errorf("%s cannot be used with --fleet: %s", flag, why).Hintf("leave it out, and %s", instead)
}

// Enqueue stores the run that req asks for and queues its trials. From then on the run needs
// nothing of this machine. A request for a run that exists finishes queueing it, if need be.
func (f *Fleet) Enqueue(ctx context.Context, req jobs.Request, at jobs.Placement) (status jobs.Status, existing bool, err error) {
	if err := cmp.Or(req.Consent.Check(), Check(req, at)); err != nil {
		return status, false, err
	}
	r, existing, err := f.store(ctx, req, at)
	if err == nil && r.Stopped == nil {
		err = f.dispatch(ctx, r)
	}
	if err == nil {
		status, err = f.status(ctx, r)
	}
	if err == nil {
		err = status.Err()
	}
	return status, existing, f.explain(ctx, err)
}

// store makes the run here and puts it on the fleet, unless the same run is there already.
func (f *Fleet) store(ctx context.Context, req jobs.Request, at jobs.Placement) (r *record, existing bool, err error) {
	dir, remove, err := scratch()
	if err != nil {
		return nil, false, err
	}
	defer remove()
	schedule, _ := engine.NewSchedule(at.Queue, at.Priority, at.NotBefore) // Check has seen it
	schedule.Fleet = true
	made, err := jobs.Store{Dir: dir}.Create(req, schedule)
	if err != nil {
		return nil, false, err
	}
	run, snapshot := made.Run.Run, filepath.Join(dir, "snapshot")
	if err := os.Rename(run.SnapshotDir(), snapshot); err != nil {
		return nil, false, err
	}
	for r == nil {
		if r, err = f.sameRun(ctx, run.Info, dir); err == nil {
			// Also for a run that exists, whose snapshot is mended this way.
			err = f.storeSnapshot(ctx, run.Info.Suite.Digest, snapshot)
		}
		if existing = r != nil; err == nil && !existing {
			r, err = f.create(ctx, run)
		}
		if err != nil {
			return nil, false, err
		}
	}
	// Until the record was there, a prune could take the snapshot for one that nobody needs.
	object, err := f.snapshots.whole(ctx, run.Info.Suite.Digest)
	if err == nil && object == nil {
		err = f.upload(ctx, f.snapshots, run.Info.Suite.Digest, snapshot)
	}
	return r, existing, err
}

// sameRun returns the run that answers a request for wanted, or nil if its id is free.
func (f *Fleet) sameRun(ctx context.Context, wanted artifacts.Info, scratch string) (*record, error) {
	r, err := f.readRecord(ctx, wanted.RunID)
	if r == nil {
		return nil, err
	}
	s, err := f.openShelf(ctx, r)
	if err != nil {
		return nil, err
	}
	draft, run, err := s.copyHead(ctx, r, scratch)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	return r, jobs.SameRun(run.Info, wanted)
}

// create returns nil if another producer took the id first.
func (f *Fleet) create(ctx context.Context, run *artifacts.Run) (*record, error) {
	info := run.Info
	r := &record{
		FormatVersion: formatVersion,
		RunID:         info.RunID, Instance: randomName(), Round: 1, Queue: info.Schedule.Queue, Suite: info.Suite.Name,
		Snapshot: info.Suite.Digest, Trials: info.TrialCount(), User: info.Acknowledgment.User, Created: info.Acknowledgment.Time,
	}
	s, err := f.makeShelf(ctx, r)
	if err == nil {
		err = f.upload(ctx, s.files, headObject, run.Dir)
	}
	if err == nil {
		r.Ticket, err = f.issue(ctx, run, info.Acknowledgment)
	}
	if err == nil {
		err = f.save(ctx, r)
	}
	if conflict(err) {
		return nil, f.removeShelf(ctx, r.Instance)
	}
	return r, err
}

func (f *Fleet) issue(ctx context.Context, run *artifacts.Run, ack artifacts.Acknowledgment) ([]byte, error) {
	identity, err := f.identity(ctx)
	if err != nil {
		return nil, err
	}
	return ticket.Issue(run, ack, identity)
}

// order is the message that asks for one trial.
type order struct {
	FormatVersion int    `json:"format_version"`
	RunID         string `json:"run_id"`
	Instance      string `json:"instance"`
	Round         int    `json:"round"`
	Trial         int    `json:"trial"`
}

// dispatch sees to it that each unfinished trial of r has its message.
func (f *Fleet) dispatch(ctx context.Context, r *record) error {
	s, err := f.openShelf(ctx, r)
	if err != nil {
		return err
	}
	done := map[int]bool{}
	if err := new(cursor).advance(ctx, s, func(res *result) { done[res.Trial] = true }); err != nil {
		return err
	}
	var trials []int
	for n := range r.Trials {
		if !done[n] {
			trials = append(trials, n)
		}
	}
	for window := range slices.Chunk(trials, dispatchWindow) {
		if err := f.send(ctx, r, window); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) send(ctx context.Context, r *record, trials []int) error {
	ctx, cancel := context.WithTimeout(ctx, dispatchTimeout)
	defer cancel()
	var answers []jetstream.PubAckFuture
	for _, n := range trials {
		data, _ := json.Marshal(order{formatVersion, r.RunID, r.Instance, r.Round, n}) // it holds only strings and numbers
		answer, err := f.js.PublishAsync(r.subject(strconv.Itoa(n)), data, jetstream.WithExpectLastSequencePerSubject(0))
		if err != nil {
			return err
		}
		answers = append(answers, answer)
	}
	for _, answer := range answers {
		select {
		case <-answer.Ok():
		case err := <-answer.Err():
			if !conflict(err) {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
