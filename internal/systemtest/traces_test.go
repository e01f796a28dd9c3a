//go:build linux

package systemtest

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

// collector is an OTLP/HTTP receiver.
type collector struct {
	url string

	mu    sync.Mutex
	spans []span
}

type span struct {
	*tracepb.Span
	// process is the OTEL_SERVICE_NAME that the test gave the sender.
	process string
}

func startCollector(t testing.TB) *collector {
	c := &collector{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the sender was killed
		}
		var batch tracepb.TracesData // the same on the wire as an export request
		if err := proto.Unmarshal(body, &batch); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("bad export to %s: %v", r.URL.Path, err)
		}
		c.add(&batch)
	}))
	t.Cleanup(receiver.Close)
	c.url = receiver.URL
	return c
}

func (c *collector) add(batch *tracepb.TracesData) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sender := range batch.GetResourceSpans() {
		var process string
		for _, attribute := range sender.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				process = attribute.GetValue().GetStringValue()
			}
		}
		for _, scope := range sender.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				c.spans = append(c.spans, span{s, process})
			}
		}
	}
}

func (c *collector) all() []span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

const callerSpan = "00f067aa0ba902b7"

// outline has a line "process: span attribute…" for each span of a trace. It fails if one does not descend from the caller's.
func (c *collector) outline(traceID string) (string, error) {
	spans := slices.DeleteFunc(c.all(), func(s span) bool { return hex.EncodeToString(s.GetTraceId()) != traceID })
	var text strings.Builder
	var descend func(parent, indent string) int
	descend = func(parent, indent string) (count int) {
		for _, s := range spans {
			if hex.EncodeToString(s.GetParentSpanId()) != parent {
				continue
			}
			fmt.Fprintf(&text, "%s%s: %s", indent, s.process, s.GetName())
			for _, attribute := range s.GetAttributes() {
				fmt.Fprint(&text, " ", attribute.GetKey())
			}
			fmt.Fprintf(&text, " links=%d\n", len(s.GetLinks()))
			count += 1 + descend(hex.EncodeToString(s.GetSpanId()), indent+"  ")
		}
		return count
	}
	if connected := descend(callerSpan, ""); connected < len(spans) {
		return "", fmt.Errorf("only %d of %d spans are connected:\n%s", connected, len(spans), &text)
	}
	return text.String(), nil
}

// expectTrace makes a request in a new trace, which must come to be connected and to hold all that is wanted.
func (c *collector) expectTrace(t *testing.T, nc *nats.Conn, subject, body string, wanted ...string) {
	t.Helper()
	traceID := hex.EncodeToString([]byte(rand.Text()[:16]))
	header := nats.Header{"traceparent": {"00-" + traceID + "-" + callerSpan + "-01"}}
	reply, err := nc.RequestMsg(&nats.Msg{Subject: subject, Data: []byte(body), Header: header}, patience)
	check(t, err)
	_, err = transport.DecodeReply[struct{}](reply.Data)
	check(t, err)
	eventually(t, "the trace of "+subject, func() error {
		outline, err := c.outline(traceID)
		if err != nil {
			return err
		}
		for _, want := range wanted {
			if !strings.Contains(outline, want) {
				return fmt.Errorf("%q is not in:\n%s", want, outline)
			}
		}
		t.Logf("%s:\n%s", subject, outline)
		return nil
	})
}

func TestTraces(t *testing.T) {
	traces := startCollector(t)
	s := site{t: t, url: natstest.Start(t), env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + traces.url, "OTEL_BSP_SCHEDULE_DELAY=20"}}
	nc, c := s.connect()
	s.startPair(c)

	traces.expectTrace(t, nc, "tenet.shard.main.assert", "(runs Confidential Zlib)",
		"main-0: shard.assert", "main-0: shard.settle ", "main-0: shard.settle.", "main-0: raft.commit", "main-0: feed.publish",
		"links=1", "tenet.edits", "tenet.region", "tenet.derived", "tenet.defeats", "tenet.rounds")
	traces.expectTrace(t, nc, "tenet.view.all.query", `{"query":"(exposed ?h)","assume":["(vulnerable Curl)","(vulnerable Confidential)"]}`,
		"coordinator: view.query", "coordinator: composite.pin", "coordinator: composite.round",
		"security-0: leaf.extend", "main-0: leaf.extend", "tenet.composite.d", "tenet.composite.rounds")

	for _, s := range traces.all() {
		if strings.Contains(s.String(), "Confidential") {
			t.Errorf("a span holds a user's sentence: %v", s)
		}
	}
}

func TestDevExportsTracesAndServesMetrics(t *testing.T) {
	t.Parallel()
	traces, host := startCollector(t), loopback.NewHost()
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + traces.url, "OTEL_BSP_SCHEDULE_DELAY=20", "TMPDIR=" + t.TempDir()}
	dev := startProcess(t, "dev", host, env, binary(t, "tenet"), "dev", "--host", host, "--port", natsPort, "--http", host+":"+httpPort, "--web=127.0.0.1:0")
	awaitReady(dev)
	traces.expectTrace(t, natstest.Connect(t, "nats://"+host+":"+natsPort), "tenet.shard.main.assert", "(up Web)", "shard.assert", "raft.commit")
	expectText(t, must(dev.get(httpPort, "/metrics")), "tenet_shard_revision")
}
