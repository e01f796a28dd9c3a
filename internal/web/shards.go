package web

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/tenet-kb/tenet/internal/catalog"
)

// ShardList names the shards that have ever run in the cluster.
type ShardList struct {
	Shards []string `json:"shards"`
}

// ownRoutes are those that are no single subject.
func (g *Gateway) ownRoutes() []route {
	list := catalog.Subject{Pattern: "shards.list", Summary: "Name the shards. It needs leave to list JetStream's streams.", Reply: reflect.TypeFor[ShardList]()}
	return append(loadRoutes(), route{Subject: list, method: http.MethodGet, handle: listShards}, watchRoute("shard.{shard}"), watchRoute("view.{view}"))
}

func listShards(ctx context.Context, x *exchange) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	ctx, stop := x.caller.within(ctx, "API.STREAM.LIST")
	defer stop()
	shards, err := x.caller.client.Shards(ctx)
	if err != nil {
		return causeOf(ctx, err)
	}
	return x.response.send(ShardList{append([]string{}, shards...)})
}
