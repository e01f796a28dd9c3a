package leafhost

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxPaged  = 64
	pagedIdle = 2 * time.Minute
)

// Page asks for part of a long answer.
type Page struct {
	Query  sentence.Expr `json:"query,omitzero"`
	Count  bool          `json:"count,omitempty"`
	Offset int           `json:"offset,omitempty"`
	// Limit is the most items. The page also ends where a message would be full.
	Limit int `json:"limit,omitempty"`
}

// ReportPage is part of a report: Items of its Total conflicts, dilemmas, merges and violations.
type ReportPage struct {
	engine.Report
	Items int `json:"items"`
	Total int `json:"total"`
}

// Pager reads a composition's boundary, or one of its leaves, a page at a time.
type Pager struct {
	conn    *nats.Conn
	answers *Cache[pagedQuery, *engine.Answers]
}

type pagedQuery struct {
	reader *engine.Reader
	query  string
}

// NewPager returns a Pager whose pages fit the messages of conn.
func NewPager(conn *nats.Conn) *Pager {
	return &Pager{conn, NewCache[pagedQuery, *engine.Answers](maxPaged, pagedIdle)}
}

// Sweep forgets the answers that nobody is paging through.
func (p *Pager) Sweep(now time.Time) { p.answers.Sweep(now) }

// Query returns a page of answers, without a cursor.
func (p *Pager) Query(reader *engine.Reader, page Page) (reply transport.QueryReply, err error) {
	if page.Count {
		reply.Total, err = reader.Count(page.Query)
		return reply, err
	}
	return p.Answer(reader, page, reader.Query)
}

// Answer is Query, with another way to find all of the reader's answers.
func (p *Pager) Answer(reader *engine.Reader, page Page, find func(sentence.Expr) (*engine.Answers, error)) (reply transport.QueryReply, err error) {
	key := pagedQuery{reader, page.Query.String()}
	answers, ok := p.answers.Get(key)
	if !ok {
		if answers, err = find(page.Query); err != nil {
			return reply, err
		}
	}
	if page.Count {
		return transport.QueryReply{Total: answers.Len()}, nil
	}
	window := p.Window(page.Offset, page.Limit)
	reply.Answers, reply.Variables, reply.Total = takeFrom(window, answers.Len(), answers.At), answers.Variables(), answers.Len()
	if page.Offset+len(reply.Answers) < reply.Total {
		p.answers.Put(key, answers)
	}
	return reply, nil
}

// Clashes returns a page of the reader's report.
func (p *Pager) Clashes(reader *engine.Reader, page Page) (ReportPage, error) {
	all, window := reader.Clashes(), p.Window(page.Offset, page.Limit)
	part := engine.Report{
		Conflicts:  Take(window, all.Conflicts),
		Dilemmas:   Take(window, all.Dilemmas),
		Merges:     Take(window, all.Merges),
		Violations: Take(window, all.Violations),
		Truncated:  all.Truncated,
	}
	return ReportPage{part, window.taken, len(all.Conflicts) + len(all.Dilemmas) + len(all.Merges) + len(all.Violations)}, nil
}

// Window is the room left on a page that runs through several lists.
type Window struct {
	skip, limit, taken int
	bytes              int
	// Full says that something did not fit.
	Full bool
}

// Window starts a page. A quarter of the message is left for its cursor, warnings and headers.
func (p *Pager) Window(offset, limit int) *Window {
	return &Window{skip: max(offset, 0), limit: limit, bytes: int(p.conn.MaxPayload()) * 3 / 4}
}

// Take returns the items of a list that fall on the page.
func Take[T any](w *Window, items []T) []T {
	return takeFrom(w, len(items), func(i int) T { return items[i] })
}

func takeFrom[T any](w *Window, length int, at func(int) T) []T {
	page, first := []T{}, min(w.skip, length)
	w.skip -= first
	for i := first; i < length && !w.Full; i++ {
		item := at(i)
		encoded, _ := transport.Marshal(item) // An item that cannot be encoded fails with its reply.
		w.bytes -= len(encoded) + 1
		if w.Full = w.taken > 0 && (w.bytes < 0 || w.taken == w.limit); !w.Full {
			page = append(page, item)
			w.taken++
		}
	}
	return page
}
