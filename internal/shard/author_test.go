package shard

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

func TestAWriteThatWaitsForALeaderKeepsItsAuthor(t *testing.T) {
	t.Parallel()
	c := withoutQuorum(t)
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
