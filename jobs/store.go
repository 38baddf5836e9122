package jobs

import (
	"context"

	"evalctl/jobs/internal/spoolq"
	"evalctl/jobs/internal/statedir"
)

// Store is a state directory, which holds runs/ and spool/. All that is made in it gets the
// directory's own permissions, whatever the umask.
type Store struct{ Dir string }

// RunDir is where the run with an id is, or would be. An empty id gives the directory of all runs.
func (s Store) RunDir(id string) string { return statedir.Run(s.Dir, id) }

// Open opens the run with an id, or [Latest].
func (s Store) Open(id string) (*Run, error) {
	job, err := s.Queue().Open(context.Background(), id)
	if err != nil {
		return nil, err
	}
	return job.directory()
}

// directory is for a job in a spool, whose run is on this machine already.
func (j *Job) directory() (*Run, error) {
	dir, err := j.run.Fetch(context.Background())
	if err != nil {
		return nil, err
	}
	return &Run{dir}, nil
}

// Work serves the spool until ctx ends, and then hands its unfinished jobs back. Any number of
// workers can share a spool.
func (s Store) Work(ctx context.Context, o WorkerOptions) error {
	return spoolq.Backend{Dir: s.Dir}.Work(ctx, o)
}

// Enqueue is [Queue.Enqueue] for the spool.
func (s Store) Enqueue(req Request, at Placement) (Outcome, error) {
	job, existing, enqueueErr := s.Queue().Enqueue(context.Background(), req, at)
	if job == nil {
		return Outcome{}, enqueueErr
	}
	run, err := job.directory()
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Run: run, Existing: existing}, enqueueErr
}

// List is [Queue.List] for the spool.
func (s Store) List() ([]Status, error) { return s.Queue().List(context.Background()) }

// Workers is [Queue.Workers] for the spool.
func (s Store) Workers() ([]Worker, error) { return s.Queue().Workers(context.Background()) }

// Prune is [Queue.Prune] for the spool.
func (s Store) Prune(o PruneOptions) ([]Status, error) {
	return s.Queue().Prune(context.Background(), o)
}

// Doctor is [Queue.Doctor] for the spool.
func (s Store) Doctor(o DoctorOptions) ([]Diagnosis, error) {
	return s.Queue().Doctor(context.Background(), o)
}
