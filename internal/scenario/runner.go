package scenario

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/dev"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

// composition is a view or a handle, under the name that the file gave it.
type composition struct {
	reader client.Reader
	term   sentence.Expr
	isView bool
}

// runner is the state of one file.
type runner struct {
	cluster *dev.Cluster
	live    bool
	options Options
	result  Result

	shard, context string
	// inside is the view or handle that expectations read, or nil for the shard.
	inside   *client.Reader
	boundary []string
	composed map[string]composition
	// symbols are all those that the file's writes and boundaries mention.
	symbols map[string]bool
	// doubts are the first that each write opened.
	doubts   []Finding
	expiries expiries
}

func newRunner(file string, options Options) *runner {
	return &runner{
		options: options, result: Result{File: file}, shard: "main", symbols: map[string]bool{}, composed: map[string]composition{},
		expiries: expiries{timed: map[string]bool{}, ending: map[string]sentence.Expr{}},
	}
}

// usage gives, for each form, how it is written and how many arguments it takes (-1: any number).
var usage = map[string]struct {
	shape       string
	least, most int
}{
	"in/shard":           {"(in/shard SHARD)", 1, 1},
	"in/context":         {"(in/context CONTEXT)", 1, 1},
	"in/view":            {"(in/view VIEW [SHARD])", 1, 2},
	"in/handle":          {"(in/handle HANDLE [SHARD])", 1, 2},
	"do/retract":         {"(do/retract SENTENCE)", 1, -1},
	"do/load":            {importer.LoadUsage, 1, -1},
	"do/boundary":        {"(do/boundary PREDICATE…)", 0, -1},
	"do/view":            {"(do/view VIEW LEAF…)", 2, -1},
	"do/handle":          {"(do/handle HANDLE TERM)", 2, 2},
	"expect/believed":    {"(expect/believed SENTENCE [monotonic|default])", 1, 2},
	"expect/unbelieved":  {"(expect/unbelieved SENTENCE [REASON])", 1, 2},
	"expect/answers":     {"(expect/answers PATTERN ANSWER…)", 1, -1},
	"expect/doubtful":    {"(expect/doubtful QUERY)", 1, 1},
	"expect/dilemmas":    {"(expect/dilemmas (MEMBER…)…)", 0, -1},
	"expect/conflicts":   {"(expect/conflicts (MEMBER…)…)", 0, -1},
	"expect/satisfiable": {"(expect/satisfiable true|false)", 1, 1},
	"expect/refused":     {"(expect/refused CODE SENTENCE)", 2, 2},
}

func misuse(form sentence.Expr) error {
	if known, ok := usage[form.Head()]; ok {
		return fmt.Errorf("write it as %s", known.shape)
	}
	return fmt.Errorf("%s is not a form of scenario files: see tenet help test", form.Items()[0])
}

func checkShape(form sentence.Expr) error {
	count := len(form.Items()) - 1
	if known, ok := usage[form.Head()]; !ok || count < known.least || known.most >= 0 && count > known.most {
		return misuse(form)
	}
	return nil
}

func isExpectation(form sentence.Expr) bool { return strings.HasPrefix(form.Head(), "expect/") }

// step reports whether to go on. Without the place or the file that a form sets up, the rest would only add noise.
func (r *runner) step(ctx context.Context, form sentence.Expr) bool {
	var unmet *Finding
	var err error
	if isExpectation(form) {
		if unmet, err = r.expect(ctx, form); unmet == nil && err == nil {
			r.result.Passed++
		}
	} else {
		err = r.do(ctx, form)
	}
	switch {
	case err != nil && IsDirective(form) && !isExpectation(form) && form.Head() != "do/retract":
		r.result.Failures = append(r.result.Failures, findingAt(form, brief(form)+": "+withoutPlace(err)+" (the rest of the file was not run)"))
		return false
	case err != nil:
		r.result.Failures = append(r.result.Failures, findingAt(form, brief(form)+": "+withoutPlace(err)))
	case unmet != nil:
		unmet.Line, unmet.Column = form.Position()
		unmet.Message = brief(form)
		r.result.Failures = append(r.result.Failures, *unmet)
	}
	return true
}

