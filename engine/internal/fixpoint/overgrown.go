package fixpoint

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// overgrowth finds the clauses whose triggers would together do more than one whole run: those with several
// goals whose tables are mostly new, as after a load. A whole run can also begin at the smallest table.
type overgrowth struct {
	shares  map[*program.Clause]float64
	clauses []*program.Clause
}

// share is the part of a table that some new rows are, or 0 if that is too little to weigh.
func (p *pass) share(relation intern.Relation, rows *table.Rows) float64 {
	const leastRows, leastShare = 16, 8
	if n := rows.Len(); n >= leastRows && leastShare*n >= p.draft.Get(relation).Len() {
		return min(float64(n)/float64(p.draft.Get(relation).Len()), 1)
	}
	return 0
}

func (o *overgrowth) add(clause *program.Clause, share float64) {
	if share == 0 || len(clause.Body.Goals) < 2 || o.has(clause) {
		return
	}
	if o.shares == nil {
		o.shares = map[*program.Clause]float64{}
	}
	o.shares[clause] += share
	if o.has(clause) {
		o.clauses = append(o.clauses, clause)
	}
}

func (o *overgrowth) has(clause *program.Clause) bool { return o.shares[clause] > 1 }

func (p *pass) fireOvergrown(o *overgrowth) {
	for _, clause := range o.clauses {
		if viable(clause, nil, p.draft.Set, p.bound()) {
			p.runAll(clause)
		}
	}
}
