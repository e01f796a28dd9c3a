package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rogpeppe/go-internal/testscript"
)

// noServer is not a URL, so that a command which has not been given a server of the test's own reaches none.
const noServer = "nats://["

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tenet": main, "nats": natsRequest})
}

// natsRequest stands in for `nats request --raw SUBJECT BODY`. It uses no code of tenet's.
func natsRequest() {
	err := func() error {
		if len(os.Args) != 5 || os.Args[1] != "request" || os.Args[2] != "--raw" {
			return errors.New("usage: nats request --raw SUBJECT BODY")
		}
		conn, err := nats.Connect(os.Getenv("NATS_URL"))
		if err != nil {
			return err
		}
		defer conn.Close()
		reply, err := conn.Request(os.Args[3], []byte(os.Args[4]), time.Minute)
		if err == nil {
			fmt.Printf("%s\n", reply.Data)
		}
		return err
	}()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// server is a `tenet dev` process on a free port.
type server struct {
	process *exec.Cmd
	url     string
	// web is the address of its HTTP API.
	web string
}

func startServer(dir string, args ...string) (*server, error) {
	process := exec.Command("tenet", append([]string{"dev", "--port", "0", "--web", "127.0.0.1:0"}, args...)...)
	var log strings.Builder
	process.Dir, process.Stderr = dir, &log
	process.Env = append(os.Environ(), "TMPDIR="+dir)
	out, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	s := &server{process: process}
	if _, err := fmt.Fscanf(bufio.NewReader(out), "tenet is ready at %s\nthe console is at http://%s\n", &s.url, &s.web); err != nil {
		return nil, fmt.Errorf("tenet dev did not start: %w: %s", process.Wait(), log.String())
	}
	return s, nil
}

func (s *server) stop(signal syscall.Signal) error {
	return errors.Join(s.process.Process.Signal(signal), s.process.Wait())
}

func TestScripts(t *testing.T) {
	type serverKey struct{}
	running := func(ts *testscript.TestScript) *server { return ts.Value(serverKey{}).(*server) }
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("NATS_URL", noServer)
			env.Values[serverKey{}] = &server{}
			testdata, err := filepath.Abs("testdata")
			env.Setenv("TESTDATA", testdata)
			return err
		},
		Cmds: map[string]func(ts *testscript.TestScript, negated bool, args []string){
			// serve [FLAG...] starts tenet dev, and points NATS_URL at it.
			"serve": func(ts *testscript.TestScript, _ bool, args []string) {
				started, err := startServer(ts.MkAbs("."), args...)
				ts.Check(err)
				ts.Defer(func() { _ = started.stop(syscall.SIGKILL) })
				*running(ts) = *started
				ts.Setenv("NATS_URL", started.url)
			},
			"crash":    func(ts *testscript.TestScript, _ bool, _ []string) { _ = running(ts).stop(syscall.SIGKILL) },
			"shutdown": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(running(ts).stop(syscall.SIGTERM)) },
			// exits CODE COMMAND... runs a command that must exit with that code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				err := ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					code, err = exit.ExitCode(), nil
				}
				if ts.Check(err); strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			// generate FILE COUNT FORMAT writes the format once for each number from 1.
			"generate": func(ts *testscript.TestScript, _ bool, args []string) {
				count, err := strconv.Atoi(args[1])
				ts.Check(err)
				format := strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(args[2])
				var text strings.Builder
				for n := range count {
					text.WriteString(strings.ReplaceAll(format, "%d", strconv.Itoa(n+1)))
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text.String()), 0o600))
			},
		},
	})
}
