package raftfsm

import (
	"slices"
	"strconv"
	"strings"
)

// Format 1 netted a group of writes into one list of edits, and kept expiries in a table of records.
const oldExpiries Table = 'x'

// framesOfOld reads an entry of format 1 as one Grouped write.
func framesOfOld(data []byte) frameSource {
	return func(yield func(frame, error) bool) {
		more := true
		put := func(kind byte, body []byte) { more = more && yield(frame{kind, body}, nil) }
		d := &decoder{rest: data}
		stamp := Entry{Term: d.number(), Step: d.number(), Base: d.number(), Revision: d.number(), Floor: d.number(), Time: int64(d.number())}
		put(frameStamp, stamp.appendStamp(nil))
		if stamp.Revision != stamp.Base {
			put(frameWrite, (&Write{Revision: stamp.Revision, Kind: Grouped}).appendHeader(nil))
		}
		edits := packer{emit: func(chunk []byte) { put(frameOldEdits, chunk) }}
		for count, e := d.count(), (Edit{}); count > 0 && more && !d.damaged; count-- {
			e = d.edit(e)
			edits.add(e)
		}
		edits.flush()
		expiries := packer{emit: func(chunk []byte) { put(frameOldExpiries, chunk) }}
		for count := d.count(); count > 0 && more && !d.damaged; count-- {
			r := Record{Table: Table(d.byte()), Key: d.text(), Deleted: d.byte() == flagRemoved}
			if !r.Deleted {
				r.decodeOldValue(d)
			}
			if r.Table != oldExpiries {
				put(frameRecord, r.append(nil))
			} else if e, named := expiryOfOld(r); named {
				expiries.add(e)
			}
		}
		expiries.flush()
		if err := d.end("an entry"); more && err != nil {
			yield(frame{}, err)
		}
	}
}

func (r *Record) decodeOldValue(d *decoder) {
	r.Revision, r.Expires = d.number(), int64(d.number())
	if value := d.bytes(); len(value) > 0 {
		r.Value = slices.Clone(value)
	}
}

// expiryOfOld reads a record whose key is a quoted context, a quoted source and a premise's key.
func expiryOfOld(r Record) (e Edit, named bool) {
	var names [2]string
	key := r.Key
	for i := range names {
		quoted, err := strconv.QuotedPrefix(key)
		if err == nil {
			names[i], err = strconv.Unquote(quoted)
		}
		if err != nil {
			return Edit{}, false
		}
		key = strings.TrimPrefix(key, quoted)
	}
	return Edit{Context: names[0], Source: names[1], Key: key, Spelling: string(r.Value), Expires: r.Expires, Removed: r.Deleted}, true
}

// addOld takes a frame of a format 1 backup, which is an entry.
func (b *Backup) addOld(entry []byte) error {
	for f, err := range framesOfOld(entry) {
		switch f.kind {
		case frameWrite:
			continue
		case frameOldEdits:
			f.kind = frameEdits
		case frameOldExpiries:
			f.kind = frameExpiries
		}
		if err == nil {
			err = b.add(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rekey gives the premises of a format 1 backup the identities that they have now.
func (b *Backup) rekey() {
	t := newTwins()
	for e := range b.Premises.All() {
		if now, tracked := identify(e); tracked {
			t.state(e.ID(), now)
		}
	}
	if len(t.byOld) == 0 {
		return
	}
	for e := range b.Premises.All() {
		if _, tracked := t.byOld[e.ID()]; !tracked && len(t.byNew[e.ID()]) > 0 {
			t.state(e.ID(), e)
		}
	}
	for e := range b.Expiries.All() {
		t.expire(e)
	}
	replaced := func(edits Edits, wanted func(merged Edit) bool) Edits {
		return Pack(func(yield func(Edit) bool) {
			for e := range edits.All() {
				if _, tracked := t.byOld[e.ID()]; !tracked && len(t.byNew[e.ID()]) == 0 && !yield(e) {
					return
				}
			}
			for id := range t.byNew {
				if e := t.merged(id); wanted(e) && !yield(e) {
					return
				}
			}
		})
	}
	b.Premises = replaced(b.Premises, func(Edit) bool { return true })
	b.Expiries = replaced(b.Expiries, func(e Edit) bool { return e.Expires != 0 })
}
