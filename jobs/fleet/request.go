package fleet

import (
	"context"
	"time"

	"evalctl/jobs/fleet/internal/remote"
	"evalctl/jobs/internal/engine"
)

const (
	// requestTimeout bounds every request. The library sets none if the caller has a deadline, and a
	// request that was lost with its connection would wait for all of it.
	requestTimeout = 5 * time.Second
	// failoverTimeout is ample for a cluster to notice that a server is gone, and to elect new leaders.
	failoverTimeout = 30 * time.Second
	failoverPause   = 100 * time.Millisecond
)

// request makes one request to the server, which must be safe to repeat. Op says what it is for.
func (f *Fleet) request(ctx context.Context, op string, send func(context.Context) error) error {
	return f.withFailover(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return remote.Wrap(op, send(ctx))
	})
}

// query is [Fleet.request] for one that has an answer.
func query[T any](ctx context.Context, f *Fleet, op string, send func(context.Context) (T, error)) (T, error) {
	var answer T
	err := f.request(ctx, op, func(ctx context.Context) (err error) {
		answer, err = send(ctx)
		return err
	})
	return answer, err
}

// withFailover calls do, again and again while a cluster recovers from the loss of a server. It gives
// the errors that do marked with [remote.Wrap] their codes, and returns any other as it is.
func (f *Fleet) withFailover(ctx context.Context, do func() error) error {
	var deadline time.Time
	for {
		err := do()
		if !remote.Is(err) {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(failoverTimeout)
		}
		if !f.clustered || !isOutage(err) || time.Now().After(deadline) {
			return f.explain(err)
		}
		if !engine.Sleep(ctx, failoverPause) {
			return ctx.Err()
		}
	}
}
