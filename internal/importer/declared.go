package importer

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Declaration reads a set/table.
func Declaration(s sentence.Expr) (predicate string, columns []Column, ok bool) {
	table, ok := engine.TableOf(s)
	for _, c := range table.Columns {
		columns = append(columns, Column{Name: c.Name, Type: string(c.Type), OneOf: c.OneOf})
	}
	return table.Predicate, columns, ok
}
