package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// maxSuspects is how many changed rows are worth asking about one by one.
const maxSuspects = 2000

// AnswerChanges is how the answers to a query differ from those of since, in content order, at the cost of that
// difference. An answer whose class changed is in both lists. It is quick or it is nothing: if ok is false,
// ask both readers, and use Answers.Changes.
func (r *Reader) AnswerChanges(since *Reader, query sentence.Expr) (added, removed []Answer, ok bool, err error) {
	suspects, err := metered(r, func(r *Reader) ([]Answer, error) { return r.suspects(since, query) })
	if suspects == nil || err != nil {
		return nil, nil, false, err
	}
	for _, suspect := range suspects {
		before, err := since.Query(suspect.Sentence)
		if err != nil {
			return nil, nil, false, err
		}
		after, err := r.Query(suspect.Sentence)
		if err != nil {
			return nil, nil, false, err
		}
		came, went := after.Changes(before)
		if len(came) > 0 {
			added = append(added, Answer{Sentence: suspect.Sentence, Bindings: suspect.Bindings, Strength: after.At(0).Strength})
		}
		if len(went) > 0 {
			removed = append(removed, Answer{Sentence: suspect.Sentence, Bindings: suspect.Bindings, Strength: before.At(0).Strength})
		}
	}
	return added, removed, true, nil
}

func (r *Reader) mayContest() bool { return r.HasReports() || r.stance.beside != nil }

// suspects lists the answers that could have changed. It returns nil unless the query is one
// literal, which both readers match against the same few tables, and nothing is contested.
func (r *Reader) suspects(since *Reader, query sentence.Expr) ([]Answer, error) {
	if r.model.Dict != since.model.Dict || r.Merged() || since.Merged() || r.mayContest() || since.mayContest() {
		return nil, nil
	}
	now, err := r.compile(query)
	if err != nil || now.Body.Kind != form.Match {
		return nil, err
	}
	was, err := metered(since, func(since *Reader) (*question, error) { return since.ask(query) })
	if err = cmp.Or(err, now.prepare(nil)); err != nil || len(now.backward.Clauses)+len(was.backward.Clauses) > 0 {
		return nil, err
	}
	clause := now.clauses[0]
	goal := clause.Body.Goals[0]
	if !slices.Equal(goal.Sources, was.clauses[0].Body.Goals[0].Sources) {
		return nil, nil
	}
	found := map[string]Answer{}
	note := func(tuple []intern.Term, before, after table.Label) {
		if len(found) > maxSuspects || table.Standing(before) == table.Standing(after) {
			return
		}
		bindings := map[string]sentence.Expr{}
		for i, arg := range now.Body.Literal.Args {
			if constant := clause.Constants[goal.Args[i]]; constant != 0 && constant != tuple[i] {
				return
			}
			if arg.Kind() == sentence.KindVariable && slices.Contains(now.Variables, arg.Text()) {
				bindings[arg.Text()] = now.terms.Expr(tuple[i])
			}
		}
		filled := form.Fill(query, bindings)
		found[filled.String()] = Answer{Sentence: filled, Bindings: bindings}
	}
	for _, source := range goal.Sources {
		table.Diff(was.tables.Get(source.Relation), now.tables.Get(source.Relation), note)
	}
	if len(found) > maxSuspects {
		return nil, nil
	}
	return orEmpty(slices.SortedFunc(maps.Values(found), func(a, b Answer) int { return sentence.Compare(a.Sentence, b.Sentence) })), nil
}

// Changes lists the places of the answers that a has and since lacks, and of those that since has and a lacks.
// Both must be of one query, in content order. One that changed its class, or whether it is contested, is in both lists.
func (a *Answers) Changes(since *Answers) (added, removed []int) {
	i, j := 0, 0
	respelled := !a.query.Equal(since.query) // by a merge
	for i < a.Len() && j < since.Len() {
		order, alike := a.compareWith(i, since, j)
		same := order == 0 && alike && !respelled
		if order <= 0 {
			if !same {
				added = append(added, i)
			}
			i++
		}
		if order >= 0 {
			if !same {
				removed = append(removed, j)
			}
			j++
		}
	}
	for ; i < a.Len(); i++ {
		added = append(added, i)
	}
	for ; j < since.Len(); j++ {
		removed = append(removed, j)
	}
	return added, removed
}

// compareWith orders answer i and another's answer j by their values. If those are equal, alike says that all else is.
func (a *Answers) compareWith(i int, other *Answers, j int) (order int, alike bool) {
	mine, myLabel := a.rows.At(i)
	theirs, theirLabel := other.rows.At(j)
	for k := range mine {
		if order := sentence.Compare(a.terms.Expr(a.sorted[mine[k]]), other.terms.Expr(other.sorted[theirs[k]])); order != 0 {
			return order, false
		}
	}
	return 0, classOf(myLabel) == classOf(theirLabel) && (a.contested == nil && other.contested == nil || a.At(i).Contested == other.At(j).Contested)
}
