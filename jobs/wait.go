package jobs

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/spool"
)

// WaitOptions say how to wait for a run.
type WaitOptions struct {
	// Progress, if set, is called as trials finish.
	Progress func(Progress)
	// NoWorker, if set, is called once if the job is found waiting with no worker alive for it.
	NoWorker func(Status)
}

// Wait waits for the run to complete, and returns its verified report. For a run that will not
// complete it returns [Status.Err], and when ctx ends, ctx's error.
func (r *Run) Wait(ctx context.Context, o WaitOptions) (*artifacts.Report, error) {
	log := tail{path: r.EventsPath()}
	last, err := r.poll(ctx, func(status Status) error {
		if o.NoWorker != nil && r.unserved(status) {
			o.NoWorker(status)
			o.NoWorker = nil
		}
		if o.Progress == nil {
			return nil
		}
		return log.read(func(line []byte) error {
			if p, ok := progressIn(line); ok {
				o.Progress(p)
			}
			return nil
		})
	})
	if err = cmp.Or(err, last.Err()); err != nil {
		return nil, err
	}
	return r.Report()
}

// errOvertaken means that a job was canceled or set aside since it was seen waiting.
var errOvertaken = errors.New("the job is not waiting")

// WaitOrServe is [Run.Wait] that executes the job here whenever no worker is alive to do it.
func (r *Run) WaitOrServe(ctx context.Context, consent Consent, fg Foreground) (*artifacts.Report, error) {
	if err := consent.Check(); err != nil {
		return nil, err
	}
	for {
		waiting, stop := context.WithCancel(ctx)
		report, err := r.Wait(waiting, WaitOptions{Progress: fg.Progress, NoWorker: func(Status) { stop() }})
		stop()
		if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return report, err
		}
		report, err = r.takeOver(ctx, fg, func(job *spool.Job) error {
			if !isLive(job) {
				return errOvertaken
			}
			return nil
		})
		if !diag.Is(err, diag.RunBusy) && !errors.Is(err, errOvertaken) {
			return report, err
		}
	}
}

func (r *Run) unserved(status Status) bool {
	if !status.Unserved(nil) {
		return false
	}
	s, _ := r.store()
	workers, err := s.Workers()
	return err == nil && status.Unserved(workers)
}

// Log hands each line of the run's log to emit. With follow it goes on until the run has ended,
// in whatever way.
func (r *Run) Log(ctx context.Context, follow bool, emit func(line []byte) error) error {
	log := tail{path: r.EventsPath()}
	if !follow {
		return log.read(emit)
	}
	_, err := r.poll(ctx, func(Status) error { return log.read(emit) })
	return err
}

// poll calls look with each status of the run, up to and including its last. A short run is seen
// to end at once and a long one costs next to nothing, since the pause grows with the wait.
func (r *Run) poll(ctx context.Context, look func(Status) error) (Status, error) {
	for start := time.Now(); ; {
		status, err := r.state()
		if err == nil {
			err = look(status)
		}
		if err != nil || status.State == Completed || status.Err() != nil {
			return status, err
		}
		if !engine.Sleep(ctx, min(200*time.Millisecond, time.Millisecond+time.Since(start)/20)) {
			return status, ctx.Err()
		}
	}
}

// tail reads the whole lines that a file has gained since the last time.
type tail struct {
	path   string
	offset int64
}

func (t *tail) read(emit func(line []byte) error) error {
	f, _, err := atomicfile.Open(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewReader(io.NewSectionReader(f, t.offset, math.MaxInt64-t.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = emit(line)
		}
		if err != nil {
			return err
		}
		t.offset += int64(len(line))
	}
}

func progressIn(line []byte) (Progress, bool) {
	var e struct {
		Progress *struct {
			Total int
			artifacts.Counts
		}
	}
	if json.Unmarshal(line, &e) != nil || e.Progress == nil {
		return Progress{}, false
	}
	return Progress{Total: e.Progress.Total, Done: e.Progress.Counts.Total(), Counts: e.Progress.Counts}, true
}
