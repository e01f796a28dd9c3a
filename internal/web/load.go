package web

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/semaphore"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/catalog"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxFileBytes = 32 << 20
	maxLoads     = 2
	sampleSize   = 5
)

// LoadRequest is what the URL of a load says, beside how to read a table.
type LoadRequest struct {
	// Name gives the file's format.
	Name string `json:"name,omitempty"`
	// Predicate is that of a table's facts. Without it, the file holds sentences.
	Predicate  string             `json:"predicate,omitempty"`
	Preview    bool               `json:"preview,omitempty"`
	Source     string             `json:"source,omitempty"`
	Context    string             `json:"context,omitempty"`
	Replace    bool               `json:"replace,omitempty"`
	MaxRemoved *int               `json:"max_removed,omitempty"`
	IfRevision *uint64            `json:"if_revision,omitempty"`
	TTL        transport.Duration `json:"ttl,omitempty"`
	ID         string             `json:"id,omitempty"`
	Note       string             `json:"note,omitempty"`
}

// LoadReply is a write's, and how its file was read.
type LoadReply struct {
	transport.WriteReply
	// Revisions are set for a partitioned view.
	Revisions map[string]uint64 `json:"revisions,omitempty"`
	File      FileReading       `json:"file"`
}

// FileReading says how a file was read.
type FileReading struct {
	Sentences int               `json:"sentences"`
	Columns   []importer.Column `json:"columns,omitempty"`
	Sample    []sentence.Expr   `json:"sample"`
	Notes     []string          `json:"notes,omitempty"`
}

// tableFlags binds the flags of tenet load, without those that run a program or reach a file.
func tableFlags(options *importer.Options) *pflag.FlagSet {
	all, safe := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "jq" && flag.Name != "root" {
			safe.AddFlag(flag)
		}
	})
	return safe
}

// loadRoutes are those of a shard and of a partitioned view.
func loadRoutes() []route {
	turns := semaphore.NewWeighted(maxLoads)
	inTurn := func(ctx context.Context, x *exchange) error {
		if err := turns.Acquire(ctx, 1); err != nil {
			return err
		}
		defer turns.Release(1)
		return loadFile(ctx, x)
	}
	r := route{
		Subject: catalog.Subject{
			Pattern: "shard.{shard}.load", Effect: catalog.Change, Summary: "State a file of sentences or a table, in one write",
			Request: reflect.TypeFor[LoadRequest](), Reply: reflect.TypeFor[LoadReply](),
		},
		method: http.MethodPost, consumes: "application/octet-stream", handle: inTurn,
	}
	tableFlags(&importer.Options{}).VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		r.extras = append(r.extras, inQuery(flag.Name, "string", usage))
	})
	view := r
	view.Pattern, view.Summary = "view.{view}.load", "Spread a file of sentences or a table over a partitioned view"
	return []route{r, view}
}

func loadFile(ctx context.Context, x *exchange) error {
	given, flags, err := x.parameters()
	if err != nil {
		return err
	}
	var request LoadRequest
	if err := given.decode(&request); err != nil {
		return err
	}
	options, err := tableOptions(flags)
	if err != nil {
		return err
	}
	content, err := x.body(maxFileBytes, "load it with the tenet command")
	if err != nil {
		return err
	}
	for _, verb := range []string{transport.VerbWrite, transport.VerbPreview} {
		var stop func()
		ctx, stop = x.caller.within(ctx, strings.TrimSuffix(x.subject, "load")+verb)
		defer stop()
	}
	to := target{Shard: x.caller.client.Shard(x.request.PathValue("shard")), view: x.request.PathValue("view")}
	if to.view != "" {
		to.Shard = client.Shard(x.caller.client.View(to.view))
	}
	reply, err := request.load(ctx, to, x.caller.user, content, options)
	if err != nil {
		return causeOf(ctx, err)
	}
	return x.response.send(reply)
}

func tableOptions(given url.Values) (importer.Options, error) {
	var options importer.Options
	flags := tableFlags(&options)
	for name, values := range given {
		for _, value := range values {
			if err := flags.Set(name, value); err != nil {
				return options, misread(err)
			}
		}
	}
	return options, nil
}

// target is a shard or, if view is set, the partitioned view of that name.
type target struct {
	client.Shard
	view string
}

