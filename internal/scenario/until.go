package scenario

import (
	"context"
	"fmt"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/importer"
)

// expiries does a shard's part for a run that has its own time. Sentences go by their shard, context and text.
type expiries struct {
	// timed are those that were last stated with a set/until.
	timed map[string]bool
	// ending has those of them that the write at hand gives a time that has passed, and a zero for any that it states.
	ending map[string]sentence.Expr
}

// asOf judges a set/until by the run's own time, unless the cluster outlives the file and so must do that itself.
func (r *runner) asOf(s sentence.Expr) (rest sentence.Expr, stands bool, err error) {
	if r.live {
		return s, true, nil
	}
	rest, stands, err = importer.AsOf(r.options.Now, s)
	if timed := !rest.Equal(s); err == nil && (timed || len(r.expiries.timed) > 0) {
		r.expiries.note(fmt.Sprintln(r.shard, r.context, rest), rest, timed, stands)
	}
	return rest, stands, err
}

func (x *expiries) note(key string, s sentence.Expr, timed, stands bool) {
	switch _, met := x.ending[key]; {
	case stands && (timed || x.timed[key]):
		x.timed[key], x.ending[key] = timed, sentence.Expr{}
	case !stands && x.timed[key] && !met:
		x.ending[key] = s
	}
}

// endLapsed follows each write that asOf has judged.
func (r *runner) endLapsed(ctx context.Context, form sentence.Expr) error {
	var lapsed []sentence.Expr
	for key, s := range r.expiries.ending {
		if !s.IsZero() {
			lapsed, r.expiries.timed[key] = append(lapsed, s), false
		}
	}
	clear(r.expiries.ending)
	if len(lapsed) == 0 {
		return nil
	}
	return r.write(ctx, form, client.Write{Retract: lapsed}, client.Bulk{})
}
