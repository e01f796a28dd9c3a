package composite

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	// maxInquiries bounds how many missing goals are followed to find why something is not believed.
	maxInquiries = 64
	maxNearest   = 8
)

// Why explains a sentence across the whole composition: proofs run through every leaf that they
// rest on, and each step says where it lives. With a nil leaf it reads the boundary; with one of
// [State.Leaves] it reads that leaf's private facts too. It adds up to supports other proofs.
func (s *State) Why(ctx context.Context, in Leaf, asked sentence.Expr, supports int) (engine.Explanation, error) {
	e, err := s.Judge(Terms{}).Why(ctx, in, asked, supports)
	if err == nil && len(e.Doubts) > 0 {
		return engine.Explanation{}, engine.NewDoubtError(e.Doubts)
	}
	return e, err
}

// Why is [State.Why], but where that refuses an answer as doubtful, this gives it and lists the doubts.
func (j *Judgement) Why(ctx context.Context, in Leaf, asked sentence.Expr, supports int) (engine.Explanation, error) {
	if j.state.horn.failed {
		return engine.Explanation{Sentence: asked, Reason: engine.NotDerivable, Cause: &engine.Cause{
			Message: "a clause of a prepared leaf concludes false, so the composition has no facts to read",
		}}, nil
	}
	var first Leaf
	var err error
	if in == nil {
		first, err = j.mirror(ctx)
	} else {
		first, err = j.Leaf(ctx, in)
	}
	if err != nil {
		return engine.Explanation{}, err
	}
	said, err := explainIn(ctx, first, []sentence.Expr{asked}, supports)
	if err != nil {
		return engine.Explanation{}, err
	}
	q := inquiry{state: j.state, supports: supports, asked: map[question]bool{}}
	e, err := q.pursue(ctx, in, asked, said[0])
	if err != nil {
		return engine.Explanation{}, err
	}
	e.Doubts = said[0].Doubts
	err = j.state.tracer().complete(ctx, e.Proofs()...)
	return e, err
}

// inquiry finds the leaf that knows most about a sentence. A name that one leaf defeats or
// excepts is never offered, so to the others it is merely absent.
type inquiry struct {
	state    *State
	supports int
	asked    map[question]bool
}

type question struct{ leaf, text string }

// account is what one leaf says.
type account struct {
	engine.Explanation
	leaf Leaf
}

// Reasons, the most telling first.
var telling = []engine.Reason{engine.Defeated, engine.Withdrawn, engine.Excepted, engine.Superseded, engine.Inert, engine.Void, engine.NotDerivable}

func (q *inquiry) explain(ctx context.Context, in Leaf, asked sentence.Expr) (engine.Explanation, error) {
	said, err := explainIn(ctx, in, []sentence.Expr{asked}, q.supports)
	if err != nil {
		return engine.Explanation{}, err
	}
	return q.pursue(ctx, in, asked, said[0])
}

// pursue goes on from what a leaf or, with nil, the boundary says of a sentence.
func (q *inquiry) pursue(ctx context.Context, in Leaf, asked sentence.Expr, own engine.Explanation) (engine.Explanation, error) {
	s := q.state
	n, offBoundary := s.boundary.canonical(asked)
	shared := offBoundary == nil || s.boundary.isPattern(asked)
	switch {
	case own.Believed && in == nil && offBoundary == nil:
		return q.vouched(ctx, own, n)
	case own.Believed:
		return own, nil
	case !shared && in == nil:
		private := slices.ContainsFunc(engine.PredicatesOf(asked), func(name string) bool { return !slices.Contains(s.boundary.Predicates(), name) })
		if own.Reason == engine.NotDerivable && (private || !engine.IsPattern(asked)) {
			own.Cause = &engine.Cause{Message: fmt.Sprintf("%s is not on the boundary: name a shard to read its private facts", asked)}
		}
		return own, nil
	}
	accounts := []account{{own, in}}
	if shared {
		others, err := q.askAll(ctx, slices.DeleteFunc(s.Leaves(), func(l Leaf) bool { return in != nil && l.Key() == in.Key() }), asked, 0)
		if err != nil {
			return engine.Explanation{}, err
		}
		accounts = append(accounts, slices.DeleteFunc(others, func(a account) bool { return a.Believed })...)
	}
	return q.weigh(ctx, accounts)
}

// isPattern reports whether e is one literal of a boundary predicate, perhaps with variables.
func (b *Boundary) isPattern(e sentence.Expr) bool {
	if e.Head() == "not" && len(e.Items()) == 2 {
		e = e.Items()[1]
	}
	_, shared := b.topicOfPredicate(e.Head())
	return shared
}

