//go:build linux

// Package loopback runs real processes for system tests and benchmarks, each on a loopback address of its own.
package loopback

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
)

var (
	subnet    = 1 + rand.N(250)
	hostCount atomic.Int32
)

// NewHost returns a loopback address that nothing else uses, so that ports can be fixed.
func NewHost() string {
	n := int(hostCount.Add(1))
	return fmt.Sprintf("127.%d.%d.%d", subnet, (os.Getpid()+n/250)%250, 1+n%250)
}

// Process is a program that can be stopped and started again. It never outlives this one.
type Process struct {
	Name, Host string
	Command    []string
	// Env is its whole environment, so that a developer's NATS_URL or OTEL settings cannot lead it elsewhere.
	Env []string
	// LogPath is the file that its output is added to.
	LogPath string

	// Cmd is the latest run.
	Cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs the program, and does not wait for it to be ready.
func (p *Process) Start() error {
	log, err := os.OpenFile(p.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := exec.Command(p.Command[0], p.Command[1:]...), make(chan struct{})
	cmd.Env = append([]string{}, p.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.Cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		close(exited)
	}()
	return nil
}

// Running reports whether the latest run has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Stop signals the process, and returns a channel that is closed once it has ended.
func (p *Process) Stop(signal syscall.Signal) <-chan struct{} {
	_ = p.Cmd.Process.Signal(signal) // it may have ended already
	return p.exited
}

// LogTail is the end of its output.
func (p *Process) LogTail() string {
	log, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(string(log), "\n")
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}

// Get fetches a page that must answer 200.
func (p *Process) Get(ctx context.Context, port, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(p.Host, port)+path, nil)
	if err != nil {
		return "", err
	}
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := web.Do(request)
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
