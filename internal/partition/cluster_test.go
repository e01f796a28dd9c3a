package partition_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/coordinator"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/shard"
	"github.com/tenet-kb/tenet/transport"
)

const patience = time.Minute

// cluster is real NATS, shards of one replica and two coordinators, and a client of them.
type cluster struct {
	*client.Client
	t            *testing.T
	url          string
	disks        map[string]vfs.FS
	shards       map[string]*shard.Shard
	coordinators []*coordinator.Coordinator
	fleet        client.View
}

func newCluster(t *testing.T, shards ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, url: natstest.Start(t), disks: map[string]vfs.FS{}, shards: map[string]*shard.Shard{}}
	c.Client = c.connect(client.Options{})
	c.fleet = c.View("fleet")
	c.start(shards...)
	for range 2 {
		started, err := coordinator.Start(t.Context(), coordinator.Config{Conn: natstest.Connect(t, c.url)})
		c.ok(err)
		t.Cleanup(started.Close)
		c.coordinators = append(c.coordinators, started)
	}
	return c
}

func (c *cluster) connect(options client.Options) *client.Client {
	connected, err := client.New(natstest.Connect(c.t, c.url), options)
	c.ok(err)
	return connected
}

func (c *cluster) start(names ...string) {
	c.t.Helper()
	for _, name := range names {
		if c.disks[name] == nil {
			c.disks[name] = vfs.NewMem()
		}
		s, err := shard.Start(context.Background(), shard.Config{Name: name, Dir: "store", FS: c.disks[name], Conn: natstest.Connect(c.t, c.url), NoStreams: true})
		c.ok(err)
		c.t.Cleanup(func() { _ = s.Close() })
		c.shards[name] = s
	}
	for _, name := range names {
		c.ok(c.shards[name].WaitReady(c.t.Context()))
	}
}

func (c *cluster) stop(name string) { c.ok(c.shards[name].Close()) }

func (c *cluster) ok(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) refused(err error, code transport.Code, mention string) {
	c.t.Helper()
	if !transport.HasCode(err, code) || !strings.Contains(err.Error(), mention) {
		c.t.Errorf("got %v, want %s mentioning %q", err, code, mention)
	}
}

func leaves(members ...string) (all []transport.ViewLeaf) {
	for _, member := range members {
		all = append(all, transport.ViewLeaf{Shard: member})
	}
	return all
}

func (c *cluster) create(keys placement.Keys, members ...string) {
	c.t.Helper()
	_, err := c.fleet.Define(c.t.Context(), transport.ViewCreateRequest{Common: "policy", Keys: keys, Shards: leaves(members...)})
	c.ok(err)
}

func (c *cluster) moveTo(members ...string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	_, err := c.fleet.Update(ctx, transport.ViewUpdateRequest{Shards: leaves(members...)})
	c.ok(err)
	c.ok(c.fleet.AwaitMove(ctx, nil))
}

func (c *cluster) state(text string) transport.ViewWriteReply {
	c.t.Helper()
	reply, err := c.fleet.Write(c.t.Context(), client.Write{Text: text})
	c.ok(err)
	return reply
}

func parse(text string) sentence.Expr {
	e, err := sentence.Parse(text)
	if err != nil {
		panic(err)
	}
	return e
}

func (c *cluster) try(r client.Reader, query string) (answers []string, err error) {
	for a, err := range r.Query(c.t.Context(), parse(query)) {
		if err != nil {
			return nil, err
		}
		answers = append(answers, a.Sentence.String())
	}
	return answers, nil
}

func (c *cluster) answers(r client.Reader, query string, want ...string) {
	c.t.Helper()
	if got, err := c.try(r, query); err != nil || !slices.Equal(got, want) {
		c.t.Errorf("%s: got %v, %v, want %v", query, got, err, want)
	}
}

func (c *cluster) count(r client.Reader, query string) int {
	c.t.Helper()
	page, err := r.Count(c.t.Context(), parse(query))
	c.ok(err)
	return page.Total
}

// keysOf gives some keys that a member owns.
func (c *cluster) keysOf(member string, n int) (keys []string) {
	c.t.Helper()
	explained, err := c.fleet.Explain(c.t.Context())
	c.ok(err)
	for i := 0; len(keys) < n; i++ {
		if key := fmt.Sprint("h", i); explained.Layout.Slots.Of(placement.Slot(sentence.Symbol(key))) == member {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c *cluster) eventually(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}
