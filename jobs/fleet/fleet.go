package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/queue"
)

const identityKey = "identity"

// Fleet is a connection to a fleet. It is safe for concurrent use.
type Fleet struct {
	address string // without credentials
	flags   string // lead a command here, also without credentials
	conn    *nats.Conn
	js      jetstream.JetStream
	// clustered is set if the server has others that take over from it.
	clustered bool
	// reconnected is when the connection last came back. It is nil if it never broke.
	reconnected atomic.Pointer[time.Time]
	// orphanAge is how old storage without a record must be before its producer is taken for dead.
	orphanAge time.Duration
	shared    sharedStreams
}

// Connect reaches the fleet, and sets its server up if this is the first use. It fails with
// [diag.JobTransient] within seconds if there is no answer. No error holds a credential.
func Connect(ctx context.Context, o Options) (*Fleet, error) {
	address, err := o.address()
	if err != nil {
		return nil, err
	}
	conn, err := o.dial(address)
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		address:   address,
		flags:     o.flags(address),
		conn:      conn,
		clustered: conn.ConnectedClusterName() != "",
		orphanAge: time.Hour,
	}
	conn.SetReconnectHandler(func(*nats.Conn) { f.reconnected.Store(new(time.Now())) })
	if err := f.openJetStream(ctx); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Fleet) openJetStream(ctx context.Context) (err error) {
	f.js, err = jetstream.New(f.conn)
	if err != nil {
		return err
	}
	_, err = f.accountInfo(ctx)
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return diag.Usage.Errorf("the server at %s has no JetStream for this user", f.address).
			Hintf("start it as nats-server -js, and enable JetStream for the user's account")
	}
	if err != nil {
		return err
	}
	f.shared, err = f.ensureSharedStreams(ctx)
	return err
}

func (f *Fleet) accountInfo(ctx context.Context) (*jetstream.AccountInfo, error) {
	return query(ctx, f, "reading the account's limits", f.js.AccountInfo)
}

// Close ends the connection.
func (f *Fleet) Close() { f.conn.Close() }

// Queue returns the fleet as a queue. Waiting for one of its runs assembles that run in into, as
// an ordinary one; it can be repeated, here or elsewhere.
func (f *Fleet) Queue(into jobs.Store) *jobs.Queue {
	return (*jobs.Queue)(queue.New(backend{fleet: f, stateDir: into.Dir}))
}

// identity names this fleet in acknowledgments, so that a ticket from anywhere else holds none.
func (f *Fleet) identity(ctx context.Context) (string, error) {
	for {
		stored, err := f.shared.runs.get(ctx, identityKey)
		if err != nil {
			return "", err
		}
		if stored.found {
			return string(stored.value), nil
		}
		_, err = f.shared.runs.put(ctx, identityKey, []byte("fleet:"+randomName()), stored.revision)
		if err != nil && !errors.Is(err, errConflict) {
			return "", err
		}
	}
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

// token makes a plain name fit for a key, a consumer or one part of a subject.
func token(name string) string { return strings.ReplaceAll(name, ".", "=") }
