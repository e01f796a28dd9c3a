package join

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// mostUnpaid is how many steps a runner takes before it tells its meter. It starts with fewer, since runners can be many.
const mostUnpaid = 1024

func (r *Runner) pay() {
	steps := r.Steps - r.paid
	r.paid, r.due = r.Steps, r.Steps+min(2*r.Steps+16, mostUnpaid)
	r.Meter.Spend(r.Task, r.Account, steps+1)
}

// Metered makes the runner spend from m, as the goals of its clause, and returns it. Its steps earn nothing
// unless the caller books results to its Account.
func (r *Runner) Metered(m *meter.Meter) *Runner {
	r.Meter, r.Task, r.Account = m, goalsTask{r.clause}, &meter.Account{}
	return r
}

type goalsTask struct{ clause *Clause }

func (t goalsTask) Rule() uint32 { return 0 }

func (t goalsTask) Blame() meter.Blame {
	return meter.Blame{Subject: "matching " + spell(t.clause.Body.Goals), Slip: t.clause.Slip()}
}

// built returns the index that a choice reads from a relation, if it is there.
func (r *Runner) built(relation intern.Relation, c *choice) *tree.Tree {
	return r.Facts.Get(relation).Built(c.columns, r.sliceOf(c))
}

func (r *Runner) sliceOf(c *choice) table.Slices {
	if len(c.key) == 0 {
		return table.AllSlices
	}
	return table.SliceOf(r.Values[c.key[0]])
}

// lastIndex saves a goal from looking for the same index on each run.
type lastIndex struct {
	choice  *choice
	table   *table.Table
	changes uint64
	index   *tree.Tree
}

// index builds it if need be, and books its memory first. A runner's first few lookups in a large table build one slice each.
func (r *Runner) index(relation intern.Relation, c *choice) *tree.Tree {
	rows, last := r.Facts.Get(relation), &r.frames[c.goal.frame].last
	if last.choice == c && last.table == rows && last.changes == rows.Changes() {
		return last.index
	}
	if whole := rows.Built(c.columns, table.AllSlices); whole != nil {
		*last = lastIndex{c, rows, rows.Changes(), whole}
		return whole
	}
	if built := r.built(relation, c); built != nil {
		return built
	}
	if r.Builder != nil {
		r.Builder.Lock()
		defer r.Builder.Unlock()
		if built := r.built(relation, c); built != nil {
			return built
		}
	}
	const worthSlicing, fewSlices = 1 << 13, 4
	read, size := table.AllSlices, table.Footprint(rows.Len(), rows.Width())
	if rows.Len() >= worthSlicing && r.sliced < fewSlices && r.Steps < rows.Len()/16 && !r.bulk {
		read, size = r.sliceOf(c), size/64
		r.sliced++
	}
	r.Meter.Spend(r.Task, nil, rows.Len())
	r.Meter.Need(2 * size)
	r.Meter.Hold(size)
	return rows.PartOfIndex(c.columns, read)
}

// Slip names the mistake that most often makes a clause dear, if it has it: literals that no variable joins.
func (c *Clause) Slip() string {
	slip := c.slipIn(&c.Body)
	c.Body.Walk(func(goal *Goal, _ bool) {
		for _, within := range goal.Within {
			if slip == "" {
				slip = c.slipIn(within)
			}
		}
	})
	return slip
}

func (c *Clause) slipIn(body *Body) string {
	literals := slices.DeleteFunc(slices.Clone(body.Goals), func(g *Goal) bool {
		return g.Kind != Match || g.Form == nil || !slices.ContainsFunc(g.Args, c.isVariable)
	})
	parts := Connected(literals, c.isVariable)
	if len(parts) < 2 {
		return ""
	}
	return fmt.Sprintf("%s and %s share no variable, so every match of one is tried with every match of the other: look for a mistyped variable, or join them by a shared one",
		spell(parts[0]), spell(parts[1]))
}

func (c *Clause) isVariable(slot Slot) bool { return c.Constants[slot] == 0 }

// Connected divides goals into the parts that mention no linking slot in common.
func Connected(goals []*Goal, linking func(Slot) bool) [][]*Goal {
	var parts [][]*Goal
	for rest := slices.Clone(goals); len(rest) > 0; {
		part, linked := []*Goal{rest[0]}, map[Slot]bool{}
		rest = rest[1:]
		for i := 0; i < len(part); i++ {
			part[i].Mentions(func(slot Slot) { linked[slot] = linking(slot) })
			rest = slices.DeleteFunc(rest, func(g *Goal) bool {
				joins := false
				g.Mentions(func(slot Slot) { joins = joins || linked[slot] })
				if joins {
					part = append(part, g)
				}
				return joins
			})
		}
		parts = append(parts, part)
	}
	return parts
}

// Mentions visits every slot that the goal reads or binds.
func (g *Goal) Mentions(visit func(Slot)) {
	g.reads(visit)
	if g.Kind != Match {
		for _, slot := range g.Binds() {
			visit(slot)
		}
	}
}

func spell(goals []*Goal) string {
	var written []string
	for _, goal := range goals {
		if goal.Form != nil {
			written = append(written, goal.Form.Written.String())
		}
	}
	if len(written) == 0 {
		return "the goals"
	}
	return Abridge(strings.Join(written, " "))
}

// Abridge cuts a sentence down to what a message can quote.
func Abridge(text string) string {
	const most = 500
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Product counts the rows of the head where the body falls into several parts that share no variable,
// at the cost of the parts and not of their product. For any other body it returns 0.
func (r *Runner) Product() float64 {
	c := r.clause
	parts := Connected(c.Body.Goals, c.isVariable)
	slots := make([][]Slot, len(parts))
	giving := 0
	for i, part := range parts {
		if slots[i] = boundByAny(c.HeadArgs, part); len(slots[i]) > 0 {
			giving++
		}
	}
	if giving < 2 {
		return 0
	}
	product, emit := 1.0, r.Emit
	defer func() { r.Emit = emit }()
	var scratch table.Scratch
	for i, part := range parts {
		rows := table.Rows{Width: len(slots[i])}
		var compactor table.Compactor
		r.Emit = func(table.Label) bool {
			rows.Gather(r.Values, slots[i], 0)
			compactor.Keep(&rows, &scratch, r.Meter)
			return rows.Width > 0
		}
		entry := c.Entry(nil, part)
		entry.wanted = slots[i]
		r.Run(entry, nil, table.Monotonic)
		compactor.Finish(&rows, &scratch, r.Meter)
		product *= float64(rows.Len())
	}
	return product
}

func boundByAny(slots []Slot, goals []*Goal) []Slot {
	return slices.DeleteFunc(slices.Clone(slots), func(slot Slot) bool {
		return !slices.ContainsFunc(goals, func(g *Goal) bool { return slices.Contains(g.Binds(), slot) })
	})
}
