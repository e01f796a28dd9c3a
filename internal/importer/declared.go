package importer

import (
	"context"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Declaration reads a set/table.
func Declaration(s sentence.Expr) (predicate string, columns []Column, ok bool) {
	table, ok := engine.TableOf(s)
	for _, c := range table.Columns {
		columns = append(columns, Column{Name: c.Name, Type: c.Type, OneOf: c.OneOf})
	}
	return table.Predicate, columns, ok
}

// Describer makes a Loader's Describe, which asks a shard for its declarations and the headers that it remembers.
// It asks on the subject that w and bulk would be sent to, so whoever may make the write may ask.
func Describer(ctx context.Context, shard client.Shard, w client.Write, bulk client.Bulk) func([]string) (map[string]Known, error) {
	return func(predicates []string) (map[string]Known, error) {
		reply, err := shard.Load(ctx, client.Write{Describe: predicates, Context: w.Context, Source: w.Source},
			client.Bulk{Preview: bulk.Preview, FactsOnly: bulk.FactsOnly, OwnSource: bulk.OwnSource})
		known := map[string]Known{}
		for predicate, table := range reply.Tables {
			_, declared, _ := Declaration(table.Declaration)
			known[predicate] = Known{Declared: declared, Headers: table.Headers}
		}
		return known, err
	}
}
