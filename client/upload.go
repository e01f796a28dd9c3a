package client

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const (
	partsInFlight = 4
	// uploadTries bounds how often an upload starts again because its leader changed.
	uploadTries = 5
)

// Bulk adds to a write more sentences than are worth holding in a slice.
type Bulk struct {
	// Sentences are asserted too. An error among them ends the load before anything is sent.
	Sentences iter.Seq2[sentence.Expr, error]
	// Repeatable says that Sentences yields the same each time. They are then sent as they come, and never all held.
	// An error among them still changes nothing. Progress is not called, since the number of messages is unknown.
	Repeatable bool
	// Preview stores nothing, and says what would change.
	Preview bool
	// FactsOnly uses the subject that takes only plain facts and denials.
	FactsOnly bool
	// OwnSource uses the facts subject of the write's source, which can touch no other.
	OwnSource bool
	// Progress, if set, hears how many of the messages have been sent. It may be called concurrently.
	Progress func(sent, total int)
}

// Load is Write with more to it. Readers see all of it or none.
func (s Shard) Load(ctx context.Context, w Write, bulk Bulk) (transport.WriteReply, error) {
	subject := s.subject(transport.VerbWrite)
	switch {
	case bulk.Preview:
		subject = s.subject(transport.VerbPreview)
	case bulk.OwnSource && w.Source == "":
		return transport.WriteReply{}, transport.Errorf(transport.CodeMalformed, "the facts subject of a source needs that source: name it")
	case bulk.OwnSource:
		subject = s.to.client.subjects.SourceFacts(s.to.shard, cmp.Or(w.Context, engine.Universe), w.Source)
	case bulk.FactsOnly:
		subject = s.to.client.subjects.Facts(s.to.shard, cmp.Or(w.Context, engine.Universe))
	}
	if w.ID == "" && !bulk.Preview {
		w.ID = newID()
	}
	return load[transport.WriteReply](ctx, s.to, subject, w, bulk)
}

func load[Reply any](ctx context.Context, to service, subject string, w Write, bulk Bulk) (reply Reply, err error) {
	parts, progress := splitWrite(w, bulk.Sentences, to.client.partSize()), func(int) {}
	// Lines of text that the client printed would mean nothing to the caller.
	keepPlace := false
	if !bulk.Repeatable {
		var held []Write
		for part, err := range parts {
			if err != nil {
				return reply, err
			}
			held = append(held, part)
		}
		parts, keepPlace = eachOf(held), len(held) == 1 && bulk.Sentences == nil
		if bulk.Progress != nil && len(held) > 1 {
			progress = func(sent int) { bulk.Progress(sent, len(held)) }
		}
	}
	var unread error
	reply, err = sendParts[Reply](ctx, to, subject, progress, func(yield func(message, error) bool) {
		for part, err := range parts {
			unread = err
			if !yield(func(place transport.UploadPart) any { part.UploadPart = place; return part }, err) {
				return
			}
		}
	})
	if unread != nil {
		return reply, unread
	}
	if err != nil && !keepPlace {
		refusal := transport.AsError(err)
		refusal.Line, refusal.Column = 0, 0
		err = refusal
	}
	return reply, err
}

// partSize is how much text goes in one message. JSON's escapes can double printed sentences.
func (c *Client) partSize() int {
	return int(min(max(c.conn.MaxPayload(), 16<<10), 1<<20) * 2 / 5)
}

