package fleet

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
)

// The server's codes for a limit on its storage.
const (
	accountFull   jetstream.ErrorCode = 10002
	serverFull    jetstream.ErrorCode = 10023
	storageFull   jetstream.ErrorCode = 10047
	storageFailed jetstream.ErrorCode = 10077
)

// remote reports whether err is trouble with the server or the way to it. The client library has
// errors of many kinds, so it is our own that are told apart.
func remote(err error) bool {
	_, coded := errors.AsType[*diag.Error](err)
	_, ofPath := errors.AsType[*fs.PathError](err)
	_, ofLink := errors.AsType[*os.LinkError](err)
	return err != nil && !coded && !ofPath && !ofLink
}

// explain gives a remote error its code, and leaves any other as it is.
func (f *Fleet) explain(ctx context.Context, err error) error {
	switch {
	case !remote(err):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case isFull(err):
		return diag.Storage.Errorf("the fleet at %s cannot store more: %v", f.address, err).
			Hintf("make room with evalctl jobs prune --fleet %s --older-than 30d --yes, or raise the server's limits", f.address)
	case errors.Is(f.conn.LastError(), nats.ErrPermissionViolation):
		return diag.Usage.Errorf("the fleet at %s does not let this user do that: %v", f.address, f.conn.LastError()).
			Hintf("allow the user $JS.>, $KV.>, $O.>, evalctl.> and _INBOX.>")
	case !f.conn.IsConnected():
		err = errors.New("the connection is lost")
	}
	return unreachable(f.address, err)
}

func isFull(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return false
	}
	code := refusal.ErrorCode
	return code == accountFull || code == serverFull || code == storageFull || code == storageFailed
}

func unreachable(address string, err error) error {
	return diag.JobTransient.Errorf("the fleet at %s cannot be reached: %v", address, err).
		Hintf("check the URL and that nats-server is running, then try again")
}

// lost is the error of a part of a run that is missing on the server or cannot be read.
func lost(what string, err error) error {
	return diag.RunCorrupt.Errorf("%s is missing or damaged on the fleet: %v", what, err).
		Hintf("enqueue the suite again, with another --run-id")
}
