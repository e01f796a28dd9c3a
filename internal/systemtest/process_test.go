//go:build linux

package systemtest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// process is a program that a test can stop and start again. It ends with the test.
type process struct {
	t       testing.TB
	name    string
	host    string
	command []string
	env     []string
	logPath string

	cmd    *exec.Cmd
	exited chan struct{}
}

var (
	subnet    = 1 + rand.N(250)
	hostCount atomic.Int32
)

// newHost returns a loopback address that nothing else uses, so that ports can be fixed.
func newHost() string {
	n := int(hostCount.Add(1))
	return fmt.Sprintf("127.%d.%d.%d", subnet, (os.Getpid()+n/250)%250, 1+n%250)
}

func startProcess(t testing.TB, name, host string, env []string, command ...string) *process {
	t.Helper()
	p := &process{t: t, name: name, host: host, command: command, env: env, logPath: filepath.Join(t.ArtifactDir(), name+".log")}
	p.start()
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if t.Failed() {
			lines := strings.Split(p.log(), "\n")
			t.Logf("the end of the log of %s (-artifacts keeps it all):\n%s", name, strings.Join(lines[max(0, len(lines)-12):], "\n"))
		}
	})
	return p
}

func (p *process) start() {
	p.t.Helper()
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(p.t, err)
	defer log.Close()
	cmd, exited := exec.Command(p.command[0], p.command[1:]...), make(chan struct{})
	// Nothing is inherited, so a developer's NATS_URL or OTEL settings cannot lead a test elsewhere.
	cmd.Env = append([]string{}, p.env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		close(exited)
	}()
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(signal))
}

// stop signals the process and waits for it to end.
func (p *process) stop(signal syscall.Signal) {
	p.t.Helper()
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s did not end on %v", p.name, signal)
	}
}

func (p *process) log() string { return readFile(p.t, p.logPath) }

// get fetches a page that must answer 200.
func (p *process) get(port, path string) (string, error) {
	web := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := web.Get("http://" + net.JoinHostPort(p.host, port) + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func (p *process) await(port, path string) {
	p.t.Helper()
	eventually(p.t, path+" of "+p.name, func() error {
		if !p.running() {
			p.t.Fatalf("%s ended by itself: %v", p.name, p.cmd.ProcessState)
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
