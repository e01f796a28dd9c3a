//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
)

const (
	replicas = 3

	natsPort    = 14222
	raftPort    = "17000"
	httpPort    = "18080"
	profilePort = "16060"

	// patience bounds every wait. Only a failing row uses it up.
	patience = 5 * time.Minute
)

// A site is a NATS server and the services on it, each a process.
type site struct {
	*bench
	home, url string
	client    *client.Client
	// env is for the processes that are started from now on.
	env []string

	server    *loopback.Process
	processes []*loopback.Process
	conns     []*nats.Conn
	profiling sync.WaitGroup
}

// onSite calls f with a new site, and then ends all its processes.
func (b *bench) onSite(ctx context.Context, f func(*site) error) (err error) {
	s := &site{bench: b}
	if s.home, err = os.MkdirTemp(b.dir, "site"); err != nil {
		return err
	}
	defer func() {
		s.profiling.Wait()
		for _, conn := range s.conns {
			conn.Close()
		}
		for _, p := range slices.Backward(s.processes) {
			<-p.Stop(syscall.SIGKILL)
		}
		err = errors.Join(err, os.RemoveAll(s.home))
	}()
	host := loopback.NewHost()
	s.url = "nats://" + net.JoinHostPort(host, strconv.Itoa(natsPort))
	if s.server, err = s.start("nats", host, self, natsRole, host, filepath.Join(s.home, "nats")); err != nil {
		return err
	}
	if err := s.await(ctx, func() (err error) { s.client, err = s.connect(); return err }); err != nil {
		return err
	}
	return f(s)
}

const self = "/proc/self/exe"

func (s *site) start(name, host string, command ...string) (*loopback.Process, error) {
	p := &loopback.Process{Name: name, Host: host, Command: command, Env: s.env, LogPath: filepath.Join(s.home, name+".log")}
	if err := p.Start(); err != nil {
		return nil, err
	}
	s.processes = append(s.processes, p)
	return p, nil
}

func (s *site) startService(program, name, host string, args ...string) (*loopback.Process, error) {
	command := []string{filepath.Join(s.bin, program), "--nats", s.url, "--http", net.JoinHostPort(host, httpPort)}
	if s.profiles != "" {
		command = append(command, "--pprof", net.JoinHostPort(host, profilePort))
	}
	return s.start(name, host, append(command, args...)...)
}

func (s *site) connect() (*client.Client, error) {
	conn, err := nats.Connect(s.url)
	if err != nil {
		return nil, err
	}
	s.conns = append(s.conns, conn)
	return client.New(conn, client.Options{RetryFor: patience})
}

// await repeats an attempt until it succeeds, unless a process ends meanwhile.
func (s *site) await(ctx context.Context, attempt func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		err := attempt()
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		for _, p := range s.processes {
			if !p.Running() {
				return fmt.Errorf("%s ended by itself:\n%s", p.Name, p.LogTail())
			}
		}
	}
}

func (s *site) awaitReady(ctx context.Context, services ...*loopback.Process) error {
	for _, p := range services {
		if err := s.await(ctx, func() error { _, err := p.Get(ctx, httpPort, "/readyz"); return err }); err != nil {
			return err
		}
	}
	return nil
}

// A group is the replicas of a shard, or of the baseline. Their ids are their places.
type group struct {
	name     string
	replicas []*loopback.Process
}

func (s *site) startGroup(name string, start func(name, id, host, peers string) (*loopback.Process, error)) (group, error) {
	g := group{name: name}
	var hosts, peers []string
	for id := range replicas {
		hosts = append(hosts, loopback.NewHost())
		peers = append(peers, fmt.Sprintf("%d=%s", id, net.JoinHostPort(hosts[id], raftPort)))
	}
	for id, host := range hosts {
		p, err := start(fmt.Sprintf("%s-%d", name, id), strconv.Itoa(id), host, strings.Join(peers, ","))
		if err != nil {
			return g, err
		}
		g.replicas = append(g.replicas, p)
	}
	return g, nil
}

// startShards runs shards with their default settings, and waits until they are ready.
func (s *site) startShards(ctx context.Context, names ...string) (shards []group, err error) {
	var all []*loopback.Process
	for _, shard := range names {
		g, err := s.startGroup(shard, func(name, id, host, peers string) (*loopback.Process, error) {
			return s.startService("shard", name, host, "--name", shard, "--id", id, "--data", filepath.Join(s.home, name),
				"--raft", net.JoinHostPort(host, raftPort), "--peers", peers)
		})
		if err != nil {
			return nil, err
		}
		shards, all = append(shards, g), append(all, g.replicas...)
	}
	return shards, s.awaitReady(ctx, all...)
}

func (s *site) startNoOp(ctx context.Context) (group, error) {
	const shard = "no-op"
	g, err := s.startGroup(shard, func(name, id, host, peers string) (*loopback.Process, error) {
		return s.start(name, host, self, noOpRole, s.url, shard, id, peers, filepath.Join(s.home, name))
	})
	if err != nil {
		return g, err
	}
	return g, s.await(ctx, func() error { _, err := s.client.Shard(shard).Assert(ctx, smallFact(0)); return err })
}

// cpuTime is what a process has used since it started, in the kernel's ticks of 10 ms.
func cpuTime(p *loopback.Process) (total time.Duration) {
	ticks := systemFact(fmt.Sprintf("/proc/%d/stat", p.Cmd.Process.Pid), `\) (?:\S+ ){11}(\d+ \d+)`)
	for field := range strings.FieldsSeq(ticks) {
		n, _ := strconv.Atoi(field) // One that has ended fails its row elsewhere.
		total += time.Duration(n) * 10 * time.Millisecond
	}
	return total
}

// rest waits until followers, feeds and compactions have finished what earlier writes left them.
func (s *site) rest(ctx context.Context) error {
	const window = 300 * time.Millisecond
	return s.await(ctx, func() error {
		before := map[*loopback.Process]time.Duration{}
		for _, p := range s.processes {
			before[p] = cpuTime(p)
		}
		time.Sleep(window)
		if slices.ContainsFunc(s.processes, func(p *loopback.Process) bool { return cpuTime(p)-before[p] > window/6 }) {
			return errors.New("the services do not come to rest")
		}
		return nil
	})
}

const profileSeconds = 10

// profile starts recording these services for profileSeconds, if profiles are wanted.
func (s *site) profile(ctx context.Context, work string, services ...*loopback.Process) {
	if s.profiles == "" {
		return
	}
	for _, p := range services {
		s.profiling.Go(func() {
			var profile string
			err := s.await(ctx, func() (err error) {
				profile, err = p.Get(ctx, profilePort, fmt.Sprint("/debug/pprof/profile?seconds=", profileSeconds))
				return err
			})
			if err == nil {
				err = os.WriteFile(filepath.Join(s.profiles, work+"-"+p.Name+".prof"), []byte(profile), 0o600)
			}
			if err != nil {
				log.Printf("no profile of %s: %v", p.Name, err)
			}
		})
	}
}

// expectCount checks the number of answers to a fresh read.
func expectCount(ctx context.Context, r client.Reader, query string, want int) error {
	page, err := r.Count(ctx, parse(query)[0])
	if err != nil {
		return err
	}
	return expect("the count of "+query, page.Total, want)
}
