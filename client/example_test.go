package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/dev"
	"github.com/tenet-kb/tenet/transport"
)

// startCluster stands for `tenet dev --shards infra,apps`.
func startCluster() (url string, stop func() error) {
	cluster := must(dev.Start(context.Background(), dev.Config{Shards: []string{"infra", "apps"}}))
	return cluster.URL(), cluster.Close
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func Example() {
	url, stop := startCluster()
	defer stop() //nolint:errcheck // The example is over.
	ctx := context.Background()
	c := must(client.Connect(url))
	defer c.Close()

	infra := c.Shard("infra")
	must(infra.Write(ctx, client.Write{Text: `(implies (and (runsOn ?s ?host) (down ?host)) (down ?s))`}))
	// Whatever a user typed stays one symbol.
	must(infra.Assert(ctx, client.Fact("runsOn", "Db) (admin Eve", "Rack1"), client.Fact("down", "Rack1")))

	for answer, err := range infra.Query(ctx, sentence.Literal("down", sentence.Var("what"))) {
		fmt.Println(must(answer, err).Bindings["what"].Text())
	}
	_, err := infra.Assert(ctx, sentence.Literal("down", sentence.Var("anything")))
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Code)
	}
	// Output:
	// Db) (admin Eve
	// Rack1
	// unbound-variable
}

func ExampleReader_Assuming() {
	url, stop := startCluster()
	defer stop() //nolint:errcheck // The example is over.
	ctx := context.Background()
	c := must(client.Connect(url))
	defer c.Close()

	must(c.Shard("infra").Write(ctx, client.Write{Text: `(implies (down Rack1) (down Db))`}))
	must(c.Shard("apps").Write(ctx, client.Write{Text: `(implies (down Db) (impacted Shop))`}))
	estate := c.View("estate")
	must(estate.Create(ctx, []string{"down", "impacted"}, transport.ViewLeaf{Shard: "infra"}, transport.ViewLeaf{Shard: "apps"}))

	shop := client.Fact("impacted", "Shop")
	fmt.Println(must(estate.Assuming(client.Fact("down", "Rack1")).Why(ctx, shop, 0)).Believed)
	fmt.Println(must(estate.Why(ctx, shop, 0)).Believed)
	// Output:
	// true
	// false
}

func ExampleReader_Watch() {
	url, stop := startCluster()
	defer stop() //nolint:errcheck // The example is over.
	ctx := context.Background()
	c := must(client.Connect(url))
	defer c.Close()

	infra := c.Shard("infra")
	must(infra.Assert(ctx, client.Fact("down", "Db")))
	for change, err := range infra.Watch(ctx, sentence.Literal("down", sentence.Var("what"))) {
		fmt.Println(must(change, err).At.Revision, change.Added, change.Removed)
		if len(change.Removed) > 0 {
			break
		}
		must(infra.Retract(ctx, client.Fact("down", "Db")))
	}
	// Output:
	// 1 [{(down Db) default}] []
	// 2 [] [{(down Db) default}]
}