// vouched makes the proof of a true name its offerer's, and adds the other leaves' proofs as supports.
func (q *inquiry) vouched(ctx context.Context, e engine.Explanation, n name) (engine.Explanation, error) {
	s := q.state
	from := s.offererOf(n.text)
	if from == nobody || s.net != nil && e.Strength != s.entryOf([]byte(n.text)).label.Class() {
		return e, nil
	}
	e.Proof, e.Supports = []engine.Step{{Sentence: n.literal, Strength: e.Strength, By: engine.ByImport}}, nil
	if q.supports == 0 {
		return e, nil
	}
	accounts, err := q.askAll(ctx, s.Leaves(), n.literal, q.supports)
	for _, a := range accounts {
		if from < 0 || a.leaf.Key() != s.net.leaves[from].leaf.Key() {
			e.Supports = append(e.Supports, a.Proof)
		}
		e.Supports = append(e.Supports, a.Supports...)
	}
	e.Supports = slices.DeleteFunc(e.Supports, func(proof []engine.Step) bool { return len(proof) == 0 || proof[0].By == engine.ByImport })
	e.Supports = e.Supports[:min(len(e.Supports), q.supports)]
	return e, err
}

func (q *inquiry) askAll(ctx context.Context, leaves []Leaf, asked sentence.Expr, supports int) ([]account, error) {
	accounts := make([]account, len(leaves))
	calls, ctx := errgroup.WithContext(ctx)
	for i, leaf := range leaves {
		calls.Go(func() error {
			said, err := explainIn(ctx, leaf, []sentence.Expr{asked}, supports)
			if err == nil {
				accounts[i] = account{said[0], leaf}
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, err
	}
	return accounts, nil
}

// weigh picks the most telling of the accounts of a sentence that is not believed.
func (q *inquiry) weigh(ctx context.Context, accounts []account) (engine.Explanation, error) {
	best := slices.MinFunc(accounts, func(a, b account) int { return slices.Index(telling, a.Reason) - slices.Index(telling, b.Reason) })
	if best.Reason != engine.NotDerivable {
		if best.leaf != nil && best.Cause != nil {
			best.Cause.Message += " (in " + best.leaf.Place() + ")"
		}
		return best.Explanation, nil
	}
	var nearest []engine.NearMiss
	for _, a := range accounts {
		if a.leaf == nil || a.Cause == nil || len(a.Cause.Nearest) == 0 {
			continue
		}
		if cause, err := q.fellElsewhere(ctx, a); err != nil || cause != nil {
			return engine.Explanation{Sentence: a.Sentence, Reason: engine.Withdrawn, Cause: cause}, err
		}
		if nearest = append(nearest, a.Cause.Nearest...); len(nearest) == len(a.Cause.Nearest) {
			best = a
		}
	}
	if len(nearest) > 0 {
		slices.SortStableFunc(nearest, func(a, b engine.NearMiss) int { return len(b.Matched) - len(a.Matched) })
		best.Cause.Nearest = nearest[:min(len(nearest), maxNearest)]
	}
	return best.Explanation, nil
}

// fellElsewhere looks among the goals that a leaf missed for one that fell in another leaf, and
// that the sentence rests on: were the leaf offered it, the sentence would have a support.
func (q *inquiry) fellElsewhere(ctx context.Context, a account) (*engine.Cause, error) {
	for _, miss := range a.Cause.Nearest {
		key := question{a.leaf.Key(), miss.Failed.String()}
		if !isGroundLiteral(miss.Failed) || q.asked[key] || len(q.asked) >= maxInquiries {
			continue
		}
		q.asked[key] = true
		goal, err := q.explain(ctx, a.leaf, miss.Failed)
		if err != nil {
			return nil, err
		}
		if goal.Reason != engine.Defeated && goal.Reason != engine.Withdrawn || goal.Cause == nil {
			continue
		}
		chain := goal.Cause.RestsOn
		if len(chain) == 0 || !chain[0].Equal(goal.Sentence) {
			chain = slices.Insert(slices.Clone(chain), 0, goal.Sentence)
		}
		rests, err := q.restsOn(ctx, a, chain)
		if err != nil {
			return nil, err
		}
		if rests {
			return &engine.Cause{
				Message: fmt.Sprintf("%s rests on %s, which is defeated", a.Sentence, chain[len(chain)-1]),
				Nogood:  goal.Cause.Nogood,
				RestsOn: slices.Insert(slices.Clone(chain), 0, a.Sentence),
			}, nil
		}
	}
	return nil, nil //nolint:nilnil // No cause is an answer.
}

// restsOn offers the leaf the first boundary name of a fallen chain, and asks again.
func (q *inquiry) restsOn(ctx context.Context, a account, chain []sentence.Expr) (bool, error) {
	for _, link := range chain {
		n, offBoundary := q.state.boundary.canonical(link)
		if offBoundary != nil {
			continue
		}
		supposed, err := a.leaf.Extend(ctx, []engine.Name{{Literal: n.literal, Label: engine.Pinned}})
		if err != nil {
			return false, err
		}
		said, err := supposed.Leaf.Why(ctx, []sentence.Expr{a.Sentence}, 0)
		return err == nil && said[0].Reason != engine.NotDerivable, err
	}
	return false, nil
}
