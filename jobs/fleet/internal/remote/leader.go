package remote

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// OpenLeader finds a stream, and returns a handle that gets messages from its leader only. Any other
// replica may lag, and so lack what was just written. A call of the handle's Info would undo that.
func OpenLeader(ctx context.Context, js jetstream.JetStream, name string) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if err := CheckLeader(info); err != nil {
		return nil, err
	}
	// The library has no option for this: it lets any replica answer if its copy of the
	// configuration allows direct gets.
	info.Config.AllowDirect = false
	return stream, nil
}

// CheckLeader fails for a description that was given during an election, when any replica answers.
func CheckLeader(info *jetstream.StreamInfo) error {
	if info.Cluster != nil && info.Cluster.Leader == "" {
		return errors.New("the stream has no leader")
	}
	return nil
}