func eachOf[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func fitsOneMessage(w Write, size int) bool {
	var scratch []byte
	length := 3 * len(w.Text) // Unprinted text may have characters that JSON spells in six bytes.
	for _, list := range [][]sentence.Expr{w.Assert, w.Retract} {
		for _, s := range list {
			scratch = s.Append(scratch[:0])
			length += len(scratch) + len(`"",`)
		}
	}
	return length <= size
}

// splitWrite spreads a write's sentences over messages. The last one has the options. It stops after an error.
func splitWrite(w Write, more iter.Seq2[sentence.Expr, error], size int) iter.Seq2[Write, error] {
	if more == nil && fitsOneMessage(w, size) {
		return eachOf([]Write{w})
	}
	return func(yield func(Write, error) bool) {
		whole, err := w.Write()
		if err != nil {
			yield(Write{}, transport.AsError(err))
			return
		}
		var text []byte
		start, length := 0, 0
		for i, s := range whole.Retract {
			text = s.Append(text[:0])
			if length += len(text) + len(`"",`); length >= size || i == len(whole.Retract)-1 {
				if !yield(Write{Retract: whole.Retract[start : i+1]}, nil) {
					return
				}
				start, length = i+1, 0
			}
		}
		text = text[:0]
		for _, sentences := range []iter.Seq2[sentence.Expr, error]{eachOf(whole.Assert), more} {
			if sentences == nil {
				continue
			}
			for s, err := range sentences {
				if err != nil {
					yield(Write{}, err)
					return
				}
				before := len(text)
				if text = append(s.Append(text), '\n'); len(text) > size && before > 0 {
					if !yield(Write{Text: string(text[:before])}, nil) {
						return
					}
					text = append(text[:0], text[before:]...)
				}
			}
		}
		last := w
		last.Assert, last.Retract, last.Text = nil, nil, string(text)
		yield(last, nil)
	}
}

// splitLines cuts text into pieces that are joined again as they are. There is always one.
func splitLines(text string, size int) []string {
	var pieces []string
	for len(text) > size {
		cut := strings.LastIndexByte(text[:size], '\n') + 1
		if cut == 0 {
			for cut = size; cut > size-utf8.UTFMax && !utf8.RuneStart(text[cut]); {
				cut--
			}
		}
		pieces, text = append(pieces, text[:cut]), text[cut:]
	}
	return append(pieces, text)
}

// message makes one part of a request, given its place.
type message = func(transport.UploadPart) any

// upload sends a request of count messages, which one function makes.
func upload[Reply any](ctx context.Context, to service, subject string, count int, progress func(sent, total int), each message) (Reply, error) {
	return sendParts[Reply](ctx, to, subject, func(sent int) {
		if progress != nil {
			progress(sent, count)
		}
	}, eachOf(slices.Repeat([]message{each}, count)))
}

// sendParts sends a request of one message or more. Parts wait in the leader's memory, so a new leader needs them all again.
func sendParts[Reply any](ctx context.Context, to service, subject string, progress func(sent int), parts iter.Seq2[message, error]) (reply Reply, err error) {
	for try := 1; ; try++ {
		last, place, err := stage(ctx, to, subject, progress, parts)
		if err != nil {
			return reply, err
		}
		if place.Part == 0 {
			return call[Reply](ctx, to, subject, last(transport.UploadPart{}))
		}
		reply, err = call[Reply](ctx, to, subject, last(place))
		if !transport.HasCode(err, transport.CodeNotFound) || try == uploadTries {
			progress(place.Part + 1)
			return reply, err
		}
	}
}

// stage sends every part but the last, which it returns with its place.
func stage(ctx context.Context, to service, subject string, progress func(sent int), parts iter.Seq2[message, error]) (last message, place transport.UploadPart, err error) {
	var sent atomic.Int64
	group, staging := errgroup.WithContext(ctx)
	group.SetLimit(partsInFlight)
	for next, err := range parts {
		if err != nil || staging.Err() != nil {
			return nil, place, cmp.Or(group.Wait(), err, ctx.Err())
		}
		if last != nil {
			if place.Upload == "" {
				place.Upload = newID()
			}
			part := last(transport.UploadPart{Upload: place.Upload, Part: place.Part, More: true})
			group.Go(func() error {
				_, err := call[struct{}](staging, to, subject, part)
				if err == nil {
					progress(int(sent.Add(1)))
				}
				return err
			})
			place.Part++
		}
		last = next
	}
	return last, place, group.Wait()
}
