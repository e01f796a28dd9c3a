package shard

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/transport"
)

func TestAWriteThatWaitsForALeaderKeepsItsAuthor(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.assert("(p A)")
	c.agree("(p ?x)")
	c.kill("2")
	c.kill("3")
	eventually(t, "the survivor stands in", func() bool {
		_, err := once[struct{}](c, "query", "(p ?x)")
		return err != nil && err.Error() == replica.ErrNoLeader.Error()
	})
	c.start("2")
	eventually(t, "a new leader takes the write", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), patience/3)
		defer cancel()
		reply, err := transport.Exchange(ctx, c.nc, &nats.Msg{
			Subject: "tenet.shard.main.write", Header: nats.Header{transport.AuthorHeader: {"amy"}},
			Data: []byte(`{"assert": ["(q B)"], "author": "somebody else"}`),
		})
		if err == nil {
			_, err = transport.DecodeReply[transport.WriteReply](reply.Data)
		}
		return err == nil
	})
	same(t, "author", "amy", call[transport.PremisesReply](c, "premises", `{"predicate": "q"}`).Premises[0].Author)
}
