package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

// listener reads server-sent events.
type listener struct {
	t      *testing.T
	lines  *bufio.Scanner
	lastID string
	close  func() error
}

func (s *site) listenTo(line string, adjustments ...adjust) *listener {
	s.t.Helper()
	response, err := http.DefaultClient.Do(s.request(line, "", adjustments...))
	check(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	if got := response.Header.Get("Content-Type"); got != mediaEvents {
		s.t.Fatalf("%s gave %s of %s", line, response.Status, got)
	}
	return &listener{t: s.t, lines: bufio.NewScanner(response.Body), close: response.Body.Close}
}

// hears reads one event, which must be this: its changes with their signs, or its error's code.
func (l *listener) hears(want string) {
	l.t.Helper()
	for l.lines.Scan() {
		field, value, _ := strings.Cut(l.lines.Text(), ": ")
		if field == "id" {
			l.lastID = value
		}
		if field != "data" {
			continue
		}
		var event struct {
			transport.WatchedChange
			Error *transport.Error
		}
		check(l.t, json.Unmarshal([]byte(value), &event))
		var got []string
		for _, answer := range event.Removed {
			got = append(got, "-"+answer.Sentence.String())
		}
		for _, answer := range event.Added {
			got = append(got, "+"+answer.Sentence.String())
		}
		if event.Error != nil {
			got = append(got, string(event.Error.Code))
		}
		if strings.Join(got, " ") != want {
			l.t.Fatalf("got %s, want %s", value, want)
		}
		return
	}
	l.t.Fatalf("the stream ended before %s: %v", want, l.lines.Err())
}

func TestAWatchGivesEveryChangeAndResumes(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"shard/main", "view/all"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			s := guardedSite(t, "main")
			s.state("main", "(down Db Eu) (down Web Us)")
			s.join("all", []string{"down"}, "main")
			line := "GET /v1/" + place + "/watch" + with("query", "(down ?what ?where)", "param", "where=Eu")
			l := s.listenTo(line, as("reader"))
			l.hears("+(down Db Eu)")
			s.state("main", `(down "a\n\ndata: {}" Eu)`)
			l.hears(`+(down "a\n\ndata: {}" Eu)`)
			check(t, l.close())

			s.write("main", client.Write{Source: "scan", Text: "(down Dns Eu)"})
			s.write("main", client.Write{Source: "scan", Text: "(down Mail Eu)", Replace: true})
			l = s.listenTo(line, as("reader"), withHeader("Last-Event-ID", l.lastID))
			l.hears("+(down Dns Eu)")
			l.hears("-(down Dns Eu) +(down Mail Eu)")

			s.expect(http.StatusForbidden, "forbidden", line, "", as("scanner"))
			s.expect(http.StatusBadRequest, "query is missing", "GET /v1/"+place+"/watch", "", as("reader"))
			s.nats.Shutdown()
			l.hears("unavailable")
		})
	}
}

func TestAWatchOfADeletedViewSaysSo(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	s.join("all", []string{"down"}, "main")
	l := s.listenTo("GET /v1/view/all/watch" + with("query", "(down ?what)"))
	l.hears("")
	s.expect(http.StatusOK, "", "POST /v1/view/all/delete", "")
	l.hears("not-found")
}

func TestStreamsAreBoundedAndStarveNoRequest(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	line := "GET /v1/shard/main/watch" + with("query", "(down ?what)")
	var last *listener
	for range maxStreams {
		last = s.listenTo(line)
	}
	s.expect(http.StatusTooManyRequests, fmt.Sprint(maxStreams), line, "")
	s.expect(http.StatusOK, "", "POST /v1/shard/main/assert", "(down Db)")
	last.hears("")
	last.hears("+(down Db)")
	check(t, s.server.Close())
	last.hears("unavailable")
}