// withoutPlace words an error without its place in a request, which is not its place in the file.
func withoutPlace(err error) string {
	if refusal := transport.AsError(err); refusal.Code != transport.CodeInternal {
		return fmt.Sprintf("%s: %s", refusal.Code, refusal.Message)
	}
	return err.Error()
}

func brief(form sentence.Expr) string {
	const most = 100
	if text := []rune(form.String()); len(text) > most {
		return string(text[:most]) + "…"
	}
	return form.String()
}

// do carries out a form that is not an expectation.
func (r *runner) do(ctx context.Context, form sentence.Expr) error {
	r.remember(form)
	if !IsDirective(form) {
		s, stands, err := r.asOf(form)
		if stands {
			err = r.write(ctx, form, client.Write{Assert: []sentence.Expr{s}}, client.Bulk{})
		}
		return cmp.Or(err, r.endLapsed(ctx, form))
	}
	if err := checkShape(form); err != nil {
		return err
	}
	args := form.Items()[1:]
	switch form.Head() {
	case "do/retract":
		return r.write(ctx, form, client.Write{Retract: args}, client.Bulk{})
	case "do/load":
		return cmp.Or(r.load(ctx, form), r.endLapsed(ctx, form))
	case "do/view":
		return r.createView(ctx, form)
	case "do/handle":
		return r.createHandle(ctx, form)
	}
	names, ok := namesOf(args)
	if !ok {
		return misuse(form)
	}
	switch form.Head() {
	case "in/shard":
		r.shard, r.context, r.inside = names[0], "", nil
		return r.cluster.AddShard(ctx, r.shard)
	case "in/context":
		r.context, r.inside = names[0], nil
	case "in/view", "in/handle":
		return r.enter(strings.TrimPrefix(form.Head(), "in/"), names)
	case "do/boundary":
		r.boundary = names
	default:
		return misuse(form)
	}
	return nil
}

func namesOf(terms []sentence.Expr) ([]string, bool) {
	names := make([]string, len(terms))
	for i, term := range terms {
		if kind := term.Kind(); kind != sentence.KindSymbol && kind != sentence.KindString && kind != sentence.KindNumber {
			return nil, false
		}
		names[i] = term.Text()
	}
	return names, true
}

func (r *runner) write(ctx context.Context, form sentence.Expr, w client.Write, bulk client.Bulk) error {
	if err := r.cluster.AddShard(ctx, r.shard); err != nil {
		return err
	}
	w.Context = r.context
	reply, err := r.cluster.Client().Shard(r.shard).Load(ctx, w, bulk)
	if len(reply.Doubts) > 0 {
		r.doubts = append(r.doubts, findingAt(form, "this opens a doubt, and the file has no expect/doubtful: "+reply.Doubts[0].String()))
	}
	return err
}

func (r *runner) load(ctx context.Context, form sentence.Expr) error {
	if err := r.cluster.AddShard(ctx, r.shard); err != nil {
		return err
	}
	describe := importer.Describer(ctx, r.cluster.Client().Shard(r.shard), client.Write{}, client.Bulk{})
	loader := importer.Loader{Options: importer.Options{Root: r.options.Root}, Describe: describe}
	sources, err := loader.Follow(ctx, r.result.File, form)
	if err != nil {
		return err
	}
	for _, source := range sources {
		for _, warning := range source.Warnings {
			r.result.Warnings = append(r.result.Warnings, findingAt(form, warning))
		}
	}
	return r.write(ctx, form, client.Write{Headers: sources.Headers()}, client.Bulk{Sentences: func(yield func(sentence.Expr, error) bool) {
		for _, source := range sources {
			for s, err := range source.Sentences() {
				if source.Predicate == "" {
					r.remember(s)
				}
				stands := false
				if err == nil {
					s, stands, err = r.asOf(s)
				}
				if (stands || err != nil) && !yield(s, source.Locate(err)) {
					return
				}
			}
		}
	}})
}

