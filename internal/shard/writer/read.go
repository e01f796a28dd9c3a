package writer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// MaxNameBytes bounds an id, a source, a context, an author, and the name of an upload.
	MaxNameBytes = 1024
	// unconfined begins the ids that did not come by a facts subject.
	unconfined   = "0:"
	maxNoteBytes = 4096
	maxTTL       = 10 * 365 * 24 * time.Hour
)

// Read checks a request. Confinement is what follows "facts." in its subject, if it came by one: a context, and perhaps a source.
func Read(req *transport.WriteRequest, confinement string) (*Write, error) {
	sentences, err := req.Write()
	if err != nil {
		return nil, err
	}
	wr := &Write{Write: sentences, request: req}
	scope := unconfined
	if confinement != "" {
		if scope, err = wr.confine(confinement); err != nil {
			return nil, err
		}
	}
	if req.ID != "" {
		wr.id = scope + req.ID
	}
	if err := cmp.Or(wr.checkSizes(), wr.checkOptions(), checkHeaders(req.Headers)); err != nil {
		return nil, err
	}
	for _, s := range wr.Retract {
		if _, err := wr.checkSentence(s); err != nil {
			return nil, err
		}
		wr.weigh(s)
	}
	for _, s := range wr.Assert {
		timed, err := wr.checkSentence(s)
		if err != nil {
			return nil, err
		}
		if timed {
			wr.timed++
		}
		wr.weigh(s)
		if mentions(s, "implies") {
			wr.rules, wr.computes = true, wr.computes || mentions(s, "evaluate")
		}
	}
	const exprBytes = 56
	wr.asserted, wr.samples, wr.Weight = len(wr.Assert), sample(wr.Assert), wr.terms*exprBytes+wr.text
	if wr.id != "" || req.Upload != "" {
		wr.sum = sumOf(wr.Assert, wr.Retract)
	}
	return wr, nil
}

// confine holds the write to a facts subject, and returns what sets its ids apart from those of writers with other rights.
func (wr *Write) confine(tokens string) (scope string, err error) {
	req := wr.request
	contextToken, sourceToken, sourced := strings.Cut(tokens, ".")
	context, err := transport.DecodeToken(contextToken)
	if err != nil {
		return "", err
	}
	switch {
	case req.Context != "" && req.Context != context:
		return "", malformed("this subject writes to %s alone, not to %.200s: leave the context out", context, req.Context)
	case req.Report || !req.RefuseIf.IsZero():
		return "", malformed("a facts subject takes neither report nor refuse_if, which would tell of other people's facts: leave them out, or use the write subject")
	case len(req.Named) > 0 || wr.reverts() || req.IfSource != "":
		return "", malformed("a facts subject takes none of named, revert, revert_to and if_source, which reach beyond its facts: use the write subject")
	case !req.Where.IsZero() && !sourced:
		return "", malformed("a where on this subject would count other people's facts: add the source to the subject, or use the write subject")
	case !req.Where.IsZero() && !engine.PlainPattern(req.Where):
		return "", malformed("%.200s is no pattern of plain facts or denials, which are all that a facts subject takes: use the write subject", req.Where)
	}
	wr.confined, wr.Context = true, context
	if !sourced {
		return strconv.Itoa(len(context)) + ":" + context, nil
	}
	source, err := transport.DecodeToken(sourceToken)
	if err == nil && req.Source != "" && req.Source != source {
		err = malformed("this subject writes for the source %s alone, not for %.200s: leave the source out", source, req.Source)
	}
	wr.Source = source
	return strconv.Quote(context) + strconv.Quote(source), err
}

func (wr *Write) checkSizes() error {
	req := wr.request
	for _, field := range [...]struct {
		name, value string
		most        int
	}{
		{"id", req.ID, MaxNameBytes}, {"source", wr.Source, MaxNameBytes}, {"context", wr.Context, MaxNameBytes},
		{"upload", req.Upload, MaxNameBytes}, {"author", req.Author, MaxNameBytes}, {"note", req.Note, maxNoteBytes},
	} {
		if len(field.value) > field.most {
			return transport.Errorf(transport.CodeLimit, "the %s is %d bytes long and the limit is %d: shorten it", field.name, len(field.value), field.most)
		}
	}
	return nil
}

func (wr *Write) checkOptions() error {
	req := wr.request
	selects := len(req.Named) > 0 || !req.Where.IsZero()
	switch {
	case len(req.Describe) > 0:
		return malformed("describe writes nothing, and needs a reply: send it alone, to the write subject")
	case (req.Plan || req.Draft != "") && !req.Previews():
		return malformed("plan and draft are for the preview subject: leave them out")
	case req.IfSource != "" && wr.Source == "":
		return malformed("if_source needs the source that the plan was made for")
	case wr.reverts() || req.Draft != "":
		return wr.checkRevert()
	case req.More && selects:
		return malformed("named and where are options of a whole upload: put them in its last part")
	case req.More: // The options of a part are not read.
	case req.Replace && wr.Source == "":
		return malformed("replace needs a source, whose premises it replaces")
	case req.EmptySource() && wr.Source == "" && (len(req.Retract) > 0 || selects):
		return malformed("the source is empty: name one, or leave the field out to retract from every source")
	case req.Replace && !req.Asserts() && req.MaxRemoved == nil && req.Part == 0:
		return malformed("this replace has neither assert nor text, so it would remove all that %s states: give max_removed to allow that", wr.Source)
	case req.MaxRemoved != nil && !req.Replace && req.Where.IsZero():
		return malformed("max_removed guards a replace or a where: give one, or leave it out")
	case req.MaxRemoved != nil && *req.MaxRemoved < 0:
		return malformed("max_removed cannot be negative")
	case time.Duration(req.TTL) > maxTTL:
		return transport.Errorf(transport.CodeLimit, "the ttl is over ten years: leave it out to keep the premises for good")
	}
	return nil
}

// checkSentence also reports whether s has a set/until.
func (wr *Write) checkSentence(s sentence.Expr) (timed bool, err error) {
	if s.IsZero() {
		return false, malformed("a sentence is empty: leave it out")
	}
	s, until, err := engine.Until(s)
	if err != nil || !wr.confined || engine.Plain(s) {
		return !until.IsZero(), err
	}
	_, err = engine.Write{Assert: []sentence.Expr{s}}.Asserted()
	return false, cmp.Or[error](err, s.Errorf(sentence.Malformed,
		"%.200s is not a plain fact or denial, which is all that a facts subject takes: send it to the write subject", s))
}

func mentions(e sentence.Expr, word string) bool {
	return e.Head() == word || slices.ContainsFunc(e.Items(), func(item sentence.Expr) bool { return mentions(item, word) })
}

func (t *tally) weigh(e sentence.Expr) {
	t.terms++
	t.text += int64(len(e.Text()))
	for _, item := range e.Items() {
		t.weigh(item)
	}
}

func malformed(format string, args ...any) error {
	return transport.Errorf(transport.CodeMalformed, format, args...)
}
