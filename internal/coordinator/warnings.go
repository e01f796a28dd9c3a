package coordinator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/nearest"
)

const (
	// surveyTimeout bounds what a warning may delay an answer that needs no shard.
	surveyTimeout = 2 * time.Second
	maxWarnings   = 50

	unknownPredicate = "unknown-predicate"
	privatePredicate = "private-predicate"
)

// usage is how one shard uses predicates.
type usage struct {
	shard          string
	read, supplied map[string]bool
	warnings       []engine.Warning
}

// survey asks every leaf. It returns nothing unless all answer, since a warning says what none does.
func survey(ctx context.Context, s *composite.State) []usage {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	all, err := gather(ctx, remotes(s), func(ctx context.Context, leaf *leafhost.Remote) (usage, error) {
		found, err := leaf.Survey(ctx)
		u := usage{leaf.Shard, map[string]bool{}, map[string]bool{}, found.Warnings}
		for _, use := range found.Uses {
			u.read[use.Name] = u.read[use.Name] || use.Read
			u.supplied[use.Name] = u.supplied[use.Name] || use.Stated > 0 || use.Concluded
		}
		return u, err
	})
	if err != nil {
		return nil
	}
	return all
}

func supplier(all []usage, predicate string) (shard string) {
	if i := slices.IndexFunc(all, func(u usage) bool { return u.supplied[predicate] }); i >= 0 {
		return all[i].shard
	}
	return ""
}

// compositionWarnings names what was probably left off the boundary or, if the shards are the only
// source of facts and all hold something, misspelt on it. The doubts between leaves follow.
func compositionWarnings(ctx context.Context, at snapshot, shardsAlone bool) []engine.Warning {
	all, boundary := survey(ctx, at.state), at.state.Boundary().Predicates()
	var warnings set[engine.Warning]
	var known set[string]
	for _, u := range all {
		warnings.add(u.warnings...)
		shardsAlone = shardsAlone && len(u.read) > 0
		for _, p := range slices.Sorted(maps.Keys(u.read)) {
			known.add(p)
			if other := supplier(all, p); u.read[p] && !u.supplied[p] && other != "" && isUsers(p) && !slices.Contains(boundary, p) && !slices.Contains(at.private, p) {
				warnings.add(engine.Warning{Kind: privatePredicate, Name: p, Message: fmt.Sprintf(
					"shard %s reads %s, which only shard %s supplies, but it is not on the boundary: add it if they mean the same", u.shard, p, other)})
			}
		}
	}
	for _, p := range boundary {
		if shardsAlone && len(all) > 0 && !known.has[p] {
			warnings.add(unknown(p, "%s is on the boundary, but no shard mentions it", known.list))
		}
	}
	warnings.add(engine.DoubtWarnings(at.judged(false).Between())...)
	return orEmpty(warnings.list[:min(len(warnings.list), maxWarnings)])
}

// queryWarnings names the predicates of a boundary read that are not on the boundary and, if it
// may ask the shards, which of them has each.
func queryWarnings(ctx context.Context, s *composite.State, mayAsk bool, queries ...sentence.Expr) []engine.Warning {
	var asked set[string]
	for _, query := range queries {
		asked.add(engine.PredicatesOf(query)...)
	}
	boundary, predicates := s.Boundary().Predicates(), asked.list
	var all []usage
	if mayAsk && slices.ContainsFunc(predicates, func(p string) bool { return !slices.Contains(boundary, p) }) {
		all = survey(ctx, s)
	}
	var warnings []engine.Warning
	for _, p := range predicates {
		switch shard, shared := supplier(all, p), slices.Contains(boundary, p); {
		case !shared && shard != "":
			warnings = append(warnings, engine.Warning{Kind: privatePredicate, Name: p, Message: fmt.Sprintf(
				"%s is private to shard %s: name that shard to read it, or put it on the boundary", p, shard)})
		case !shared:
			warnings = append(warnings, unknown(p, "%s is not on the boundary", boundary))
		}
	}
	return warnings[:min(len(warnings), maxWarnings)]
}

func unknown(predicate, format string, known []string) engine.Warning {
	meant := nearest.Name(predicate, known)
	return engine.Warning{Kind: unknownPredicate, Name: predicate, Nearest: meant, Message: fmt.Sprintf(format, predicate) + nearest.Hint(meant)}
}

// isUsers reports whether a predicate is not built in.
func isUsers(predicate string) bool {
	return engine.Plain(sentence.Literal(predicate, sentence.Symbol("x")))
}
