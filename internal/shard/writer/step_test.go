package writer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// TestScripts plays the files in testdata. Each line is a command, and after "=>" what must come of it.
//
//	write BODY, facts.CX BODY, ingest BODY    a request. Those on consecutive lines are one group.
//	cancelled BODY, gone BODY, stopping BODY  a write that was given up; the last is an ingested one
//	part BODY                                 a part of an upload, which the next request ends
//	rows PREDICATE N, upload PREDICATE N      states N facts; the second in two messages, as a request
//	wait DURATION                             lets time pass, and ticks
//	memory BYTES                              starts again, with that limit
//	query QUERY, stated, headers PREDICATE    what the state holds
//	settles, settled                          how many the last group took; what the store is told
//
// A request's outcome must hold each piece between "&&", and none that starts with "!". Others must be exact.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := &script{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
			s.start(0)
			for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
				s.play(fmt.Sprintf("%s:%d", path, i+1), line)
			}
			s.step()
		})
	}
}

type script struct {
	t     *testing.T
	state *State
	now   time.Time
	// limits are those of a request with no budget.
	limits engine.Limits
	// group waits for the next step, and checks for its replies.
	group    []*Request
	checks   []func(Result)
	parts    []*Write
	messages uint64
	settles  int
}

// start gives little patience, which keeps a script quick, unless memory is to be what runs out.
func (s *script) start(memory int64) {
	s.limits = engine.Limits{Budget: time.Minute}
	if memory == 0 {
		s.limits.Patience = 200 * time.Millisecond
	}
	store := must(raftfsm.Open(raftfsm.Options{FS: vfs.NewMem()}))
	defer store.Close()
	view := must(store.View())
	defer view.Close()
	s.state = must(Load(Settings{Shard: "main", IDRetention: time.Hour, Memory: memory}, 1, engine.New(engine.Options{MaxBytes: memory}), view))
}

func (s *script) play(place, line string) {
	command, want, _ := strings.Cut(line, "=>")
	verb, body, _ := strings.Cut(strings.TrimSpace(command), " ")
	want = strings.TrimSpace(want)
	if verb == "#" {
		return
	}
	if verb == "upload" {
		s.request(place, "part", rows(body), want)
		verb, body = "write", "{}"
	}
	if slices.Contains([]string{"write", "ingest", "cancelled", "gone", "stopping", "part"}, verb) || strings.HasPrefix(verb, "facts.") {
		s.request(place, verb, body, want)
		return
	}
	s.step()
	if got := s.perform(verb, body); got != want {
		s.t.Errorf("%s: got %q, want %q", place, got, want)
	}
}

func rows(body string) string {
	predicate, count, _ := strings.Cut(body, " ")
	var text strings.Builder
	for i := range must(strconv.Atoi(count)) {
		fmt.Fprintf(&text, "(%s %[1]s%d)", predicate, i)
	}
	return text.String()
}

func (s *script) perform(verb, body string) string {
	switch verb {
	case "":
	case "rows":
		s.request(body, "write", rows(body), "revision")
		s.step()
	case "wait":
		s.now = s.now.Add(must(time.ParseDuration(body)))
		s.group = []*Request{{Change: func(d *Draft) error { return d.Tick(0) }}}
		s.step()
	case "memory":
		s.start(int64(must(strconv.Atoi(body))))
	case "query":
		return s.query(body)
	case "stated":
		return s.stated()
	case "headers":
		return fmt.Sprint(s.state.headers.of(body))
	case "settles":
		return strconv.Itoa(s.settles)
	case "settled":
		return strconv.FormatBool(s.state.settled)
	default:
		s.t.Fatalf("the command %q is unknown", verb)
	}
	return ""
}

func (s *script) request(place, verb, body, want string) {
	expect := func(got string) {
		for piece := range strings.SplitSeq(want, "&&") {
			piece, absent := strings.CutPrefix(strings.TrimSpace(piece), "!")
			if piece == "" || strings.Contains(got, piece) == absent {
				s.t.Errorf("%s: got %s, want %s", place, got, want)
			}
		}
	}
	req := &transport.WriteRequest{}
	if err := transport.Decode([]byte(body), req); err != nil {
		s.t.Fatalf("%s: %v", place, err)
	}
	_, confinement, _ := strings.Cut(verb, "facts.")
	wr, err := Read(req, confinement)
	switch {
	case err != nil:
		expect(transport.AsError(err).Error())
		return
	case verb == "part":
		s.parts = append(s.parts, wr.Stage(len(s.parts)%2 == 0))
		return
	case s.parts != nil:
		wr, s.parts = Join(append(s.parts, wr)), nil
	}
	r := &Request{Write: wr, Limits: s.limits}
	if req.Budget > 0 {
		r.Limits = wr.Restrain(engine.Limits{Budget: time.Duration(req.Budget)})
	}
	if verb == "ingest" || verb == "stopping" {
		s.messages++
		wr.CameIn(Message{Stream: "in", Sequence: s.messages, Time: int64(s.messages)}, []byte(body), Position{})
	}
	away := transport.Errorf(transport.CodeUnavailable, "it was given up")
	if cause := map[string]error{"cancelled": rpc.ErrCancelled, "gone": away, "stopping": away}[verb]; cause != nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(cause)
		r.Context = ctx
	}
	s.group = append(s.group, r)
	s.checks = append(s.checks, func(result Result) { expect(outcome(r, result)) })
}

func outcome(r *Request, result Result) string {
	switch {
	case result.Err != nil:
		return "the term ends"
	case r.Err == nil:
		return string(r.Body)
	case slices.ContainsFunc(result.Entry.Records, func(record raftfsm.Record) bool { return record.Table == raftfsm.Refusals }):
		return "dead letter: " + transport.AsError(r.Err).Error()
	}
	return transport.AsError(r.Err).Error()
}

func (s *script) step() {
	if len(s.group) == 0 {
		return
	}
	before := s.state.value
	s.settles = 0
	result := Step(s.state, Group{Requests: s.group, Now: s.now, Room: 1 << 20, Phase: func(name string) func() {
		if name == "apply" {
			s.settles++
		}
		return func() {}
	}})
	for _, check := range s.checks {
		check(result)
	}
	s.group, s.checks = nil, nil

	// A follower has only the entry.
	followed := must(versions.Replay(before.Fork(), editsOf(result.Entry.Writes)))
	for edit := range s.state.value.Edits(followed) {
		s.t.Errorf("the entry of revision %d lacks %v", result.Entry.Revision, edit)
	}
}

func (s *script) query(text string) string {
	reader, err := s.state.value.Within(context.Background(), s.limits).Reader("")
	if err != nil {
		return string(transport.AsError(err).Code)
	}
	answers, err := reader.Query(must(sentence.Parse(text)))
	if err != nil {
		return string(transport.AsError(err).Code)
	}
	var all []string
	for i := range answers.Len() {
		all = append(all, answers.Sentence(i).String())
	}
	return strings.Join(all, " ")
}

// stated lists the premises, each with its source and how long it has left.
func (s *script) stated() string {
	var all []string
	for e := range s.state.value.Edits(nil) {
		line := e.Sentence.String()
		if e.Source != "" {
			line += "@" + e.Source
		}
		if a := s.state.expiries.byKey[versions.Stored(e).ID()]; a != nil {
			line += "+" + time.Unix(0, a.due).Sub(s.now).String()
		}
		all = append(all, line)
	}
	slices.Sort(all)
	return cmp.Or(strings.Join(all, " "), "nothing")
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
