package importer

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Loader opens the files that a user names, and those that they name in turn.
type Loader struct {
	Options
	Stdin io.Reader
	// Describe, if set, says what the destination knows of some predicates. A set/table among the files overrules it.
	Describe func(predicates []string) (map[string]Known, error)
	// Progress, if set, hears how many of a folder's files have been read. It may be called from another goroutine.
	Progress func(done, total int)
	// LeaveRepeats saves a reading of each table, for a caller that can tell when Source.CountRepeats is worth calling.
	LeaveRepeats bool
}

// request is a table that has been named, and not yet read.
type request struct {
	predicate, path string
	filter          string
	options         Options
	// within confines a path that a file names. It is nil for one that the user named.
	within *confinement
	// source stands in the list of sources for those that the request will make.
	source *Source
	made   Sources
}

// opening is one call of a Loader. It reads the files of sentences first, since they declare the tables and name more of them.
type opening struct {
	Loader
	sources  Sources
	requests []*request
	known    map[string]Known
	// following holds the real path of each file of sentences: true while it is being read.
	following map[string]bool
	pipes     map[string]input
}

func (l Loader) begin() *opening {
	return &opening{Loader: l, known: map[string]Known{}, following: map[string]bool{}, pipes: map[string]input{}}
}

// Open reads sources as users name them: FILE.kb, or PREDICATE=PATH for a table, a document or a folder of them.
func (l Loader) Open(ctx context.Context, names []string) (Sources, error) {
	o := l.begin()
	predicates, paths := make([]string, len(names)), make([]string, len(names))
	for i, name := range names {
		var err error
		if predicates[i], paths[i], err = splitName(name); err != nil {
			return nil, err
		}
		if first := slices.Index(paths, Stdin); paths[i] == Stdin && first < i && (predicates[i] == "" || predicates[first] == "") {
			return nil, fmt.Errorf("%s: standard input cannot be both sentences and a table, or be named twice", name)
		}
	}
	filters := map[string][]string{}
	for _, flag := range l.Filters {
		predicate, filter := cutPredicate(flag, predicates)
		if predicate == "" || strings.TrimSpace(filter) == "" {
			return nil, fmt.Errorf("--jq %s is for no source: write PREDICATE:FILTER, and name its files with PREDICATE=PATH", brief(flag))
		}
		filters[predicate] = append(filters[predicate], filter)
	}
	// The rules that go with a table in another encoding are seldom in that one, and would be misread in silence.
	if slices.ContainsFunc(predicates, func(predicate string) bool { return predicate != "" }) {
		l.Encoding = ""
	}
	for i, predicate := range predicates {
		if predicate == "" {
			if err := o.addSentences(paths[i], l.Encoding); err != nil {
				return nil, err
			}
			continue
		}
		if filters[predicate] == nil {
			o.addTable(&request{predicate: predicate, path: paths[i], options: o.Options})
		}
		for _, filter := range filters[predicate] {
			o.addTable(&request{predicate: predicate, path: paths[i], filter: filter, options: o.Options})
		}
	}
	return o.finish(ctx)
}

func splitName(name string) (predicate, path string, err error) {
	predicate, path, isTable := strings.Cut(name, "=")
	if info, err := os.Stat(name); err == nil || !isTable {
		if err == nil && info.IsDir() {
			return "", "", fmt.Errorf("%s is a folder: name its .kb files, or the predicate of its documents' facts, as in PREDICATE=%s", name, name)
		}
		if formatByExtension[extension(name)] != "" {
			return "", "", fmt.Errorf("%s is a table: name the predicate of its facts, as in PREDICATE=%s", name, name)
		}
		return "", name, nil
	}
	if predicate == "" || path == "" {
		return "", "", fmt.Errorf("%q is not a source: write FILE.kb, or PREDICATE=FILE for a table", name)
	}
	return sentence.Symbol(predicate).Text(), path, nil
}

func (o *opening) addTable(r *request) {
	r.source = &Source{}
	o.sources, o.requests = append(o.sources, r.source), append(o.requests, r)
}

// input reads a pipe only once, however many tables are made of it.
func (o *opening) input(path string) (in input, err error) {
	in, seen := o.pipes[path]
	if !seen {
		in, err = openInput(path, o.Stdin)
		o.pipes[path] = in
	}
	return in, err
}

