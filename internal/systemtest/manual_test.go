//go:build linux

package systemtest

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestAlerts(t *testing.T) {
	t.Parallel()
	_, err := output(exec.Command(tool(t, "promtool"), "test", "rules", root+"/ops/alerts_test.yaml"))
	check(t, err)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, root+"/ops/alerts.yaml"), -1) {
		expectText(t, readFile(t, root+"/ops/alerts_test.yaml"), "alertname: "+alert[1])
		expectText(t, readFile(t, root+"/docs/observability.md"), alert[1])
	}
}

// Each line of the manual that begins with `nats` is run, page by page, by the real command.
func TestTheManualsNATSCommands(t *testing.T) {
	t.Parallel()
	path := filepath.Dir(tool(t, "nats"))
	s, _ := startServer(t, "")
	nc, c := s.connect()
	s.startPair(c)
	_, err := streamsOn(t, nc).Publish(t.Context(), subjects.Ingest("main"), []byte(`{"text":"(unclosed"}`))
	check(t, err)
	eventually(t, "a dead letter", func() error {
		stream, err := streamsOn(t, nc).Stream(t.Context(), "tenet_refused_main")
		if err == nil {
			_, err = stream.GetMsg(t.Context(), 1)
		}
		return err
	})
	ran := 0
	for _, page := range append(must(filepath.Glob(root+"/docs/*.md")), root+"/README.md") {
		for _, line := range regexp.MustCompile(`(?m)^ *nats (.*\\\n)*.*`).FindAllString(readFile(t, page), -1) {
			shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", line)
			shell.Env = []string{"PATH=" + path, "HOME=" + t.TempDir(), "NATS_URL=" + s.url}
			out, err := shell.CombinedOutput()
			// It exits with 0 when nobody answers a request.
			answered := regexp.MustCompile(`(?m)^\{`).Match(out) && !strings.Contains(string(out), `{"error"`)
			if ran++; err != nil || strings.Contains(line, "nats request") && !answered {
				t.Errorf("%s: %s: %v\n%s", filepath.Base(page), line, err, out)
			}
		}
	}
	if ran < 5 {
		t.Errorf("only %d commands were found", ran)
	}
}
