package shard

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/partition/host"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/streams"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/raftfsm"
)

// leader is the parts of a shard that last for one term.
type leader struct {
	term      *replica.Term
	writer    *writer.Writer
	streams   *streams.Streams
	host      *leafhost.Host
	leaves    *leaves
	writes    *writes
	backups   *backups
	partition *host.Host
}

// leading is nil unless the replica is serving as the leader.
func (s *Shard) leading() *leader {
	if l := s.leader.Load(); l != nil && l.term == s.replica.Serving() {
		return l
	}
	return nil
}

// lead serves until the term ends, and says why it did.
func (s *Shard) lead(term *replica.Term) error {
	newest, err := s.standby.Lend(term.Context())
	if err != nil {
		return err
	}
	defer s.standby.Resume()
	l, err := s.newLeader(term, newest)
	if err != nil {
		return err
	}
	s.leader.Store(l)
	defer s.leader.Store(nil)

	var writing sync.WaitGroup
	writing.Go(l.writer.Run)
	err = s.serve(l)
	term.End(err)
	l.host.Close()
	l.streams.Wait()
	l.partition.Wait()
	writing.Wait()
	return err
}

func (s *Shard) newLeader(term *replica.Term, newest *versions.Version) (_ *leader, err error) {
	c, l := &s.config, &leader{term: term}
	floor := versions.Floor{
		Versions: s.versions, History: c.History, Size: cmp.Or(c.HistorySize, versions.DefaultHistorySize(c.FS, c.Dir)),
		Slowest: func() uint64 { return l.streams.Slowest() },
		Disk:    func() (vfs.DiskUsage, error) { return c.FS.GetDiskUsage(c.Dir) }, Logger: s.log,
	}
	l.partition = s.newPartition(l)
	l.writer, err = writer.New(writer.Config{
		Settings: writer.Settings{Guard: l.partition.Guard(), Shard: c.Name, IDRetention: c.IDRetention, NoFeeds: c.NoStreams, Memory: memory.Allowance()},
		Term:     term, Store: s.store, Logger: s.log, Metrics: s.telemetry.writer, Running: s.running,
		Room: s.reads.Room, Floor: floor.At, BeforePropose: c.probes.beforePropose,
		Answering: l.partition.Answering,
		Rewatch:   func() { l.streams.Rewatch() },
		Publish: func(v *versions.Version) {
			s.standby.Committed(v)
			l.host.Committed(v.Revision)
		},
	}, newest)
	if err != nil {
		return nil, err
	}
	config := s.streams
	config.Term, config.Writer, config.DeadLettered = term, l.writer, s.telemetry.refusedIngest
	l.streams = streams.New(config)
	l.writes = newWrites(s.subject("facts."), term, l.writer, s.versions, s.reads.Room, newDrafts(c.Name, s.store))
	l.backups = newBackups(term, l.writer, s.store, s.reads.Room)
	l.leaves = &leaves{shard: c.Name, term: term, writer: l.writer, store: s.store, versions: s.versions}
	l.host, err = leafhost.Start(leafhost.Config{
		Conn: c.Conn, Subjects: c.Subjects, Name: c.Name,
		Shard: l.leaves, Draft: l.writes.drafts.apply, Running: s.running, Logger: s.log,
	})
	return l, err
}

func (s *Shard) serve(l *leader) error {
	founding, err := s.nameLineage(l)
	if err != nil {
		return err
	}
	if err := l.partition.Start(l.writer); err != nil {
		return err
	}
	l.streams.Start(founding)
	return l.term.Serve(replica.Duties{
		Listen: func(routes *rpc.Routes) { s.listenAsLeader(routes, l) },
		Flush:  func(ctx context.Context) error { return l.writer.Record(ctx) },
		Serving: func() {
			s.telemetry.elected(l.term.Context())
			s.log.Info("leading", "term", l.term.Number(), "revision", s.versions.Newest().Revision)
		},
	})
}

// nameLineage reports whether this is the shard's first leader.
func (s *Shard) nameLineage(l *leader) (founding bool, err error) {
	if _, found, err := s.store.Record(raftfsm.Settings, replica.SettingLineage); found || err != nil {
		return false, err
	}
	return true, l.writer.Record(l.term.Context(), raftfsm.Record{Table: raftfsm.Settings, Key: replica.SettingLineage, Value: []byte(rand.Text())})
}