// finish reads the tables.
func (o *opening) finish(ctx context.Context) (Sources, error) {
	var predicates []string
	for _, r := range o.requests {
		if !slices.Contains(predicates, r.predicate) {
			predicates = append(predicates, r.predicate)
		}
	}
	if o.Describe != nil && predicates != nil {
		described, err := o.Describe(predicates)
		if err != nil {
			return nil, err
		}
		for predicate, known := range described {
			if o.known[predicate].Declared == nil {
				o.known[predicate] = known
			}
		}
	}
	if predicates == nil && o.UntilColumn != nil {
		return nil, fmt.Errorf("--until-column is for tables, and none is named: use --ttl, or write (set/until TIME SENTENCE)")
	}
	for _, r := range o.requests {
		var err error
		if r.options, err = r.options.forTable(r.predicate, predicates); err != nil {
			return nil, err
		}
	}
	for i, r := range o.requests {
		if r.made != nil {
			continue
		}
		// Filters over one path share the parsing of its files.
		group := []*request{r}
		for _, other := range o.requests[i+1:] {
			if r.filter != "" && other.filter != "" && r.path == other.path && r.options.readsLike(other.options) && (r.within == nil) == (other.within == nil) {
				group = append(group, other)
			}
		}
		if err := o.read(ctx, group, len(predicates) > 1); err != nil {
			return nil, err
		}
	}
	var sources Sources
	for _, source := range o.sources {
		if i := slices.IndexFunc(o.requests, func(r *request) bool { return r.source == source }); i >= 0 {
			sources = append(sources, o.requests[i].made...)
		} else {
			sources = append(sources, source)
		}
	}
	return sources, nil
}

func (o Options) readsLike(other Options) bool {
	return o.Format == other.Format && o.Encoding == other.Encoding && o.Skip == other.Skip
}

// read makes the sources of requests that name one path.
func (o *opening) read(ctx context.Context, group []*request, several bool) error {
	first := group[0]
	inputs, err := o.inputsAt(first)
	if err != nil {
		return err
	}
	name := first.path
	if name == Stdin {
		name = inputs[0].name
	}
	return reading{known: o.known, several: several, progress: o.Progress, leaveRepeats: o.LeaveRepeats}.read(ctx, name, inputs, group)
}

// Read makes a table of content in memory, and touches no file. The name tells its format, and is used in messages.
// A filter, if given, makes the rows. One that runs away is refused, but a step that it has begun goes on to its end.
func Read(ctx context.Context, predicate, name string, content []byte, filter string, options Options, known Known) (*Source, error) {
	predicate = sentence.Symbol(predicate).Text()
	options, err := options.forTable(predicate, []string{predicate})
	if err != nil {
		return nil, err
	}
	r := &request{predicate: predicate, filter: filter, options: options}
	from := reading{known: map[string]Known{predicate: known}, inMemory: true}
	if err := from.read(ctx, name, []input{memoryInput(name, content)}, []*request{r}); err != nil {
		return nil, err
	}
	return r.made[0], nil
}

// reading turns inputs into tables.
type reading struct {
	// known gains the header of each table that is read, for the next of its predicate to follow.
	known        map[string]Known
	several      bool // predicates are being loaded
	inMemory     bool
	leaveRepeats bool
	progress     func(done, total int)
}

// read makes one table of all the documents for each request, and one of each CSV or TSV file.
func (g reading) read(ctx context.Context, name string, inputs []input, group []*request) error {
	first := group[0]
	set := documentSet{skip: first.options.Skip, inMemory: g.inMemory, progress: g.progress}
	for _, in := range inputs {
		in.encoding, in.isData = first.options.Encoding, true
		format, err := formatOf(in, first.options, first.filter != "")
		switch {
		case err != nil:
			return err
		case isDocument(format):
			set.inputs, set.formats = append(set.inputs, in), append(set.formats, format)
			continue
		case first.filter != "":
			return noFilterFor(in.name)
		}
		t := g.newTable(first)
		if t.grid, err = readDelimited(in, format, t.options, t.known.isHeader); err != nil {
			return err
		}
		if err := g.add(ctx, first, in.name, t); err != nil {
			return err
		}
	}
	if set.inputs == nil {
		return nil
	}
	for _, r := range group {
		set.tables = append(set.tables, g.newTable(r))
	}
	if err := set.collect(ctx); err != nil {
		return err
	}
	for i, r := range group {
		if err := g.add(ctx, r, name, set.tables[i]); err != nil {
			return err
		}
	}
	return nil
}

func (g reading) newTable(r *request) *table {
	t := &table{grid: grid{filter: r.filter}, predicate: sentence.Symbol(r.predicate), options: r.options, known: g.known[r.predicate]}
	if g.several {
		t.flagPrefix = r.predicate + ":"
	}
	return t
}

func (g reading) add(ctx context.Context, r *request, name string, t *table) error {
	if err := t.open(ctx); err != nil {
		return err
	}
	if header := t.header(); header != nil {
		known := g.known[r.predicate]
		known.Headers = append([][]string{header}, slices.DeleteFunc(slices.Clone(known.Headers), func(h []string) bool { return sameNames(h, header) })...)
		g.known[r.predicate] = known
	}
	source := &Source{Name: name, Predicate: r.predicate, Warnings: t.warnings, table: t}
	for _, note := range t.notes {
		source.Notes = append(source.Notes, name+": "+note)
	}
	r.made = append(r.made, source)
	if g.leaveRepeats {
		return nil
	}
	return source.CountRepeats(ctx)
}
