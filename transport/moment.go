package transport

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Moment names a point in the past: a revision, an ISO 8601 date or time, a duration ago such as 2h,
// or "now". For a view, revisions are written hr@4,k8s@9. In JSON a revision can also be a number.
type Moment string

// MomentOf names a position.
func MomentOf(p Position) Moment {
	if p.Revisions == nil {
		return Moment(strconv.FormatUint(p.Revision, 10))
	}
	var parts []string
	for _, shard := range slices.Sorted(maps.Keys(p.Revisions)) {
		parts = append(parts, shard+"@"+strconv.FormatUint(p.Revisions[shard], 10))
	}
	return Moment(strings.Join(parts, ","))
}

// MomentAt names a time.
func MomentAt(t time.Time) Moment { return Moment(t.UTC().Format(time.RFC3339Nano)) }

// UnmarshalJSON takes a string, or a Position.
func (m *Moment) UnmarshalJSON(data []byte) error {
	var text string
	var p Position
	switch {
	case json.Unmarshal(data, &text) == nil:
		*m = Moment(text)
	case json.Unmarshal(data, &p) == nil:
		*m = MomentOf(p)
	default:
		return Moment(data).malformed()
	}
	return nil
}

// When is a Moment that has been read: a Position, or else a Time. With neither, it is now.
type When struct {
	Position *Position
	Time     time.Time
}

// A time that names no zone is in UTC. Go reads fractions of a second in each layout that has seconds.
var momentLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

// Parse reads the moment. The empty one is now.
func (m Moment) Parse(now time.Time) (When, error) {
	text := strings.TrimSpace(string(m))
	if m == "" || text == "now" {
		return When{}, nil
	}
	if revision, err := strconv.ParseUint(text, 10, 64); err == nil {
		return When{Position: &Position{Revision: revision}}, nil
	}
	if strings.Contains(text, "@") {
		return m.parseRevisions(text)
	}
	if ago, err := str2duration.ParseDuration(text); err == nil && ago >= 0 {
		return When{Time: now.Add(-ago)}, nil
	}
	for _, layout := range momentLayouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return When{Time: clampTime(t)}, nil
		}
	}
	return When{}, m.malformed()
}

// clampTime keeps a time within what UnixNano can give.
func clampTime(t time.Time) time.Time {
	const latest = 1 << 33
	return time.Unix(min(max(t.Unix(), 0), latest), int64(t.Nanosecond())).UTC()
}

func (m Moment) parseRevisions(text string) (When, error) {
	revisions := map[string]uint64{}
	for part := range strings.SplitSeq(text, ",") {
		shard, number, _ := strings.Cut(strings.TrimSpace(part), "@")
		revision, err := strconv.ParseUint(number, 10, 64)
		if _, twice := revisions[shard]; err != nil || twice || CheckName("shard", shard) != nil {
			return When{}, m.malformed()
		}
		revisions[shard] = revision
	}
	return When{Position: &Position{Revisions: revisions}}, nil
}

func (m Moment) malformed() error {
	return Errorf(CodeMalformed, "%.100q is not a moment: give a revision (12), a date or time (2026-03-01, 2026-03-01T10:00:00Z), "+
		"how long ago (2h, 3d) or, for a view, its shards' revisions (hr@4,k8s@9)", string(m))
}
