//go:build linux

package systemtest

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// root is the top of the repository.
const root = "../.."

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

var binDir string

// TestMain is also nats-server, when it is run under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "nats-server" {
		runNATS()
		return
	}
	var err error
	if binDir, err = os.MkdirTemp("", "tenet-bin"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func runNATS() {
	flags := flag.NewFlagSet("nats-server", flag.ExitOnError)
	options, err := server.ConfigureOptions(flags, os.Args[1:], server.PrintServerAndExit, flags.Usage, server.PrintTLSHelpAndDie)
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}

var build = sync.OnceValue(func() error {
	// TENET_BIN names a folder of programs that have been built already, such as a release's.
	if built := os.Getenv("TENET_BIN"); built != "" {
		if err := os.CopyFS(binDir, os.DirFS(built)); err != nil {
			return err
		}
	} else if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", binDir, root+"/cmd/...").CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, out)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return os.Symlink(self, filepath.Join(binDir, "nats-server"))
})

// binary is the path of one of tenet's programs, or of nats-server.
func binary(t testing.TB, name string) string {
	t.Helper()
	check(t, build())
	return filepath.Join(binDir, name)
}

// tool finds another project's program. Without it the test is skipped, except in CI.
func tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%s is not on the PATH: run `make tools`", name)
	}
	check(t, err)
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until attempt succeeds.
func eventually(t testing.TB, what string, attempt func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s: %v", what, err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
