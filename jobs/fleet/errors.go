package fleet

import (
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
)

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
		return unreachable(f.address, err).
			Hintf("see that more than half of the cluster's servers are running, then try again")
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

// isFull reports whether the server refused a write for lack of space.
func isFull(err error) bool {
	for _, code := range []jetstream.ErrorCode{codeAccountFull, codeServerFull, codeStorageFull, codeStoreFailed} {
		if errors.Is(err, &jetstream.APIError{ErrorCode: code}) {
			return true
		}
	}
	return false
}

func (f *Fleet) remedyFor(refusal error) string {
	if errors.Is(refusal, nats.ErrMaxPayload) {
		return "raise the server's max_payload; its default of 1MB is enough"
	}
	prune := "evalctl jobs prune " + f.flags + " --older-than 30d --yes"
	if isFull(refusal) {
		return "make room with " + prune + ", or raise the server's max_file_store and the account's max_file"
	}
	switch serverCode(refusal) {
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