func (r LoadRequest) load(ctx context.Context, to target, author string, content []byte, options importer.Options) (reply LoadReply, err error) {
	w := client.Write{
		ID: r.ID, Source: r.Source, Context: r.Context, Replace: r.Replace, MaxRemoved: r.MaxRemoved,
		IfRevision: r.IfRevision, TTL: r.TTL, Author: author, Note: r.Note, Plan: r.Preview && to.view == "",
	}
	bulk := client.Bulk{Preview: w.Plan, Repeatable: r.Predicate != ""}
	if r.Predicate == "" {
		w.Text, reply.File, err = readSentences(content, options.Encoding)
	} else {
		reply.File, err = r.readTable(ctx, to.Shard, &w, &bulk, content, options)
	}
	if err != nil {
		return reply, err
	}
	if reply.File.Sentences == 0 && r.Replace && r.MaxRemoved == nil {
		return reply, transport.Errorf(transport.CodeMalformed, "the file is empty, so replace would remove all that the source states: give max_removed to allow that")
	}
	switch {
	case to.view == "":
		reply.WriteReply, err = to.Load(ctx, w, bulk)
	case r.Preview:
		err = to.previewView(ctx, w, bulk, &reply)
	default:
		var written transport.ViewWriteReply
		written, err = client.View(to.Shard).Load(ctx, w, bulk)
		reply.WriteReply, reply.Revisions = written.WriteReply, written.Revisions
	}
	return reply, err
}

// previewView gives only a note for a file that is past the limits of a view's preview, since it can be loaded all the same.
func (to target) previewView(ctx context.Context, w client.Write, bulk client.Bulk, reply *LoadReply) error {
	if w.Headers = nil; bulk.Sentences != nil {
		w.Assert = []sentence.Expr{}
		for s, err := range bulk.Sentences {
			if err != nil {
				return misread(err)
			}
			w.Assert = append(w.Assert, s)
		}
	}
	preview, err := client.View(to.Shard).Preview(ctx, map[string]client.Write{to.view: w})
	reply.Warnings = append([]engine.Warning{}, preview.Warnings...)
	if transport.HasCode(err, transport.CodeLimit) {
		reply.File.Notes = append(reply.File.Notes, "What follows from the file cannot be shown: "+transport.AsError(err).Message)
		return nil
	}
	reply.BeliefChanges, reply.Doubts, reply.Revisions = &preview.BeliefChanges, preview.Doubts, preview.Revisions
	return err
}

func readSentences(content []byte, encoding string) (string, FileReading, error) {
	text, err := importer.ReadText(importer.Stdin, bytes.NewReader(content), encoding)
	if err != nil {
		return "", FileReading{}, misread(err)
	}
	file := FileReading{Sample: []sentence.Expr{}}
	for s, err := range sentence.Read(strings.NewReader(text.Content)) {
		if err != nil {
			return "", file, err
		}
		if file.Sentences++; file.Sentences <= sampleSize {
			file.Sample = append(file.Sample, s)
		}
	}
	return text.Content, file, nil
}

// readTable reads a table as the shard knows its predicate, and puts it in the write.
func (r LoadRequest) readTable(ctx context.Context, shard client.Shard, w *client.Write, bulk *client.Bulk, content []byte, options importer.Options) (FileReading, error) {
	predicate := sentence.Symbol(r.Predicate).Text()
	known, err := importer.Describer(ctx, shard, *w, *bulk)([]string{predicate})
	if err != nil {
		return FileReading{}, err
	}
	table, err := importer.Read(ctx, predicate, r.Name, content, "", options, known[predicate])
	if err != nil {
		return FileReading{}, misread(err)
	}
	w.Headers, bulk.Sentences = importer.Sources{table}.Headers(), table.Sentences()
	file := FileReading{Sentences: table.Facts(), Columns: table.Columns(), Sample: []sentence.Expr{}, Notes: slices.Concat(table.Warnings, table.Notes)}
	for s, err := range table.Sentences() {
		if err != nil {
			return file, misread(err)
		}
		if file.Sample = append(file.Sample, s); len(file.Sample) == sampleSize {
			break
		}
	}
	return file, nil
}

// misread makes a refusal of a file, or of its flags, the caller's fault.
func misread(err error) error {
	if refusal, ok := errors.AsType[*importer.Error](err); ok {
		return &transport.Error{Code: transport.Code(refusal.Code), Message: refusal.Message, Line: refusal.Line, Column: refusal.Column}
	}
	return transport.Errorf(transport.CodeMalformed, "%w", err)
}
