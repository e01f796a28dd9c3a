package leafhost

import (
	"context"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// History is what a Host needs of its shard's past.
type History interface {
	// Locate finds a moment, or refuses it as not-found.
	Locate(ctx context.Context, when transport.When) (Located, error)
	Commits(ctx context.Context, stretch Stretch) ([]Commit, error)
	// Travel returns the value at another revision that is kept, at the cost of the difference.
	Travel(ctx context.Context, from Traveller, to uint64) (Traveller, error)
}

// Traveller is a value at a revision. Once Forked, it keeps its terms out of the live dictionary.
type Traveller struct {
	Value    *engine.Value
	Revision uint64
	Forked   bool
}

// Located is a moment of one shard.
type Located struct {
	Revision uint64 `json:"revision"`
	// Lapsed says that it was superseded too long ago for a reader who has no right to the past.
	Lapsed bool                    `json:"lapsed,omitempty"`
	Kept   transport.HistoryStatus `json:"kept"`
}

// Stretch asks for the first Limit commits on the way from one revision to another, which may be the earlier.
type Stretch struct {
	From  uint64 `json:"from"`
	To    uint64 `json:"to"`
	Limit int    `json:"limit"`
	// Cone, unless it is nil, has the predicates of your own that matter.
	Cone []string `json:"cone,omitzero"`
}

// Commit is one write, and the revision that it was made on.
type Commit struct {
	transport.WriteInfo
	Before uint64 `json:"before"`
	// Bears says that it touches the cone, and Structural that it touches a rule or a built-in predicate.
	Bears      bool `json:"bears,omitempty"`
	Structural bool `json:"structural,omitempty"`
}

// Locate finds a moment of a shard.
func (c *Client) Locate(ctx context.Context, shard string, when transport.When) (Located, error) {
	return call[Located](ctx, c, shard, opLocate, when)
}

// Commits lists a shard's writes in the order in which they are met.
func (c *Client) Commits(ctx context.Context, shard string, stretch Stretch) ([]Commit, error) {
	return call[[]Commit](ctx, c, shard, opCommits, stretch)
}

// Travel moves leaves of one shard, all at one revision, to any other that is kept.
func Travel(ctx context.Context, leaves []*Remote, revision uint64) (Moved, error) {
	return move(ctx, leaves, opTravel, moveRequest{To: revision})
}

func (h *Host) travel(ctx context.Context, req moveRequest) (stepsReply, error) {
	states, err := h.statesOf(req.Tokens)
	if err != nil {
		return stepsReply{}, err
	}
	there, err := h.Shard.Travel(ctx, states[0].Traveller, req.To)
	if err != nil {
		return stepsReply{}, err
	}
	return h.move(ctx, states, there)
}

// Cone lists the predicates whose facts could bear on these in the leaf. It is nil if any could.
func (r *Remote) Cone(ctx context.Context, predicates []string) ([]string, error) {
	goals := []sentence.Expr{sentence.Symbol("and")}
	for _, name := range predicates {
		goals = append(goals, sentence.Literal(name))
	}
	return callOn[[]string](ctx, r, opCone, readRequest{Token: r.token, Sentences: []sentence.Expr{sentence.List(goals...)}})
}

func cone(_ context.Context, s *state, req readRequest) ([]string, error) {
	traced, err := s.leaf.Reader().Cone(req.Sentences[0], nil)
	if err != nil || traced.Whole() {
		return nil, nil //nolint:nilerr // A cone only saves work, and too many goals for one query have none.
	}
	return traced.Predicates(), nil
}

// Premises reads a page of what is stated in the contexts that some leaves of one shard see.
func Premises(ctx context.Context, leaves []*Remote, filter engine.Filter, page reads.Page) (reads.Part[transport.PremisesReply], error) {
	req := premisesRequest{Token: leaves[0].token, Filter: filter, Page: page}
	for _, leaf := range leaves {
		req.Contexts = append(req.Contexts, leaf.Context)
	}
	return callOn[reads.Part[transport.PremisesReply]](ctx, leaves[0], opPremises, req)
}

type premisesRequest struct {
	Token    token         `json:"token"`
	Contexts []string      `json:"contexts"`
	Filter   engine.Filter `json:"filter"`
	Page     reads.Page    `json:"page"`
}

func (h *Host) premises(ctx context.Context, req premisesRequest) (part reads.Part[transport.PremisesReply], err error) {
	s, err := h.state(req.Token)
	if err != nil {
		return part, err
	}
	var seen []string
	for _, name := range req.Contexts {
		seen = append(seen, s.Value.Seen(name)...)
	}
	slices.Sort(seen)
	at := reads.Version{Value: s.Value, Describe: func(premises []transport.StatedPremise) error { return h.Shard.Describe(s.Revision, premises) }}
	for _, name := range slices.Compact(seen) {
		if filter := req.Filter; filter.Context == "" || filter.Context == name {
			filter.Context = name
			more, err := at.Premises(ctx, filter, reads.Page{After: req.Page.After, Limit: req.Page.Limit - len(part.Reply.Premises)})
			if err != nil {
				return part, err
			}
			part = reads.JoinPremises(part, more)
		}
	}
	return part, nil
}
