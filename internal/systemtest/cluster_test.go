//go:build linux

package systemtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

const (
	httpPort    = "18080"
	raftPort    = "17000"
	proxyPort   = "17001"
	natsPort    = "14222"
	routePort   = "16222"
	monitorPort = "18222"
)

var subjects transport.Subjects

// site starts services that share a NATS cluster and settings.
type site struct {
	t    testing.TB
	url  string
	args []string
	env  []string
}

// startNATS runs a cluster of three, and returns a site on it.
func startNATS(t testing.TB, settings string) (site, []*natsServer) {
	hosts := []string{loopback.NewHost(), loopback.NewHost(), loopback.NewHost()}
	var urls, routes []string
	for _, host := range hosts {
		urls = append(urls, "nats://"+net.JoinHostPort(host, natsPort))
		routes = append(routes, "nats://"+net.JoinHostPort(host, routePort))
	}
	var servers []*natsServer
	for i, host := range hosts {
		servers = append(servers, newServer(t, "nats-"+strconv.Itoa(i), host, settings,
			"--cluster_name", "test", "--cluster", routes[i], "--routes", strings.Join(routes, ",")))
	}
	for _, server := range servers {
		server.await(monitorPort, "/healthz")
	}
	return site{t: t, url: strings.Join(urls, ",")}, servers
}

func (s site) service(program, name, host string, args ...string) *process {
	common := []string{binary(s.t, program), "--nats", s.url, "--http", net.JoinHostPort(host, httpPort)}
	env := append([]string{"OTEL_SERVICE_NAME=" + name}, s.env...)
	return startProcess(s.t, name, host, env, slices.Concat(common, s.args, args)...)
}

func (s site) coordinator(name string) *process {
	return s.service("coordinator", name, loopback.NewHost())
}

// shard starts replicas whose ids are their places in the result.
func (s site) shard(name string, replicas int) []*process {
	hosts := make([]string, replicas)
	for i := range hosts {
		hosts[i] = loopback.NewHost()
	}
	return s.shardAt(name, hosts, raftPort)
}

// shardAt starts a replica on each host. They reach each other at peerPort.
func (s site) shardAt(name string, hosts []string, peerPort string) (replicas []*process) {
	var peers []string
	for id, host := range hosts {
		peers = append(peers, fmt.Sprintf("%d=%s", id, net.JoinHostPort(host, peerPort)))
	}
	for id, host := range hosts {
		replicas = append(replicas, s.service("shard", fmt.Sprintf("%s-%d", name, id), host,
			"--name", name, "--id", strconv.Itoa(id), "--data", filepath.Join(s.t.TempDir(), "data"),
			"--raft", net.JoinHostPort(host, raftPort), "--peers", strings.Join(peers, ",")))
	}
	return replicas
}

func (s site) connect(options ...nats.Option) (*nats.Conn, *client.Client) {
	s.t.Helper()
	nc := natstest.Connect(s.t, s.url, options...)
	c, err := client.New(nc, client.Options{RetryFor: patience})
	check(s.t, err)
	return nc, c
}

// leaderOf waits for a shard to have a leader, and returns its id.
func leaderOf(t testing.TB, shard client.Shard) (id int) {
	t.Helper()
	eventually(t, "a leader", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		status, err := shard.Status(ctx)
		if err != nil {
			return err
		}
		if id, err = strconv.Atoi(status.Leader); err != nil {
			return errors.New("none is elected")
		}
		return nil
	})
	return id
}

func parse(format string, args ...any) sentence.Expr {
	s, err := sentence.Parse(fmt.Sprintf(format, args...))
	if err != nil {
		panic(err)
	}
	return s
}

func state(t testing.TB, shard client.Shard, text string) {
	t.Helper()
	_, err := shard.Write(t.Context(), client.Write{Text: text})
	check(t, err)
}

// answers are the sentences that match a query, in content order.
func answers(ctx context.Context, r client.Reader, query string) ([]string, error) {
	var all []string
	for answer, err := range r.Query(ctx, parse("%s", query)) {
		if err != nil {
			return nil, err
		}
		all = append(all, answer.Sentence.String())
	}
	return all, nil
}

func expectAnswers(t testing.TB, r client.Reader, query string, want ...string) {
	t.Helper()
	got, err := answers(t.Context(), r, query)
	check(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", query, got, want)
	}
}

// startPair runs a coordinator and two shards of one replica, joined in the view "all".
// There (exposed Web) rests on a fact in "security" and a rule in "main".
func (s site) startPair(c *client.Client) []*process {
	s.t.Helper()
	processes := slices.Concat(s.shard("security", 1), s.shard("main", 1), []*process{s.coordinator("coordinator")})
	awaitReady(processes...)
	state(s.t, c.Shard("security"), "(advisory Zlib) (implies (advisory ?p) (vulnerable ?p))")
	state(s.t, c.Shard("main"), "(runs Web Zlib) (runs Db Curl) (implies (and (runs ?h ?p) (vulnerable ?p)) (exposed ?h))")
	_, err := c.View("all").Create(s.t.Context(), []string{"vulnerable", "exposed"}, transport.ViewLeaf{Shard: "security"}, transport.ViewLeaf{Shard: "main"})
	check(s.t, err)
	return processes
}
