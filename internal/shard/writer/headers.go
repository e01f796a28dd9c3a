package writer

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxHeaderBytes = 16 << 10
	// keptHeaders are remembered for each predicate.
	keptHeaders = 8
	// keptHeaderBytes are remembered in all. Past that, the predicate that was loaded longest ago is forgotten.
	keptHeaderBytes = 8 << 20
)

// headers are those that each predicate was loaded with, as JSON, in order of when it last was.
type headers struct{ *schedule[string, []byte] }

func loadHeaders(store *raftfsm.View) (*headers, error) {
	records, err := store.Records(raftfsm.Headers)
	h := &headers{schedule: newSchedule[string, []byte]()}
	h.weigh = func(predicate string, kept []byte) int { return expiryBytes + len(predicate) + len(kept) }
	for _, r := range records {
		h.put(r)
	}
	return h, err
}

func (h *headers) put(r raftfsm.Record) {
	if r.Deleted {
		h.remove(r.Key)
	} else {
		h.set(r.Key, r.Value, r.Time)
	}
}

// of lists a predicate's headers, newest first.
func (h *headers) of(predicate string) (all [][]string) {
	if kept := h.byKey[predicate]; kept != nil {
		_ = json.Unmarshal(kept.value, &all) // The writer spelled it.
	}
	return all
}

func checkHeaders(given map[string][]string) error {
	for _, predicate := range slices.Sorted(maps.Keys(given)) {
		switch size := len(predicate) + len(strings.Join(given[predicate], "")); {
		case predicate == "" || len(given[predicate]) == 0:
			return malformed("a header needs a predicate, and a name for each column: give them, or leave it out")
		case size > maxHeaderBytes:
			return transport.Errorf(transport.CodeLimit, "the header of %.200s is %d bytes long and the limit is %d: shorten its names", predicate, size, maxHeaderBytes)
		}
	}
	return nil
}

func (d *Draft) setHeaders(r raftfsm.Record) {
	d.state.headers.put(r)
	d.Record(r)
}

// noteHeaders remembers those of an accepted write. Each takes the place of one with the same names. On a facts
// subject it can only be added, or a writer with few rights could have the columns of other people's files swapped.
func (d *Draft) noteHeaders(wr *Write) {
	h := d.state.headers
	for _, name := range slices.Sorted(maps.Keys(wr.request.Headers)) {
		predicate, header := sentence.Symbol(name).Text(), wr.request.Headers[name]
		known := h.of(predicate)
		others := slices.DeleteFunc(slices.Clone(known), func(other []string) bool { return slices.Equal(nameSet(other), nameSet(header)) })
		switch {
		case !wr.confined:
			known = append([][]string{header}, first(others, keptHeaders-1)...)
		case len(others) == len(known) && len(known) < keptHeaders && h.bytes < keptHeaderBytes/2:
			known = append(known, header)
		default:
			continue
		}
		value, _ := transport.Marshal(known) // Strings always encode.
		d.setHeaders(raftfsm.Record{Table: raftfsm.Headers, Key: predicate, Value: value, Time: d.entry.Time})
	}
	for h.bytes > keptHeaderBytes {
		d.setHeaders(raftfsm.Record{Table: raftfsm.Headers, Key: h.first(), Deleted: true})
	}
}

// restoreHeaders makes them those among a backup's records.
func (d *Draft) restoreHeaders(records []raftfsm.Record) {
	for h := d.state.headers; h.len() > 0; {
		d.setHeaders(raftfsm.Record{Table: raftfsm.Headers, Key: h.first(), Deleted: true})
	}
	for _, r := range records {
		if r.Table == raftfsm.Headers {
			d.setHeaders(r)
		}
	}
}

func nameSet(header []string) []string {
	names := make([]string, len(header))
	for i, name := range header {
		names[i] = strings.ToLower(strings.TrimSpace(name))
	}
	slices.Sort(names)
	return names
}

// Describe queues a request that only asks about predicates, or refuses it at once, as Submit does a write.
func (w *Writer) Describe(ctx context.Context, req *transport.WriteRequest, done func(Reply)) error {
	if req.Asserts() || req.Replace || len(req.Retract)+len(req.Named)+len(req.Headers) > 0 || !req.Where.IsZero() || req.Revert != nil || req.RevertTo != "" {
		return malformed("describe writes nothing: send it alone")
	}
	j := &job{ctx: ctx, done: done}
	j.Change = func(d *Draft) (err error) {
		j.Body, err = transport.Marshal(transport.WriteReply{Revision: d.entry.Revision, Warnings: []engine.Warning{}, Tables: d.describe(req.Describe)})
		return err
	}
	return w.queue.add(j)
}

func (d *Draft) describe(predicates []string) map[string]transport.TableInfo {
	tables := map[string]transport.TableInfo{}
	for _, name := range predicates {
		predicate := sentence.Symbol(name).Text()
		info := transport.TableInfo{Declaration: d.state.value.Declaration(predicate), Headers: d.state.headers.of(predicate)}
		if !info.Declaration.IsZero() || len(info.Headers) > 0 {
			tables[name] = info
		}
	}
	return tables
}
