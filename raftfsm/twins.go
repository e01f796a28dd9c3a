package raftfsm

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// twins tracks the premises whose identity in format 1 was not what it is now. Symbols are now composed, so
// two spellings of Zoë were two premises and are one. It is stated while either is, as strongly as the
// stronger, and until the later expiry. An old leader can still retract one of the two, so they are
// stored apart until the first entry of format 2.
type twins struct {
	// byOld gives each as it is now identified, and byNew lists them by that identity.
	byOld map[ID]Edit
	byNew map[ID][]ID
}

func newTwins() *twins { return &twins{byOld: map[ID]Edit{}, byNew: map[ID][]ID{}} }

// identify returns an edit of format 1 as it is now spelled and keyed, and whether twins must track it.
// Every rule is tracked, since two spellings of one old rule can now be different rules.
func identify(e Edit) (now Edit, tracked bool) {
	if e.Spelling == "" && keptItsSpelling(e.Key) && isASCII(e.Context) && isASCII(e.Source) {
		return e, false
	}
	s, err := sentence.Parse(e.Text())
	if err != nil {
		return e, false
	}
	asserted, err := engine.Write{Assert: []sentence.Expr{s}, Context: e.Context, Source: e.Source}.Asserted()
	if err != nil {
		return e, false
	}
	now = e
	now.Context, now.Source, now.Key, now.Spelling = asserted[0].Context, asserted[0].Source, asserted[0].Key, ""
	if !strings.HasPrefix(now.Key, "(") {
		now.Spelling = asserted[0].Sentence.String()
	}
	return now, now.Spelling != "" || now.ID() != e.ID()
}

// keptItsSpelling is a quick test that passes most facts.
func keptItsSpelling(fact string) bool {
	return isASCII(fact) && !strings.Contains(fact, `\`) && !strings.Contains(fact, " _") && !strings.Contains(fact, "(_")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// state keeps the expiry that the premise had.
func (t *twins) state(old ID, now Edit) {
	now.Expires = cmp.Or(now.Expires, t.byOld[old].Expires)
	t.remove(old)
	t.byOld[old], t.byNew[now.ID()] = now, append(t.byNew[now.ID()], old)
}

func (t *twins) remove(old ID) {
	was, tracked := t.byOld[old]
	if !tracked {
		return
	}
	delete(t.byOld, old)
	t.byNew[was.ID()] = slices.DeleteFunc(t.byNew[was.ID()], func(id ID) bool { return id == old })
	if len(t.byNew[was.ID()]) == 0 {
		delete(t.byNew, was.ID())
	}
}

// expire takes an expiry of format 1, and reports whether its premise is tracked.
func (t *twins) expire(e Edit) bool {
	now, tracked := t.byOld[e.ID()]
	if tracked {
		now.Expires = e.Expires
		t.byOld[e.ID()] = now
	}
	return tracked
}

// merged is the edit that gives a premise what its twins state together.
func (t *twins) merged(id ID) Edit {
	olds := t.byNew[id]
	if len(olds) == 0 {
		return Edit{Context: id.Context, Source: id.Source, Key: id.Key, Removed: true}
	}
	merged := t.byOld[olds[0]]
	for _, old := range olds[1:] {
		e := t.byOld[old]
		merged.Monotonic, merged.Spelling = merged.Monotonic || e.Monotonic, min(merged.Spelling, e.Spelling)
		if merged.Expires != 0 && (e.Expires == 0 || e.Expires > merged.Expires) {
			merged.Expires = e.Expires
		}
	}
	return merged
}

func (a *applier) loadTwins() error {
	if a.twins != nil {
		return nil
	}
	a.twins = newTwins()
	return scan(a.store.db, a.at.generation.section(sectionTwins), func(key, value []byte) error {
		k, d := &decoder{rest: key}, &decoder{rest: value}
		a.twins.state(k.edit(Edit{}).ID(), d.edit(Edit{}))
		return cmp.Or(k.end("a premise of format 1"), d.end("a premise of format 1"))
	})
}

func (a *applier) storeTwin(old ID) {
	key := appendEdit(a.at.generation.section(sectionTwins), Version{}.Edit(old), Edit{})
	if now, tracked := a.twins.byOld[old]; tracked {
		a.batch.set(key, appendEdit(nil, now, Edit{}))
	} else {
		a.batch.delete(key)
	}
}

// oldEdit applies an edit of format 1.
func (a *applier) oldEdit(e Edit) error {
	if err := a.loadTwins(); err != nil {
		return err
	}
	t := a.twins
	now, tracked := identify(e)
	was, wasTracked := t.byOld[e.ID()]
	if !tracked && !wasTracked && len(t.byNew[e.ID()]) == 0 {
		return a.edit(e)
	}
	if e.Removed {
		t.remove(e.ID())
	} else {
		if err := a.trackUnchanged(now.ID()); err != nil {
			return err
		}
		t.state(e.ID(), now)
	}
	a.storeTwin(e.ID())
	if wasTracked && (e.Removed || was.ID() != now.ID()) {
		if err := a.restate(was.ID()); err != nil {
			return err
		}
	}
	if e.Removed {
		return nil
	}
	return a.restate(now.ID())
}

// trackUnchanged tracks the premise whose identity has not changed, if it is stated and is about to get a twin.
func (a *applier) trackUnchanged(id ID) error {
	if len(a.twins.byNew[id]) > 0 {
		return nil
	}
	version, err := a.rows.version(id)
	if version.Since > 0 {
		a.twins.state(id, version.Edit(id))
		a.storeTwin(id)
	}
	return err
}

func (a *applier) restate(id ID) error {
	merged := a.twins.merged(id)
	return cmp.Or(a.edit(merged), a.expiry(merged))
}

// oldExpiry applies an expiry of format 1, which may be of a premise that its group also retracted.
func (a *applier) oldExpiry(e Edit) error {
	if err := a.loadTwins(); err != nil {
		return err
	}
	if a.twins.expire(e) {
		a.storeTwin(e.ID())
		return a.expiry(a.twins.merged(a.twins.byOld[e.ID()].ID()))
	}
	version, err := a.rows.version(e.ID())
	if version.Since == 0 || len(a.twins.byNew[e.ID()]) > 0 {
		return err
	}
	return a.expiry(e)
}
