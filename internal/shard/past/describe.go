package past

import (
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

func timeOf(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

var kindNames = map[raftfsm.Kind]string{
	raftfsm.Expiry: transport.WriteExpiry, raftfsm.Restore: transport.WriteRestore,
	raftfsm.Revert: transport.WriteRevert, raftfsm.Grouped: transport.WriteGrouped,
}

// InfoOf is a write as clients see it.
func InfoOf(w raftfsm.Logged) transport.WriteInfo {
	return transport.WriteInfo{
		Revision: w.Revision, Time: timeOf(w.Time), Kind: kindNames[w.Kind], Reverts: w.Reverts, Source: w.Source, Author: w.Author, Note: w.Note,
	}
}

// Describe returns the function that says of premises, which stood at a revision, who stated them and when they are due.
func Describe(store *raftfsm.Store, revision uint64) func([]transport.StatedPremise) error {
	return func(premises []transport.StatedPremise) error {
		ids := make([]raftfsm.ID, len(premises))
		for i, p := range premises {
			asserted, err := engine.Write{Assert: []sentence.Expr{p.Sentence}}.Asserted()
			if err != nil {
				return err
			}
			ids[i] = raftfsm.ID{Context: p.Context, Source: p.Source, Key: asserted[0].Key}
		}
		v, err := store.View()
		if err != nil {
			return err
		}
		defer v.Close()
		stated, err := v.Versions(revision, ids)
		var w raftfsm.Logged
		for i := 0; i < len(premises) && err == nil; i++ {
			p, version := &premises[i], stated[i]
			if version.Expires != 0 {
				p.Expires = timeOf(version.Expires)
			}
			if w.Revision != version.Since {
				w, _, err = v.Write(version.Since)
			}
			if p.Revision = version.Since; w.Revision != 0 && w.Kind != raftfsm.Grouped {
				first := partition.Origin{Time: timeOf(w.Time), Author: w.Author, Note: w.Note}.First(w.Source)
				p.Time, p.Author, p.Note = first.Time, first.Author, first.Note
			}
		}
		return err
	}
}
