package shard

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/upload"
	"github.com/tenet-kb/tenet/transport"
)

// Uploads may hold a quarter of the allowance. Parts are kept as they were parsed until they take a thirty-second.
func maxUploadBytes() int64 { return memory.Allowance() / 4 }
func maxParsedBytes() int64 { return memory.Allowance() / 32 }

// writes reads the requests that change premises, and hands them to the writer.
type writes struct {
	factsPrefix string
	term        *replica.Term
	writer      *writer.Writer
	versions    *versions.Versions
	room        func() int
	drafts      *drafts
	uploads     *upload.Uploads[*writer.Write]
}

func newWrites(factsPrefix string, term *replica.Term, w *writer.Writer, v *versions.Versions, room func() int, d *drafts) *writes {
	return &writes{factsPrefix, term, w, v, room, d, upload.New[*writer.Write](maxUploadBytes())}
}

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
		return transport.Errorf(transport.CodeMalformed, "an array here is one sentence, and its strings are symbols: send several as text, or in the field assert or retract")
	}
	return t.SetShorthand(e.String())
}

func (w *writes) assert(ctx context.Context, subject string, req *textRequest, reply rpc.Responder) {
	if len(req.Retract)+len(req.Named) > 0 || !req.Where.IsZero() || req.Replace || reverts(&req.WriteRequest) {
		reply(nil, transport.Errorf(transport.CodeMalformed, "the assert subject only asserts: send this to the write subject"))
		return
	}
	w.write(ctx, subject, &req.WriteRequest, reply)
}

func (w *writes) retract(ctx context.Context, subject string, req *textRequest, reply rpc.Responder) {
	if len(req.Assert) > 0 || req.Replace || reverts(&req.WriteRequest) {
		reply(nil, transport.Errorf(transport.CodeMalformed, "the retract subject only retracts: send this to the write subject"))
		return
	}
	sentences, err := sentence.ParseAll(req.Text)
	if err != nil {
		reply(nil, err)
		return
	}
	req.Retract, req.Text = append(req.Retract, sentences...), ""
	w.write(ctx, subject, &req.WriteRequest, reply)
}

func reverts(req *transport.WriteRequest) bool { return req.Revert != nil || req.RevertTo != "" }

func (w *writes) write(ctx context.Context, subject string, req *transport.WriteRequest, reply rpc.Responder) {
	w.submit(ctx, subject, req, "", nil, reply)
}

func (w *writes) facts(ctx context.Context, subject string, req *transport.WriteRequest, reply rpc.Responder) {
	w.submit(ctx, subject, req, strings.TrimPrefix(subject, w.factsPrefix), nil, reply)
}

var staged = transport.WriteReply{Staged: true, Warnings: []engine.Warning{}}

func (w *writes) submit(ctx context.Context, subject string, req *transport.WriteRequest, confinement string, adjust func(*writer.Write) error, reply rpc.Responder) {
	if len(req.Describe) > 0 {
		if err := w.writer.Describe(ctx, req, func(r writer.Reply) { reply(r.Body, r.Err) }); err != nil {
			reply(nil, err)
		}
		return
	}
	wr, err := w.gather(subject, req, confinement)
	if wr == nil {
		reply(staged, err)
		return
	}
	if adjust != nil {
		if err := adjust(wr); err != nil {
			reply(nil, err)
			return
		}
	}
	if enqueue(ctx, w.writer, wr, reply) {
		w.uploads.Drop(subject, req.Upload)
	}
}

// enqueue reports whether the writer took the write. If not, its upload must stay, so that only its last message need be sent again.
func enqueue(ctx context.Context, to *writer.Writer, wr *writer.Write, reply rpc.Responder) bool {
	err := to.Submit(ctx, wr, func(r writer.Reply) { reply(r.Body, r.Err) })
	if err != nil {
		reply(nil, err)
	}
	return err == nil
}

// gather returns the whole write, or nil if req is only a part of one.
func (w *writes) gather(subject string, req *transport.WriteRequest, confinement string) (*writer.Write, error) {
	wr, err := writer.Read(req, confinement)
	if err != nil || req.UploadPart == (transport.UploadPart{}) {
		return wr, err
	}
	if req.More {
		wr = wr.Stage(w.uploads.Bytes()+wr.Weight > maxParsedBytes())
	}
	parts, err := w.uploads.Add(subject, req.UploadPart, wr, wr.Weight)
	if transport.HasCode(err, transport.CodeNotFound) {
		wr.Lost = err
		return wr, nil
	}
	if parts == nil {
		return nil, err
	}
	return writer.Join(parts), nil
}

// preview tries a write on the newest committed value, beside the writer, and drops the result.
func (w *writes) preview(ctx context.Context, subject string, req *transport.WriteRequest, reply rpc.Responder) {
	if len(req.Describe) > 0 {
		w.write(ctx, subject, req, reply)
		return
	}
	reply(w.try(ctx, subject, req))
}

func (w *writes) try(ctx context.Context, subject string, req *transport.WriteRequest) (json.RawMessage, error) {
	req.MarkPreview()
	wr, err := w.gather(subject, req, "")
	if err != nil {
		return nil, err
	}
	if wr == nil {
		return transport.Marshal(staged)
	}
	if err := w.term.Confirm(ctx); err != nil {
		return nil, err
	}
	ctx, limits, err := rpc.Budget(ctx, req.Budget)
	if err != nil {
		return nil, err
	}
	at := w.versions.Newest()
	wr.Guard = w.writer.Guard()
	if err := w.drafts.prepare(wr, req.Draft); err != nil {
		return nil, err
	}
	reply, err := wr.Preview(ctx, limits, at, w.room(), writer.Drafts{Store: w.drafts.store, Keep: w.drafts.keep})
	if err == nil || !transport.AsError(err).Retryable { // A slow preview may be stopped, and run again.
		w.uploads.Drop(subject, req.Upload)
	}
	return reply, err
}
