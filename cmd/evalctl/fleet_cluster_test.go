package main_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const clusterSize = 3

// natsCluster is a JetStream cluster on loopback, with a process for each node.
type natsCluster struct {
	t     *testing.T
	nodes []*natsServer
	// monitors holds each node's HTTP address.
	monitors []string
	js       jetstream.JetStream
}

// freeAddresses is for ports that must be known before a server starts.
func freeAddresses(t *testing.T, n int) []string {
	t.Helper()
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		orFatal(t, err)
		defer func() { _ = listener.Close() }() // not before all are chosen, so that they differ
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func startCluster(t *testing.T) *natsCluster {
	t.Helper()
	addresses := freeAddresses(t, 3*clusterSize)
	clients, routes := addresses[:clusterSize], addresses[clusterSize:2*clusterSize]
	c := &natsCluster{t: t, monitors: addresses[2*clusterSize:]}
	routeList := `"nats://` + strings.Join(routes, `", "nats://`) + `"`
	for i := range clusterSize {
		node := newServer(t,
			fmt.Sprintf("server_name: node%d", i),
			fmt.Sprintf("http: %q", c.monitors[i]),
			fmt.Sprintf("cluster { name: fleet, listen: %q, routes: [%s] }", routes[i], routeList))
		node.address = clients[i]
		node.startAsProcess()
		c.nodes = append(c.nodes, node)
	}
	c.js = connectJetStream(t, c.urls())
	c.await("every node can hold a stream", func(ctx context.Context) error {
		_, err := c.js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: clusterSize})
		return err
	})
	orFatal(t, c.js.DeleteStream(t.Context(), "probe"))
	return c
}

func (c *natsCluster) urls() string {
	var urls []string
	for _, node := range c.nodes {
		urls = append(urls, node.url())
	}
	return strings.Join(urls, ",")
}

// box returns a machine that is given every node's URL.
func (c *natsCluster) box() *project { return newProject(c.t).with("EVALCTL_FLEET=" + c.urls()) }

// await repeats a check until it passes. A request that meets an election gets no answer, so each
// try has a timeout.
func (c *natsCluster) await(what string, check func(context.Context) error) {
	c.t.Helper()
	var err error
	passed := pollUntil(func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Second)
		defer cancel()
		err = check(ctx)
		return err == nil
	})
	if !passed {
		c.t.Fatalf("gave up waiting until %s: %v", what, err)
	}
}

func (c *natsCluster) streams(ctx context.Context) ([]jetstream.Stream, error) {
	var streams []jetstream.Stream
	// A list of whole streams would leave out those that have no leader.
	names := c.js.StreamNames(ctx)
	for name := range names.Name() {
		stream, err := c.js.Stream(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", name, err)
		}
		streams = append(streams, stream)
	}
	return streams, names.Err()
}

// awaitCopies waits until every stream has a leader, and is current on at least n nodes.
func (c *natsCluster) awaitCopies(n int) {
	c.t.Helper()
	c.await(fmt.Sprint("every stream is current on ", n, " nodes"), func(ctx context.Context) error {
		streams, err := c.streams(ctx)
		if err != nil {
			return err
		}
		for _, stream := range streams {
			info := stream.CachedInfo()
			if got := currentCopies(info.Cluster); got < n {
				return fmt.Errorf("stream %s is current on %d", info.Config.Name, got)
			}
		}
		return nil
	})
}

func currentCopies(group *jetstream.ClusterInfo) int {
	if group == nil || group.Leader == "" {
		return 0
	}
	copies := 1
	for _, follower := range group.Replicas {
		if follower.Current && !follower.Offline {
			copies++
		}
	}
	return copies
}

// wantReplicated requires that every stream is configured for all nodes, and waits until it is on them.
func (c *natsCluster) wantReplicated() {
	c.t.Helper()
	var streams []jetstream.Stream
	c.await("the streams are listed", func(ctx context.Context) (err error) {
		streams, err = c.streams(ctx)
		return err
	})
	if len(streams) == 0 {
		c.t.Fatal("the cluster has no streams")
	}
	for _, stream := range streams {
		if config := stream.CachedInfo().Config; config.Replicas != clusterSize {
			c.t.Fatalf("stream %s has %d replicas, want %d", config.Name, config.Replicas, clusterSize)
		}
	}
	c.awaitCopies(clusterSize)
}

// restart starts a node that was killed, and waits until it has caught up.
func (c *natsCluster) restart(node int) {
	c.t.Helper()
	c.nodes[node].startAsProcess()
	c.await("the node is healthy", func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.monitors[node]+"/healthz", nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("its health is %s", response.Status)
		}
		return nil
	})
	c.wantReplicated()
}

func TestFleetSurvivesTheLossOfEachNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	for node := range clusterSize {
		runWhileNodeIsLost(t, c, node)
		c.restart(node)
	}
	// Each node has missed some results, and has them now.
	p := c.box()
	for node := range clusterSize {
		p.awaitPasses(fmt.Sprint("during", node), 6)
		p.awaitPasses(fmt.Sprint("after", node), 2)
	}
}

