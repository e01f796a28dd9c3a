//go:build linux

package systemtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
)

// chartsNATS are the settings of the chart's servers that bear on faults.
const chartsNATS = `ping_interval: "2s", ping_max: 2, jetstream {sync_interval: always}`

// natsServer is a NATS server whose store and settings a test can change while it is stopped.
type natsServer struct {
	*process
	store, config string
}

// startServer runs one server, with any further text in its configuration file.
func startServer(t testing.TB, settings string) (site, *natsServer) {
	n := newServer(t, "nats", loopback.NewHost(), settings)
	n.await(monitorPort, "/healthz")
	return site{t: t, url: "nats://" + net.JoinHostPort(n.Host, natsPort)}, n
}

func newServer(t testing.TB, name, host, settings string, args ...string) *natsServer {
	dir := t.TempDir()
	n := &natsServer{store: filepath.Join(dir, "store"), config: filepath.Join(dir, "nats.conf")}
	writeFile(t, n.config, fmt.Sprintf("server_name: %s\nlisten: \"%s:%s\"\nhttp: \"%[2]s:%[4]s\"\nstore_dir: %q\njetstream: enabled\n%s\n",
		name, host, natsPort, monitorPort, n.store, settings))
	n.process = startProcess(t, name, host, nil, append([]string{binary(t, "nats-server"), "--config", n.config}, args...)...)
	return n
}

// without does something with all the servers stopped.
func without(servers []*natsServer, signal syscall.Signal, do func(*natsServer)) {
	for _, n := range servers {
		n.signal(signal)
	}
	for _, n := range servers {
		n.stop(0)
	}
	for _, n := range servers {
		do(n)
		n.start()
	}
	for _, n := range servers {
		n.await(monitorPort, "/healthz")
	}
}

func wipe(servers ...*natsServer) {
	without(servers, syscall.SIGKILL, func(n *natsServer) { check(n.t, os.RemoveAll(n.store)) })
}

// keepCopy copies the servers' stores, and returns what puts the copies in their places.
func keepCopy(servers ...*natsServer) (putBack func()) {
	without(servers, syscall.SIGTERM, func(n *natsServer) { check(n.t, os.CopyFS(n.store+".older", os.DirFS(n.store))) })
	return func() {
		without(servers, syscall.SIGKILL, func(n *natsServer) {
			check(n.t, os.RemoveAll(n.store))
			check(n.t, os.Rename(n.store+".older", n.store))
		})
	}
}

// peakMemory is the most that the process has held, in bytes, or 0 once it has ended.
func (p *process) peakMemory() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10
}

// flag is the value that a process was given for a flag.
func (p *process) flag(name string) string { return p.Command[slices.Index(p.Command, name)+1] }

// lose kills replicas, and empties their directories.
func lose(replicas ...*process) {
	for _, p := range replicas {
		p.stop(syscall.SIGKILL)
		check(p.t, os.RemoveAll(p.flag("--data")))
	}
}

func startAll(processes ...*process) {
	for _, p := range processes {
		p.start()
	}
	awaitReady(processes...)
}

// command is the tenet command, aimed at the site.
func (s site) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), binary(s.t, "tenet"), args...)
	cmd.Env = []string{"NATS_URL=" + s.url}
	return cmd
}

// tenet runs the command, which must succeed, and returns its output.
func (s site) tenet(args ...string) string {
	s.t.Helper()
	out, err := output(s.command(args...))
	check(s.t, err)
	return out
}

func streamsOn(t testing.TB, nc *nats.Conn) jetstream.JetStream {
	streams, err := jetstream.New(nc)
	check(t, err)
	return streams
}

// queue publishes (PREDICATE N) on a shard's ingest subject for each N from first to last, until each is acknowledged.
func queue(t testing.TB, nc *nats.Conn, shard, predicate string, first, last int) {
	t.Helper()
	streams := streamsOn(t, nc)
	for n := first; n <= last; n++ {
		eventually(t, "an acknowledgement", func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			_, err := streams.Publish(ctx, subjects.Ingest(shard), fmt.Appendf(nil, `{"id":"%s-%d","assert":["(%[1]s %[2]d)"]}`, predicate, n))
			return err
		})
	}
}

func awaitCount(t testing.TB, r client.Reader, query string, want int) {
	t.Helper()
	eventually(t, query, func() error {
		got, err := answers(t.Context(), r, query)
		if err == nil && len(got) != want {
			err = fmt.Errorf("it has %d answers, not %d", len(got), want)
		}
		return err
	})
}

func expectText(t testing.TB, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Errorf("want %q in:\n%s", piece, text)
		}
	}
}

func awaitLog(p *process, piece string) {
	p.t.Helper()
	eventually(p.t, piece, func() error {
		if !strings.Contains(p.log(), piece) {
			return fmt.Errorf("it is not in the log of %s", p.Name)
		}
		return nil
	})
}

func onlyIfLarge(t testing.TB) {
	if os.Getenv("TENET_LARGE") != "true" {
		t.Skip("run `make test-large`")
	}
}
