package shard

import (
	"context"

	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/partition/host"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// newPartition returns the leader's part in any partitioned view.
func (s *Shard) newPartition(l *leader) *host.Host {
	c := &s.config
	return host.New(host.Config{
		Caller: partition.Caller{Conn: c.Conn, Subjects: c.Subjects}, Shard: c.Name, Logger: s.log, IDRetention: c.IDRetention,
		Term: l.term, Store: s.store, Versions: s.versions, Reads: s.reads,
		Submit: func(ctx context.Context, subject string, req *transport.WriteRequest, adjust func(*writer.Write) error, reply rpc.Responder) {
			l.writes.submit(ctx, subject, req, "", adjust, reply)
		},
		Read: func(subject string, req *transport.WriteRequest) (*writer.Write, error) {
			req.More = false
			wr, err := l.writes.gather(subject, req, "")
			if err != nil {
				return nil, err
			}
			return wr, l.writes.drafts.prepare(wr, req.Draft)
		},
		Discard: func(subject, upload string) { l.writes.uploads.Drop(subject, upload) },
	})
}
