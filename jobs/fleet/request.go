package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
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

// errServer matches every error that came from the server or the way to it.
var errServer = errors.New("a request to the server failed")

// explain gives the error of a request its code and a remedy. The result still matches err.
func (f *Fleet) explain(err error) error {
	return engine.WithCause(f.describe(err), errors.Join(errServer, err))
}

func (f *Fleet) describe(err error) *diag.Error {
	switch {
	case !isOutage(err):
		return diag.Storage.Errorf("the fleet at %s refused a request: %v", f.address, err).Hintf("%s", f.remedyFor(err))
	case errors.Is(f.conn.LastError(), nats.ErrPermissionViolation):
		// A request that is not allowed gets no answer.
		return diag.Usage.Errorf("the fleet at %s does not let this user do that: %v", f.address, f.conn.LastError()).
			Hintf("allow the user $JS.>, $KV.>, $O.>, evalctl.> and _INBOX.>")
	case !f.conn.IsConnected():
		return unreachable(f.address, errors.New("the connection is lost"))
	case f.clustered:
		return unreachable(f.address, err).Hintf("see that more than half of the cluster's servers are running, then try again")
	}
	return unreachable(f.address, err)
}

func unreachable(address string, err error) *diag.Error {
	return diag.JobTransient.Errorf("the fleet at %s cannot be reached: %v", address, err).
		Hintf("check the URL and that nats-server is running, then try again")
}

// The server's error codes that the library has no names for.
const (
	codeAccountFull           jetstream.ErrorCode = 10002
	codeIncomplete            jetstream.ErrorCode = 10004
	codeNoPeers               jetstream.ErrorCode = 10005
	codeUnavailable           jetstream.ErrorCode = 10008
	codeNotLeader             jetstream.ErrorCode = 10009
	codeServerFull            jetstream.ErrorCode = 10023
	codeMaxConsumers          jetstream.ErrorCode = 10026
	codeMaxStreams            jetstream.ErrorCode = 10027
	codeStorageFull           jetstream.ErrorCode = 10047
	codeStoreFailed           jetstream.ErrorCode = 10077
	codeMaxBytesRequired      jetstream.ErrorCode = 10113
	codeStreamOffline         jetstream.ErrorCode = 10118
	codeConsumerOffline       jetstream.ErrorCode = 10119
	codeNoLimitsForReplicas   jetstream.ErrorCode = 10120
	codeSubjectSequenceUnsure jetstream.ErrorCode = 10163
	codeTooManyRequests       jetstream.ErrorCode = 10167
)

// serverCode is the code with which the server answered, or 0.
func serverCode(err error) jetstream.ErrorCode {
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok {
		return answer.ErrorCode
	}
	return 0
}

// isOutage tells a request that got no answer, or the answer "not now", from one that was refused.
func isOutage(err error) bool {
	switch serverCode(err) {
	case 0:
		return !errors.Is(err, nats.ErrMaxPayload) && !errors.Is(err, jetstream.ErrBucketNotFound)
	case codeIncomplete, codeUnavailable, codeNotLeader, codeStreamOffline, codeConsumerOffline,
		codeSubjectSequenceUnsure, codeTooManyRequests:
		return true
	}
	return false
}

func (f *Fleet) remedyFor(refusal error) string {
	if errors.Is(refusal, nats.ErrMaxPayload) {
		return "raise the server's max_payload; its default of 1MB is enough"
	}
	prune := "evalctl jobs prune --fleet " + f.address + " --older-than 30d --yes"
	switch serverCode(refusal) {
	case codeAccountFull, codeServerFull, codeStorageFull, codeStoreFailed:
		return "make room with " + prune + ", or raise the server's max_file_store and the account's max_file"
	case codeMaxStreams:
		return "raise the account's max_streams: a fleet needs 4, and 2 for each run until it is removed by " + prune
	case codeMaxConsumers:
		return "raise the account's max_consumers: a fleet needs one for each queue"
	case codeMaxBytesRequired:
		return "turn off the account's max_bytes_required, and limit it with max_file: a run's size is not known in advance"
	}
	return "see the server's log, and the JetStream limits of the user's account"
}

// lost is the error of a part of a run that is missing on the server or cannot be read.
func lost(what string, err error) *diag.Error {
	return diag.RunCorrupt.Errorf("%s is missing or damaged on the fleet: %v", what, err).
		Hintf("enqueue the suite again, with another --run-id")
}