func (r *runner) reader(ctx context.Context) (client.Reader, error) {
	if r.inside != nil {
		return *r.inside, nil
	}
	return r.cluster.Client().Shard(r.shard).In(r.context), r.cluster.AddShard(ctx, r.shard)
}

func (r *runner) enter(kind string, names []string) error {
	found, ok := r.composed[names[0]]
	if !ok {
		return transport.Errorf(transport.CodeNotFound, "no %s is called %s: make it with do/%s", kind, names[0], kind)
	}
	if len(names) == 2 {
		found.reader = found.reader.Inside(names[1])
	}
	r.inside = &found.reader
	return nil
}

func (r *runner) createView(ctx context.Context, form sentence.Expr) error {
	name, ok := namesOf(form.Items()[1:2])
	if !ok {
		return misuse(form)
	}
	var leaves []transport.ViewLeaf
	for _, leaf := range form.Items()[2:] {
		parts := []sentence.Expr{leaf}
		if leaf.Head() == "leaf" {
			parts = leaf.Items()[1:]
		}
		names, ok := namesOf(parts)
		if !ok || len(names) < 1 || len(names) > 2 {
			return fmt.Errorf("%s is not a leaf: write SHARD or (leaf SHARD CONTEXT)", leaf)
		}
		if err := r.cluster.AddShard(ctx, names[0]); err != nil {
			return err
		}
		leaves = append(leaves, transport.ViewLeaf{Shard: names[0], Context: strings.Join(names[1:], "")})
	}
	if err := r.cluster.Coordinate(ctx); err != nil {
		return err
	}
	view := r.cluster.Client().View(name[0])
	if r.composed[name[0]].isView {
		if err := view.Delete(ctx); err != nil {
			return err
		}
	}
	delete(r.composed, name[0])
	if _, err := view.Create(ctx, r.boundary, leaves...); err != nil {
		return err
	}
	r.composed[name[0]] = composition{reader: view.Reader, term: view.Term(), isView: true}
	return nil
}

func (r *runner) createHandle(ctx context.Context, form sentence.Expr) error {
	name, ok := namesOf(form.Items()[1:2])
	if !ok {
		return misuse(form)
	}
	handle, err := r.freeze(ctx, form.Items()[2])
	if err != nil {
		return err
	}
	r.composed[name[0]] = composition{reader: handle.Reader, term: handle.Term()}
	return nil
}

func (r *runner) freeze(ctx context.Context, written sentence.Expr) (client.Handle, error) {
	var shards []string
	term := r.resolve(written, &shards)
	for _, shard := range shards {
		if err := r.cluster.AddShard(ctx, shard); err != nil {
			return client.Handle{}, err
		}
	}
	if err := r.cluster.Coordinate(ctx); err != nil {
		return client.Handle{}, err
	}
	boundary := r.boundary
	if len(shards) == 0 {
		boundary = nil // Handles and views bring their own.
	}
	handle, _, err := r.cluster.Client().CreateHandle(ctx, term, boundary, 0)
	return handle, err
}

// resolve puts handles' ids in place of their names, and notes the shards that the term names.
func (r *runner) resolve(term sentence.Expr, shards *[]string) sentence.Expr {
	if found, ok := r.composed[term.Text()]; ok && term.Kind() != sentence.KindList {
		return found.term
	}
	items := append([]sentence.Expr(nil), term.Items()...)
	switch head := term.Head(); {
	case len(items) < 2:
		return term
	case head == "leaf" || head == "horn":
		*shards = append(*shards, items[1].Text())
	case head == "pin":
		items[1] = r.resolve(items[1], shards)
	case head == "join":
		for i := 1; i < len(items); i++ {
			items[i] = r.resolve(items[i], shards)
		}
	}
	return sentence.List(items...)
}
