package transport

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// VerbDecide is a read of a shard, a view or a handle.
const VerbDecide = "decide"

// DecideRequest asks of each sentence, or query, whether it holds.
type DecideRequest struct {
	Sentences []sentence.Expr `json:"sentences,omitzero"`
	// Params fill the variables of each sentence that has them.
	Params Params `json:"params,omitempty"`
	ReadOptions
}

// SetShorthand takes a bare body as the sentences.
func (d *DecideRequest) SetShorthand(text string) (err error) {
	d.Sentences, err = sentence.ParseAll(text)
	return err
}

// DecideReply has a verdict for each sentence, in their order and all from one revision.
type DecideReply struct {
	Verdicts []engine.Decision `json:"verdicts"`
	Warnings []engine.Warning  `json:"warnings"`
	Revision uint64            `json:"revision"`
}

// ComposedDecideRequest asks a handle or a view.
type ComposedDecideRequest struct {
	DecideRequest
	Scope
}

// ComposedDecideReply is the verdicts of a handle or a view.
type ComposedDecideReply struct {
	DecideReply
	Standing
}

// PastDecideRequest is the body of past.decide.
type PastDecideRequest struct {
	ComposedDecideRequest
	Past
}
