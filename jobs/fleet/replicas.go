package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// clusterReplicas is the least that survives the loss of a server.
const clusterReplicas = 3

// addReplicas gives every stream [clusterReplicas]. That of the records goes last, since it is by
// that one that the next client sees whether this was finished.
func (f *Fleet) addReplicas(ctx context.Context) error {
	names, err := f.streamNames(ctx)
	if err != nil {
		return err
	}
	last := kvStream(runsBucket)
	names = slices.DeleteFunc(names, func(name string) bool { return name == last })
	return f.addReplicasTo(ctx, append(names, last)...)
}

// addReplicasTo gives the streams [clusterReplicas], in order. It passes over any that is gone.
func (f *Fleet) addReplicasTo(ctx context.Context, names ...string) error {
	for _, name := range names {
		info, err := f.streamInfo(ctx, name)
		if err == nil && info.Config.Replicas < clusterReplicas {
			info.Config.Replicas = clusterReplicas
			err = f.updateStream(ctx, info.Config)
		}
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
	}
	return nil
}

func (f *Fleet) updateStream(ctx context.Context, config jetstream.StreamConfig) error {
	return f.request(ctx, "changing "+config.Name, func(ctx context.Context) error {
		_, err := f.js.UpdateStream(ctx, config)
		return err
	})
}
