package engine

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
)

// Fork returns an equal value for work that will be dropped, such as a preview, or a leaf that will never advance.
// The terms that it and its successors meet go when they do, and it displaces none of v's models. It shares v's memory
// and limits. Compare its successors with the fork itself: comparing them with v costs the whole value.
func (v *Value) Fork() *Value {
	// The models are taken first, so that the dictionary has all their terms.
	models := map[intern.Term]*model.Model{}
	for _, context := range v.latest.Keys() {
		models[context], _ = v.latest.Peek(context)
	}
	v.mu.Lock()
	for _, s := range v.readers {
		if m := s.start.Load(); m != nil {
			models[s.context] = m
		}
	}
	v.mu.Unlock()

	dict := v.dict.Fork()
	fork := emptyValue(dict, v.options)
	fork.store = v.store.In(dict)
	fork.largest.Store(v.largest.Load())
	for context, m := range models {
		if m != nil {
			fork.latest.Add(context, m.In(dict))
		}
	}
	for _, context := range v.dear.Keys() {
		if d := v.dearness(context); d != nil {
			inherited := *d
			inherited.since, inherited.continued = fork.serial, fork.continued
			fork.dear.Add(context, &inherited)
		}
	}
	return fork.boundBy(v.binding)
}
