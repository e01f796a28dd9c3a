package shard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// afterWait is how long a read waits for the revision that it must be no older than.
const afterWait = 2 * time.Second

// present gives reads this replica's versions. Without a term, all of them are stale.
type present struct {
	replica  string
	term     *replica.Term
	store    *raftfsm.Store
	versions *versions.Versions
	standby  *versions.Standby
	// secret is the shard's lineage, once the store has been seen to hold one.
	secret atomic.Pointer[string]
}

func (s *Shard) present(term *replica.Term) *present {
	return &present{replica: s.config.ID, term: term, store: s.store, versions: s.versions, standby: s.standby}
}

func (s *Shard) listenForReads(r *rpc.Routes, term *replica.Term, route func(verb string) rpc.Route) {
	now := s.present(term)
	reads.Shard{Server: s.reads, Versions: now}.Listen(s.server, now, route, r.Keep)
}

// Newest implements reads.Present.
func (p *present) Newest(string, ...sentence.Expr) reads.Instant {
	v := p.versions.Newest()
	if v == nil || p.store.State().Step == 0 {
		return reads.Instant{}
	}
	return reads.Instant{Value: v.Value, Revision: v.Revision}
}

// Vouch implements reads.Present.
func (p *present) Vouch(then func(error)) bool {
	if p.term != nil {
		return p.term.ConfirmThen(then)
	}
	then(nil)
	return true
}

// Version returns the newest that the options allow.
func (p *present) Version(ctx context.Context, o transport.ReadOptions) (reads.Version, error) {
	if p.term != nil && !o.Stale {
		if err := p.term.Confirm(ctx); err != nil {
			return reads.Version{}, err
		}
	}
	v, err := p.reach(ctx, o.After)
	if err != nil {
		return reads.Version{}, err
	}
	return p.offer(v)
}

// Resume returns the version that a cursor names.
func (p *present) Resume(ctx context.Context, revision uint64) (reads.Version, error) {
	if _, err := p.reach(ctx, revision); err != nil {
		return reads.Version{}, err
	}
	if lapsed, err := p.versions.Lapsed(revision, versions.Recent); lapsed || err != nil {
		return reads.Version{}, cmp.Or(err, reads.Expired())
	}
	v, err := p.versions.At(revision)
	if errors.Is(err, raftfsm.ErrNotRetained) {
		err = reads.Expired()
	}
	if err != nil {
		return reads.Version{}, err
	}
	return p.offer(v)
}

func (p *present) reach(ctx context.Context, revision uint64) (*versions.Version, error) {
	if p.store.State().Step == 0 {
		return nil, versions.ErrCatchingUp
	}
	if v := p.versions.Newest(); v != nil && v.Revision >= revision {
		return v, nil
	}
	p.standby.Hurry()
	ctx, cancel := context.WithTimeout(ctx, afterWait)
	defer cancel()
	v, err := p.versions.Reach(ctx, revision)
	if err != nil {
		return nil, transport.Errorf(transport.CodeUnavailable, "replica %s has not reached revision %d: try again, or ask the leader", p.replica, revision)
	}
	return v, nil
}

func (p *present) offer(v *versions.Version) (reads.Version, error) {
	if p.secret.Load() == nil {
		lineage, found, err := p.store.Record(raftfsm.Settings, replica.SettingLineage)
		if !found {
			return reads.Version{}, cmp.Or[error](err, versions.ErrCatchingUp)
		}
		p.secret.Store(new(string(lineage.Value)))
	}
	return reads.Version{Value: v.Value, Revision: v.Revision, Secret: *p.secret.Load(), Describe: past.Describe(p.store, v.Revision), Headers: p.headers}, nil
}

// headers gives the newest that each predicate was loaded with.
func (p *present) headers() (map[string][]string, error) {
	store, err := p.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	records, err := store.Records(raftfsm.Headers)
	newest := map[string][]string{}
	for _, r := range records {
		var all [][]string
		if json.Unmarshal(r.Value, &all) == nil && len(all) > 0 {
			newest[r.Key] = all[0]
		}
	}
	return newest, err
}
