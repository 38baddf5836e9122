package fleet

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/jobs/fleet/internal/objects"
	"evalctl/jobs/fleet/internal/remote"
)

// The names on the server. See the package's comment for what each holds.
const (
	namePrefix      = "evalctl-"
	runsBucket      = namePrefix + "runs"
	claimsBucket    = namePrefix + "claims"
	snapshotsBucket = namePrefix + "snapshots"
	workStream      = namePrefix + "work"
	filesPrefix     = namePrefix + "files-"
	resultsPrefix   = namePrefix + "results-"
	workPrefix      = "evalctl.work."
)

func kvStream(bucket string) string     { return "KV_" + bucket }
func objectStream(bucket string) string { return "OBJ_" + bucket }

// sharedStreams are what all runs use.
type sharedStreams struct {
	runs, claims *bucket
	snapshots    *objects.Store
	work         jetstream.Stream
	// replicas is how many a new stream gets.
	replicas int
}

// ensureSharedStreams creates only what is missing, so that an operator's limits stay.
func (f *Fleet) ensureSharedStreams(ctx context.Context) (s sharedStreams, err error) {
	s.replicas = 1
	if f.clustered {
		s.replicas = clusterReplicas
	}
	s.runs, err = f.ensureBucket(ctx, runsBucket, s.replicas)
	if err != nil {
		return s, err
	}
	replicas := s.runs.replicas()
	if replicas < s.replicas {
		// The fleet began on a single server. If the cluster refuses, it works as before, and doctor tells.
		_ = f.addReplicas(ctx)
		s.runs, err = f.openBucket(ctx, runsBucket)
		if err != nil {
			return s, err
		}
	}
	s.replicas = max(s.replicas, replicas)

	s.claims, err = f.ensureBucket(ctx, claimsBucket, s.replicas)
	if err != nil {
		return s, err
	}
	s.snapshots, err = f.ensureObjects(ctx, snapshotsBucket, s.replicas)
	if err != nil {
		return s, err
	}
	s.work, err = f.ensureWorkStream(ctx, s.replicas)
	return s, err
}

func (f *Fleet) ensureBucket(ctx context.Context, name string, replicas int) (*bucket, error) {
	b, err := f.openBucket(ctx, name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return b, err
	}
	if err := f.createBucket(ctx, name, "", replicas); err != nil {
		return nil, err
	}
	return f.openBucket(ctx, name)
}

func (f *Fleet) createBucket(ctx context.Context, name, description string, replicas int) error {
	return f.createStream(ctx, name, replicas, func(ctx context.Context, replicas int) error {
		config := jetstream.KeyValueConfig{Bucket: name, Description: description, Replicas: replicas}
		_, err := f.js.CreateKeyValue(ctx, config)
		return err
	})
}

func (f *Fleet) ensureObjects(ctx context.Context, name string, replicas int) (*objects.Store, error) {
	store, err := f.openObjects(ctx, name)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return store, err
	}
	if err := f.createObjects(ctx, name, "", replicas); err != nil {
		return nil, err
	}
	return f.openObjects(ctx, name)
}

func (f *Fleet) createObjects(ctx context.Context, name, description string, replicas int) error {
	return f.createStream(ctx, name, replicas, func(ctx context.Context, replicas int) error {
		config := jetstream.ObjectStoreConfig{Bucket: name, Description: description, Replicas: replicas}
		_, err := f.js.CreateObjectStore(ctx, config)
		return err
	})
}

func (f *Fleet) openObjects(ctx context.Context, name string) (*objects.Store, error) {
	var store *objects.Store
	err := f.withFailover(ctx, func() (err error) {
		store, err = objects.Open(ctx, f.js, name)
		return err
	})
	return store, err
}

func (f *Fleet) ensureWorkStream(ctx context.Context, replicas int) (jetstream.Stream, error) {
	stream, err := f.openStream(ctx, workStream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	err = f.createStream(ctx, workStream, replicas, func(ctx context.Context, replicas int) error {
		_, err := f.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:      workStream,
			Subjects:  []string{workPrefix + ">"},
			Retention: jetstream.WorkQueuePolicy,
			Discard:   jetstream.DiscardNew,
			Replicas:  replicas,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return f.openStream(ctx, workStream)
}

// createStream calls create with as many of the wanted replicas as the cluster can place. A client
// has no other way to learn how many servers there are.
func (f *Fleet) createStream(ctx context.Context, name string, wanted int, create func(context.Context, int) error) error {
	return f.request(ctx, "creating "+name, func(ctx context.Context) error {
		for replicas := wanted; ; replicas-- {
			err := create(ctx, replicas)
			code := serverCode(err)
			if code == jetstream.JSErrCodeStreamNameInUse {
				return nil // another client was first
			}
			if replicas == 1 || (code != codeNoPeers && code != codeNoLimitsForReplicas) {
				return err
			}
		}
	})
}

func (f *Fleet) openStream(ctx context.Context, name string) (jetstream.Stream, error) {
	return query(ctx, f, "opening "+name, func(ctx context.Context) (jetstream.Stream, error) {
		return remote.OpenLeader(ctx, f.js, name)
	})
}

// streamInfo describes a stream as it is now.
func (f *Fleet) streamInfo(ctx context.Context, name string, o ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	return query(ctx, f, "describing "+name, func(ctx context.Context) (*jetstream.StreamInfo, error) {
		stream, err := f.js.Stream(ctx, name)
		if err != nil {
			return nil, err
		}
		info, err := stream.Info(ctx, o...)
		if err != nil {
			return nil, err
		}
		return info, remote.CheckLeader(info)
	})
}

// deleteStream does nothing if there is no such stream.
func (f *Fleet) deleteStream(ctx context.Context, name string) error {
	err := f.request(ctx, "deleting "+name, func(ctx context.Context) error { return f.js.DeleteStream(ctx, name) })
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

func isFleetStream(name string) bool {
	return name == workStream || strings.HasPrefix(name, kvStream(namePrefix)) ||
		strings.HasPrefix(name, objectStream(namePrefix))
}

// streamNames lists the fleet's streams. The account may have others.
func (f *Fleet) streamNames(ctx context.Context) ([]string, error) {
	return query(ctx, f, "listing the streams", func(ctx context.Context) ([]string, error) {
		var names []string
		lister := f.js.StreamNames(ctx)
		for name := range lister.Name() {
			if isFleetStream(name) {
				names = append(names, name)
			}
		}
		return names, lister.Err()
	})
}