func runWhileNodeIsLost(t *testing.T, c *natsCluster, node int) {
	during, after := fmt.Sprint("during", node), fmt.Sprint("after", node)
	p := c.box()
	suite := p.heldSuite(during, 6, "echo ok")
	p.enqueueAs(during)
	c.wantReplicated()

	// The wait and one worker are given only the node that dies. They learn of the others from it.
	doomed := c.nodes[node]
	waiting := doomed.box().startWait(during)
	workers := []*process{
		doomed.box().worker("--slots", "2", "--fleet-lease", "5s"),
		c.box().worker("--slots", "2", "--fleet-lease", "5s"),
	}
	suite.awaitStarts(4)
	doomed.process.kill()
	suite.release("all")
	if exit := waiting.wait(); exit != 0 {
		t.Fatalf("without node %d, wait exited %d:\n%s%s%s",
			node, exit, &waiting.stderr, &workers[0].stderr, &workers[1].stderr)
	}

	// A new command may fail as transient during an election, but not after it.
	c.awaitCopies(clusterSize - 1)
	p.awaitPasses(during, 6)
	if listed := p.listedRuns("jobs", "list"); !strings.HasPrefix(listed, during) {
		t.Errorf("without node %d, the runs listed are %q", node, listed)
	}
	offline := fmt.Sprintf("server node%d is offline", node)
	eventually(t, "doctor says that "+offline, func() bool {
		return strings.Contains(p.evalctl(0, "doctor", "--component", "fleet").raw, offline)
	})
	// Its snapshot is new too.
	next := p.heldSuite(after, 2, "echo ok")
	next.release("all")
	p.enqueueAs(after)
	p.awaitPasses(after, 2)

	if log := workers[0].stderr.String(); !strings.Contains(log, "broke, and is being made again") {
		t.Errorf("the worker of node %d did not log its loss:\n%s", node, log)
	}
	for _, w := range workers {
		w.stopWorker()
		if len(w.logged("job.recover")) > 0 {
			t.Errorf("the loss of node %d was taken for a worker's:\n%s", node, &w.stderr)
		}
	}
	suite.wantStarts("c1 c2 c3 c4 c5 c6")
	next.wantStarts("c1 c2")
}

func TestFleetReplicatesStreamsThatHaveOneReplica(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	// This is how the first release sets up a fleet.
	ctx := t.Context()
	for _, bucket := range []string{"evalctl-runs", "evalctl-claims"} {
		_, err := c.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket})
		orFatal(t, err)
	}
	_, err := c.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: "evalctl-snapshots"})
	orFatal(t, err)
	const operatorsLimit = 1000
	work, err := c.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: "evalctl-work", Subjects: []string{"evalctl.work.>"},
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew, MaxMsgs: operatorsLimit,
	})
	orFatal(t, err)
	consumer, err := work.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: "default", FilterSubject: "evalctl.work.default.>", AckPolicy: jetstream.AckExplicitPolicy,
		AckWait: 30 * time.Second, MaxAckPending: -1, MaxWaiting: 1 << 16,
	})
	orFatal(t, err)

	p := c.box()
	p.suite("r", "echo ok", 2)
	p.enqueueAs("r")
	c.wantReplicated()
	c.box().drain()
	p.awaitPasses("r", 2)

	c.await("the queue's consumer is on every node", func(ctx context.Context) error {
		info, err := consumer.Info(ctx)
		if err != nil {
			return err
		}
		if got := currentCopies(info.Cluster); got != clusterSize {
			return fmt.Errorf("it is current on %d", got)
		}
		return nil
	})
	info, err := work.Info(ctx)
	orFatal(t, err)
	if info.Config.MaxMsgs != operatorsLimit {
		t.Errorf("the operator's limit became %d", info.Config.MaxMsgs)
	}
}

// keepOnOneNode leaves the streams of every run so far with one replica, as the first release makes
// them. It returns the node that has the results.
func (c *natsCluster) keepOnOneNode() (node int) {
	c.t.Helper()
	c.await("the runs' streams have one replica", func(ctx context.Context) error {
		streams, err := c.streams(ctx)
		if err != nil {
			return err
		}
		for _, stream := range streams {
			config := stream.CachedInfo().Config
			isResults := strings.HasPrefix(config.Name, "KV_evalctl-results-")
			if !isResults && !strings.HasPrefix(config.Name, "OBJ_evalctl-files-") {
				continue
			}
			if group := stream.CachedInfo().Cluster; config.Replicas != 1 || len(group.Replicas) > 0 {
				config.Replicas = 1
				_, err := c.js.UpdateStream(ctx, config)
				return errors.Join(fmt.Errorf("stream %s had more", config.Name), err)
			}
			if isResults {
				_, err = fmt.Sscanf(stream.CachedInfo().Cluster.Leader, "node%d", &node)
			}
		}
		return err
	})
	return node
}

func TestFleetReplicatesARunThatHasOneReplica(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	p := c.box()
	p.suite("r", "echo ok", 2)
	p.enqueueAs("r")
	c.keepOnOneNode()
	if found := p.evalctl(0, "doctor", "--component", "fleet").raw; !strings.Contains(found, "fewer than 3 replicas") {
		t.Errorf("doctor found %s", found)
	}
	p.evalctl(0, "jobs", "list")
	c.wantReplicated()
	c.box().drain()
	p.awaitPasses("r", 2)
}

func TestFleetRunOnALostNodeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	p := c.box()
	p.suite("lost", "echo ok", 3)
	p.suite("r", "echo ok", 2)
	p.enqueueAs("lost")
	node := c.keepOnOneNode()
	p.enqueueAs("r")
	c.nodes[node].process.kill()

	w := c.box().worker()
	w.awaitEvent("job.finish", 1)
	p.awaitPasses("r", 2)
	w.stopWorker()
	if !strings.Contains(w.stderr.String(), "run lost: the fleet at") {
		t.Errorf("the worker did not name the run that it cannot reach:\n%s", &w.stderr)
	}
}
