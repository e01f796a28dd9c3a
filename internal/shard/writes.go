package shard

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// textRequest is the body of assert and retract: sentences as text, or a write that names its options.
type textRequest struct{ transport.WriteRequest }

// SetPlainText also takes one sentence as JSON. No sentence's own text starts as a JSON string or array does.
func (t *textRequest) SetPlainText(text string) error {
	if start := strings.TrimSpace(text); !strings.HasPrefix(start, `"`) && !strings.HasPrefix(start, "[") {
		return t.SetShorthand(text)
	}
	var quoted string
	if json.Unmarshal([]byte(text), &quoted) == nil {
		return t.SetShorthand(quoted)
	}
	var e sentence.Expr
	if err := e.UnmarshalJSON([]byte(text)); err != nil {
		return err
	}
	if strings.HasPrefix(e.Head(), "(") {
		return malformed("an array here is one sentence, and its strings are symbols: send several as text, or in the field assert or retract")
	}
	return t.SetShorthand(e.String())
}

func (l *leader) assert(ctx context.Context, subject string, req *textRequest, reply rpc.Responder) {
	if len(req.Retract) > 0 || req.Replace {
		reply(nil, malformed("the assert subject only asserts: send this to the write subject"))
		return
	}
	l.write(ctx, subject, &req.WriteRequest, reply)
}

func (l *leader) retract(ctx context.Context, subject string, req *textRequest, reply rpc.Responder) {
	if len(req.Assert) > 0 || req.Replace {
		reply(nil, malformed("the retract subject only retracts: send this to the write subject"))
		return
	}
	sentences, err := sentence.ParseAll(req.Text)
	if err != nil {
		reply(nil, err)
		return
	}
	req.Retract, req.Text = append(req.Retract, sentences...), ""
	l.write(ctx, subject, &req.WriteRequest, reply)
}

func (l *leader) write(ctx context.Context, subject string, req *transport.WriteRequest, reply rpc.Responder) {
	l.submit(ctx, subject, req, "", reply)
}

func (l *leader) facts(ctx context.Context, subject string, req *transport.WriteRequest, reply rpc.Responder) {
	context, err := transport.DecodeToken(strings.TrimPrefix(subject, l.subject("facts.")))
	if err != nil {
		reply(nil, err)
		return
	}
	l.submit(ctx, subject, req, contextOrUniverse(context), reply)
}

var staged = transport.WriteReply{Staged: true, Warnings: []engine.Warning{}}

func (l *leader) submit(ctx context.Context, subject string, req *transport.WriteRequest, confinement string, reply rpc.Responder) {
	wr, err := l.gather(subject, req, confinement)
	if wr == nil {
		reply(staged, err)
		return
	}
	l.enqueue(ctx, subject, wr, reply)
}

func (l *leader) enqueue(ctx context.Context, subject string, wr *write, reply rpc.Responder) {
	upload := wr.request.Upload
	if err := l.queue.add(&job{ctx: ctx, write: wr, done: func(j *job) { reply(j.reply, j.err) }}); err != nil {
		reply(nil, err) // The upload stays, so only its last message need be sent again.
		return
	}
	l.uploads.drop(subject, upload)
}

// gather returns the whole write, or nil if req is only a part of one.
func (l *leader) gather(subject string, req *transport.WriteRequest, confinement string) (*write, error) {
	wr, err := readWrite(req, confinement)
	if err != nil || req.UploadPart == (transport.UploadPart{}) {
		return wr, err
	}
	whole, err := l.uploads.add(subject, req.UploadPart, part{assert: wr.Assert, retract: wr.Retract, weight: wr.weight})
	if transport.HasCode(err, transport.CodeNotFound) {
		wr.lost = err
		return wr, nil
	}
	if whole == nil {
		return nil, err
	}
	wr.Assert, wr.Retract, wr.weight = whole.assert, whole.retract, whole.weight
	return wr, nil
}

// preview tries a write on the newest committed value, beside the writer, and drops the result.
func (l *leader) preview(ctx context.Context, subject string, req *transport.WriteRequest) (json.RawMessage, error) {
	req.Report = true
	wr, err := l.gather(subject, req, "")
	if err != nil {
		return nil, err
	}
	if wr == nil {
		return transport.Marshal(staged)
	}
	v, err := l.current(ctx)
	if err != nil {
		return nil, err
	}
	l.uploads.drop(subject, req.Upload)
	next, reply, err := wr.try(v.value, v.revision, v.value.Apply)
	if err != nil {
		return nil, err
	}
	reply.Revision = v.revision
	return wr.encodeReply(next, reply, l.room())
}
