package raftfsm

import (
	"io"
	"slices"
	"strconv"
)

// Expiries is the table through which a caller with no Writes sets and reads expiry times.
const Expiries = oldExpiries

// SortEdits orders edits.
func SortEdits(edits []Edit) { slices.SortFunc(edits, compareEdits) }

// withWrites turns an entry's Edits, and its records of Expiries, into a Write.
func (e *Entry) withWrites() *Entry {
	if len(e.Writes) > 0 || e.Revision == e.Base {
		return e
	}
	whole, expiries := *e, map[ID]Edit{}
	whole.Records = nil
	for _, r := range e.Records {
		if r.Table != Expiries {
			whole.Records = append(whole.Records, r)
		} else if expiry, named := expiryOfOld(r); named {
			expiries[expiry.ID()] = expiry
		}
	}
	whole.Writes = []Write{{Revision: e.Revision, Kind: Grouped, Edits: Pack(slices.Values(e.Edits)), Expiries: Pack(func(yield func(Edit) bool) {
		for _, expiry := range expiries {
			yield(expiry)
		}
	})}}
	return &whole
}

func recordOfExpiry(e Edit) Record {
	return Record{Table: Expiries, Key: strconv.Quote(e.Context) + strconv.Quote(e.Source) + e.Key, Value: []byte(e.Spelling), Expires: e.Expires}
}

func (v *View) expiryRecord(key string) (Record, bool, error) {
	e, _ := expiryOfOld(Record{Key: key})
	version, err := v.Premise(e.Context, e.Source, e.Key)
	return recordOfExpiry(version.Edit(e.ID())), version.Expires != 0, err
}

func (v *View) expiryRecords() (records []Record, err error) {
	err = v.Expiries(func(e Edit) bool {
		records = append(records, recordOfExpiry(e))
		return true
	})
	return records, err
}

// Commit is what one write did to the premises.
type Commit struct {
	Revision uint64
	Edits    []Edit
}

// Since lists, in order, the writes after revision, which must not be below the floor.
func (v *View) Since(revision uint64) (commits []Commit, err error) {
	place := map[uint64]int{}
	if revision < v.at.Floor {
		return nil, notRetained(revision)
	}
	err = v.Writes(revision, v.at.Revision, func(w Logged) bool {
		place[w.Revision], commits = len(commits), append(commits, Commit{Revision: w.Revision})
		return true
	})
	if err != nil {
		return nil, err
	}
	return commits, v.Changes(revision, v.at.Revision, func(r uint64, c Change) bool {
		commits[place[r]].Edits = append(commits[place[r]].Edits, c.Edit)
		return true
	})
}

// ReadBackup is OpenBackup, unpacked into an entry.
func ReadBackup(in io.Reader, limit int64) (*Entry, error) {
	b, err := OpenBackup(in, limit)
	if err != nil {
		return nil, err
	}
	whole := &Entry{Revision: b.Revision, Edits: slices.Collect(b.Premises.All())}
	for e := range b.Expiries.All() {
		whole.Records = append(whole.Records, recordOfExpiry(e))
	}
	whole.Records = append(whole.Records, b.Records...)
	return whole, nil
}
