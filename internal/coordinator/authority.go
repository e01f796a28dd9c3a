package coordinator

import (
	"context"
	"strings"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// NATS says who may use a subject, and a handle reads whatever its term names. So besides the subject that may
// name anything, each shard and each view has one that may name that alone. Every term may name handles:
// an id cannot be guessed, and whoever has it may read that handle already.

// authority is what a term may name, besides handles.
type authority struct {
	everything  bool
	shard, view string
}

func (a authority) check(s transport.Subjects, t *term) error {
	if a.everything {
		return nil
	}
	refuse := func(kind, name, subject string) error {
		return transport.Errorf(transport.CodeMalformed,
			"this subject cannot name the %s %s: make a handle of it on %s, and name that handle here", kind, name, subject)
	}
	for _, shard := range t.shards() {
		if shard != a.shard {
			return refuse("shard", shard, s.Shard(shard, transport.VerbHandle))
		}
	}
	for _, name := range t.names.list {
		if name != a.view && !transport.IsHandle(name) {
			return refuse("view", name, s.View(name, transport.VerbHandle))
		}
	}
	return nil
}

// nameIn is the token of a subject that its route has as a wildcard.
func nameIn(subject, pattern string) string {
	name, _, _ := strings.Cut(subject[strings.IndexByte(pattern, '*'):], ".")
	return name
}

func (c *Coordinator) serveHandleMaking() {
	making := func(route rpc.Route, authorityOf func(subject string) authority) {
		serve(c, route, func(ctx context.Context, subject string, req *transport.HandleCreateRequest) (transport.HandleCreateReply, error) {
			return c.createHandle(ctx, req, authorityOf(subject))
		})
	}
	onShard, onView := c.Subjects.Shard("*", transport.VerbHandle), c.Subjects.View("*", transport.VerbHandle)
	making(c.handleRoute(transport.VerbCreate), func(string) authority { return authority{everything: true} })
	making(c.handleRoute(transport.VerbDerive), func(string) authority { return authority{} })
	making(rpc.Route{Subject: onShard, Name: "shard.handle"}, func(subject string) authority { return authority{shard: nameIn(subject, onShard)} })
	making(rpc.Route{Subject: onView, Name: "view.handle"}, func(subject string) authority { return authority{view: nameIn(subject, onView)} })
}
