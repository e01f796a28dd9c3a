//go:build linux

package systemtest

import (
	"context"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/internal/loopback"
)

// process is a program that a test can stop and start again. It ends with the test.
type process struct {
	t testing.TB
	loopback.Process
}

func startProcess(t testing.TB, name, host string, env []string, command ...string) *process {
	t.Helper()
	p := &process{t, loopback.Process{Name: name, Host: host, Command: command, Env: env, LogPath: filepath.Join(t.ArtifactDir(), name+".log")}}
	p.start()
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("the end of the log of %s (-artifacts keeps it all):\n%s", name, p.LogTail())
		}
	})
	return p
}

func (p *process) start() {
	p.t.Helper()
	check(p.t, p.Start())
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	check(p.t, p.Cmd.Process.Signal(signal))
}

// stop signals the process and waits for it to end.
func (p *process) stop(signal syscall.Signal) {
	p.t.Helper()
	select {
	case <-p.Stop(signal):
	case <-time.After(patience):
		p.t.Fatalf("%s did not end on %v", p.Name, signal)
	}
}

func (p *process) log() string { return readFile(p.t, p.LogPath) }

// get fetches a page that must answer 200.
func (p *process) get(port, path string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return p.Get(ctx, port, path)
}

func (p *process) await(port, path string) {
	p.t.Helper()
	eventually(p.t, path+" of "+p.Name, func() error {
		if !p.Running() {
			p.t.Fatalf("%s ended by itself: %v", p.Name, p.Cmd.ProcessState)
		}
		_, err := p.get(port, path)
		return err
	})
}

func awaitReady(processes ...*process) {
	for _, p := range processes {
		p.t.Helper()
		p.await(httpPort, "/readyz")
	}
}
