package shard

import (
	"crypto/rand"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxDrafts = 256
	draftIdle = 5 * time.Minute
	// Drafts take up to one part in draftsShare of the memory.
	draftsShare = 16
)

// drafts keeps the edits that plans came to, for one term, so that a large write is uploaded once however many views lie over it.
type drafts struct {
	shard string
	store *raftfsm.Store
	kept  *idle.Cache[string, raftfsm.Edits]
}

func newDrafts(shard string, store *raftfsm.Store) *drafts {
	return &drafts{shard, store, idle.New[string, raftfsm.Edits](idle.Limits{Items: maxDrafts, Bytes: memory.Allowance() / draftsShare, Idle: draftIdle})}
}

func (d *drafts) keep(edits raftfsm.Edits) (name string) {
	name = rand.Text()
	d.kept.PutSized(name, edits, int64(edits.Size()))
	return name
}

func (d *drafts) find(name string) (raftfsm.Edits, error) {
	edits, found := d.kept.Get(name)
	if !found {
		return edits, transport.Errorf(transport.CodeNotFound, "shard %s no longer keeps that draft, perhaps because its leader changed: plan again", d.shard)
	}
	return edits, nil
}

// prepare gives a preview the edits of its draft, or of its revert.
func (d *drafts) prepare(wr *writer.Write, draft string) error {
	if draft == "" {
		wr.ReadRevert(d.store, d.shard, time.Now())
		return nil
	}
	edits, err := d.find(draft)
	wr.UseDraft(edits)
	return err
}

// apply makes a draft's edits to the value of a view's leaf.
func (d *drafts) apply(value *engine.Value, draft string) (*engine.Value, error) {
	edits, err := d.find(draft)
	if err != nil {
		return nil, err
	}
	return versions.Replay(value, edits.All())
}
