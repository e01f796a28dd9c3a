package past

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// maxWarnings is how many a reply lists.
const maxWarnings = 100

// line is a timeline.Line: one context of the shard, up to the version that was newest when the request came.
type line struct {
	*Past
	now      reads.Version
	identity string
	context  string
	limits   engine.Limits
}

func (p *Past) open(ctx context.Context, options transport.ReadOptions, scope transport.Scope) (context.Context, timeline.Line, error) {
	if err := unscoped(scope); err != nil {
		return ctx, nil, err
	}
	now, err := p.Present.Version(ctx, options)
	if err != nil {
		return ctx, nil, err
	}
	restored, _, err := p.Store.Record(raftfsm.Settings, versions.SettingRestoredPast)
	if err != nil {
		return ctx, nil, err
	}
	identity := sha256.Sum256(fmt.Append(nil, "identity ", now.Secret, restored.Revision))
	ctx, limits, err := rpc.Budget(ctx, options.Budget)
	return ctx, &line{p, now, hex.EncodeToString(identity[:8]), cmp.Or(sentence.Symbol(options.Context).Text(), engine.Universe), limits}, err
}

func (l *line) Identity() string { return l.identity }

func (l *line) Key() string { return l.context }

func (l *line) Locate(_ context.Context, when transport.When) (transport.Position, error) {
	revision, err := l.locate(when, l.now.Revision)
	return transport.Position{Revision: revision}, err
}

func (l *line) Oldest(context.Context) (transport.Position, error) {
	return transport.Position{Revision: min(l.Store.State().Floor, l.now.Revision)}, nil
}

func (l *line) Lapsed(_ context.Context, at transport.Position) (bool, error) {
	return l.Versions.Lapsed(at.Revision, versions.Recent)
}

func (l *line) Warnings(_ context.Context, query sentence.Expr) []engine.Warning {
	warnings := []engine.Warning{}
	if query.IsZero() {
		warnings = append(warnings, l.now.Value.Warnings(l.context)...)
	} else {
		warnings = append(warnings, l.now.Value.Warnings(l.context, query)...)
	}
	return warnings[:min(len(warnings), maxWarnings)]
}

func (l *line) reader(ctx context.Context, value *engine.Value) (*engine.Reader, error) {
	return value.Within(ctx, l.limits).Reader(l.context)
}

// at returns the value at a revision, which others share, and its reader.
func (l *line) at(ctx context.Context, revision uint64) (*engine.Value, *engine.Reader, error) {
	value := l.now.Value
	if revision != l.now.Revision {
		v, err := l.Versions.Past(ctx, revision)
		if err != nil {
			return nil, nil, l.gone(err, revision)
		}
		value = v.Value
	}
	r, err := l.reader(ctx, value)
	return value, r, err
}

// Pair takes the earlier from the later, in a fork, unless both are at hand.
func (l *line) Pair(ctx context.Context, a, b transport.Position) (atA, atB *engine.Reader, err error) {
	if a.Revision > b.Revision {
		atB, atA, err = l.Pair(ctx, b, a)
		return atA, atB, err
	}
	later, atB, err := l.at(ctx, b.Revision)
	if err != nil || a.Revision == b.Revision {
		return atB, atB, err
	}
	if recent, _ := l.Versions.InMemory(a.Revision); recent != nil || a.Revision == 0 {
		if live, _ := l.Versions.InMemory(b.Revision); live != nil || a.Revision == 0 {
			_, atA, err = l.at(ctx, a.Revision)
			return atA, atB, err
		}
	}
	later = later.Fork()
	earlier, err := inStore(l.Store, func(store *raftfsm.View) (*engine.Value, error) {
		ctx, stop := versions.WhileRoom(ctx)
		defer stop()
		return versions.Move(ctx, later, store, b.Revision, a.Revision, nil)
	})
	if err != nil {
		return nil, nil, l.gone(err, a.Revision)
	}
	if atB, err = l.reader(ctx, later); err == nil {
		atA, err = l.reader(ctx, earlier)
	}
	return atA, atB, err
}
