package writer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
)

// A premise's ttl is that of the latest write to assert it, for its source and context:
// another ttl renews it, and none makes it last. An expiry's record is keyed by
// premiseKey and holds the premise's spelling.

func premiseKey(e raftfsm.Edit) string {
	return strconv.Quote(e.Context) + strconv.Quote(e.Source) + e.Key
}

func premiseOf(key, spelling string) (raftfsm.Edit, error) {
	var names [2]string
	for i := range names {
		quoted, err := strconv.QuotedPrefix(key)
		if err == nil {
			names[i], err = strconv.Unquote(quoted)
		}
		if err != nil {
			return raftfsm.Edit{}, fmt.Errorf("an expiry names no premise: %w", raftfsm.ErrDamaged)
		}
		key = strings.TrimPrefix(key, quoted)
	}
	return raftfsm.Edit{Context: names[0], Source: names[1], Key: key, Spelling: spelling}, nil
}

func loadExpiries(store *raftfsm.View) (*schedule[string], error) {
	records, err := store.Records(raftfsm.Expiries)
	expiries := newSchedule[string]()
	for _, r := range records {
		expiries.set(r.Key, string(r.Value), r.Expires)
	}
	return expiries, err
}

func (d *Draft) setExpiry(key, spelling string, due int64) {
	d.state.expiries.set(key, spelling, due)
	d.Record(raftfsm.Record{Table: raftfsm.Expiries, Key: key, Value: []byte(spelling), Expires: due})
}

func (d *Draft) clearExpiry(key string) (spelling string) {
	spelling, found := d.state.expiries.remove(key)
	if found {
		d.Record(raftfsm.Record{Table: raftfsm.Expiries, Key: key, Deleted: true})
	}
	return spelling
}

func (d *Draft) noteTTL(wr *Write) error {
	ttl := int64(wr.request.TTL)
	if ttl == 0 && d.state.expiries.len() == 0 {
		return nil
	}
	asserted, err := wr.Asserted()
	for _, e := range versions.Stored(slices.Values(asserted), len(asserted)) {
		if ttl == 0 {
			d.clearExpiry(premiseKey(e))
		} else {
			d.setExpiry(premiseKey(e), e.Spelling, d.entry.Time+ttl)
		}
	}
	return err
}

// forgetExpiries drops those of premises that have gone some other way.
func (d *Draft) forgetExpiries(edits []raftfsm.Edit) {
	for _, e := range edits {
		if e.Removed && d.state.expiries.len() > 0 {
			d.clearExpiry(premiseKey(e))
		}
	}
}

// expirePremises retracts all that are due in one revision, so that what was stated together goes together.
func (d *Draft) expirePremises() error {
	var due []raftfsm.Edit
	for d.state.expiries.next() <= d.entry.Time {
		key := d.state.expiries.first()
		premise, err := premiseOf(key, d.clearExpiry(key))
		if err != nil {
			return err
		}
		premise.Removed = true
		due = append(due, premise)
	}
	if len(due) == 0 {
		return nil
	}
	next, err := versions.Replay(d.state.value, slices.Values(due))
	if err != nil {
		return err
	}
	d.state.value = next
	d.entry.Revision++
	return nil
}

// ExpiryOf returns when a premise is due, or 0.
func ExpiryOf(store *raftfsm.View, p engine.Premise) (int64, error) {
	edit := raftfsm.Edit{Context: p.Context, Source: p.Source, Key: p.Sentence.String()}
	if !engine.Plain(p.Sentence) {
		asserted, err := engine.Write{Assert: []sentence.Expr{p.Sentence}, Context: p.Context}.Asserted()
		if err != nil || len(asserted) != 1 {
			return 0, err
		}
		edit.Key = asserted[0].Key
	}
	record, _, err := store.Record(raftfsm.Expiries, premiseKey(edit))
	return record.Expires, err
}
