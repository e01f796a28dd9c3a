//go:build linux

package systemtest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/internal/natstest"
)

var (
	metricName = regexp.MustCompile(`\b(?:tenet|process|go)_[a-z_]+\b`)
	grouping   = regexp.MustCompile(`\bby \(([a-z, ]+)\) \((?:\w+\()?(\w+)`)
)

func TestEveryNamedMetricIsServed(t *testing.T) {
	s := site{t: t, url: natstest.Start(t)}
	_, c := s.connect()
	processes := s.startPair(c)
	state(t, c.Shard("security"), "(advisory Curl)")
	expectAnswers(t, c.View("all").Reader, "(exposed ?h)", "(exposed Db)", "(exposed Web)")

	var served string
	for _, p := range processes {
		page, err := p.get(httpPort, "/metrics")
		check(t, err)
		served += page
	}
	if !json.Valid([]byte(readFile(t, root+"/ops/dashboard.json"))) {
		t.Error("the dashboard is not JSON")
	}
	for _, file := range []string{"ops/dashboard.json", "ops/alerts.yaml", "docs/observability.md"} {
		text := readFile(t, root+"/"+file)
		names := metricName.FindAllString(text, -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(served) {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
		for _, match := range grouping.FindAllStringSubmatch(text, -1) {
			// Prometheus adds the namespace.
			for _, label := range slices.DeleteFunc(strings.Split(match[1], ", "), func(l string) bool { return l == "namespace" }) {
				if !regexp.MustCompile(`(?m)^` + match[2] + `\{.*\b` + label + `=`).MatchString(served) {
					t.Errorf("%s groups %s by %s, a label that it lacks", file, match[2], label)
				}
			}
		}
	}
}
