package join

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// In a cyclic body, such as that of a triangle, two goals come to lack only the same variable. Their postings
// are both in its order, so they are walked side by side, in place of a probe of one for each row of the other.

// farRows is how many rows are quicker to search than to walk.
const farRows = 32

// meeting is the second of two such goals.
type meeting struct {
	other *choice
	// both stands for the two of them, and so leads to what follows.
	both *choice
}

func (c *choice) lacksOne() bool { return len(c.rest) == 1 && len(c.goal.Sources) == 1 }

func (p *planner) planMeetings(s *step) {
	for _, c := range s.choices {
		i := slices.IndexFunc(s.choices, func(other *choice) bool {
			return other != c && c.lacksOne() && other.lacksOne() && other.rest[0] == c.rest[0]
		})
		if i < 0 || p.trace != nil {
			continue
		}
		other := s.choices[i]
		remaining := slices.DeleteFunc(slices.Clone(c.remaining), func(g *Goal) bool { return g == other.goal })
		c.meeting = &meeting{other, &choice{planner: p, how: c.how, ran: []*Goal{c.goal, other.goal}, remaining: remaining, bound: c.bound}}
	}
}

// intersect is match for a choice that has a meeting, where the frames of both goals hold their first runs.
func (r *Runner) intersect(c *choice, label table.Label) bool {
	other, next := c.meeting.other, c.meeting.both.then()
	lead, follow := &r.frames[c.goal.frame], &r.frames[other.goal.frame]
	lead.source, follow.source = 0, 0
	label = max(label, c.goal.Sources[0].Cap, other.goal.Sources[0].Cap)
	if !r.admits(label) {
		return true
	}
	at, theirAt := len(c.key), len(other.key) // of the variable in a row, before its label
	stride, theirStride, theirs := at+2, theirAt+2, follow.first
	for run := lead.first; len(run) > 0; run = lead.cursor.More(lead.key) {
		for ; len(run) > 0; run = run[stride:] {
			r.Steps++
			term := run[at]
			if theirs[len(theirs)-2] < term {
				r.key = append(append(r.key[:0], follow.key...), term)
				theirs = follow.cursor.Skip(follow.key, r.key)
				if len(theirs) == 0 {
					return r.Steps <= r.Budget
				}
			}
			if far := farRows * theirStride; far < len(theirs) && theirs[far+theirAt] < term {
				r.key = append(append(r.key[:0], follow.key...), term)
				theirs = tree.From(theirs, theirStride, r.key)
			}
			for theirs[theirAt] < term {
				theirs = theirs[theirStride:]
			}
			found := max(run[at+1], theirs[theirAt+1])
			if theirs[theirAt] != term || !r.admits(found) {
				continue
			}
			r.Values[c.rest[0].slot] = term
			if !r.run(next, max(label, found)) {
				return false
			}
		}
	}
	return r.Steps <= r.Budget
}
