package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"evalctl/jobs"
)

// Who is alive and what they are doing is never stored, and so never stale: a worker answers on
// the subjects that are true of it, and the server knows at once when nobody listens.
const workersSubject = "evalctl.workers"

func workerSubject(name string) string      { return workersSubject + "." + token(name) }
func servingSubject(queue string) string    { return "evalctl.serving." + token(queue) }
func runningSubject(instance string) string { return "evalctl.running." + instance }

func holdingSubject(instance string, trial int) string {
	return runningSubject(instance) + "." + strconv.Itoa(trial)
}

const (
	answerPatience = time.Second
	// stragglerPatience is how long after one worker's answer another's may come.
	stragglerPatience = 250 * time.Millisecond
)

// answer replies on the subjects until stop is called.
func (f *Fleet) answer(reply []byte, subjects ...string) (stop func(), err error) {
	var subscriptions []*nats.Subscription
	stop = func() {
		for _, s := range subscriptions {
			_ = s.Unsubscribe() // it fails only if the connection is closed, which does as well
		}
	}
	for _, subject := range subjects {
		s, err := f.conn.Subscribe(subject, func(question *nats.Msg) { _ = question.Respond(reply) })
		if err != nil {
			stop()
			return nil, err
		}
		subscriptions = append(subscriptions, s)
	}
	return stop, nil
}

// ask reports whether anyone answers on subject.
func (f *Fleet) ask(ctx context.Context, subject string) (bool, error) {
	asking, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	_, err := f.conn.RequestWithContext(asking, subject, nil)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return false, nil
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		// The silence is a worker's only if the server is there.
		return false, f.conn.FlushTimeout(connectTimeout)
	}
	return err == nil, err
}

// Workers lists the workers that answer, by name.
func (f *Fleet) Workers(ctx context.Context) ([]jobs.Worker, error) {
	answers, err := f.conn.SubscribeSync(f.conn.NewInbox())
	if err != nil {
		return nil, f.explain(ctx, err)
	}
	defer func() { _ = answers.Unsubscribe() }()
	workers := []jobs.Worker{}
	err = f.conn.PublishRequest(workersSubject, answers.Subject, nil)
	for patience := answerPatience; err == nil; patience = stragglerPatience {
		var msg *nats.Msg
		var w jobs.Worker
		if msg, err = answers.NextMsg(patience); err == nil && json.Unmarshal(msg.Data, &w) == nil {
			workers = append(workers, w)
		}
	}
	if errors.Is(err, nats.ErrTimeout) {
		// The silence is the workers' only if the server is there.
		err = f.conn.FlushTimeout(connectTimeout)
	}
	if err != nil && !errors.Is(err, nats.ErrNoResponders) {
		return nil, f.explain(ctx, err)
	}
	slices.SortFunc(workers, func(a, b jobs.Worker) int { return cmp.Compare(a.Name, b.Name) })
	return workers, nil
}
