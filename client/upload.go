package client

import (
	"cmp"
	"context"
	"iter"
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
	size := s.to.client.partSize()
	parts, err := splitWrite(w, bulk.Sentences, size)
	if err != nil {
		return transport.WriteReply{}, err
	}
	// Lines of text that the client printed would mean nothing to the caller.
	keepPlace := len(parts) == 1 && bulk.Sentences == nil
	reply, err := upload[transport.WriteReply](ctx, s.to, subject, len(parts), bulk.Progress, func(place transport.UploadPart) any {
		part := parts[place.Part]
		part.UploadPart = place
		return part
	})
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

// splitWrite spreads a write's sentences over messages. The last one has the options.
func splitWrite(w Write, more iter.Seq2[sentence.Expr, error], size int) ([]Write, error) {
	var parts []Write
	var scratch []byte
	if more == nil {
		length := 3 * len(w.Text) // Unprinted text may have characters that JSON spells in six bytes.
		for _, list := range [][]sentence.Expr{w.Assert, w.Retract} {
			for _, s := range list {
				scratch = s.Append(scratch[:0])
				length += len(scratch) + len(`"",`)
			}
		}
		if length <= size {
			return []Write{w}, nil
		}
	}
	whole, err := w.Write()
	if err != nil {
		return nil, transport.AsError(err)
	}

	start, length := 0, 0
	for i, s := range whole.Retract {
		scratch = s.Append(scratch[:0])
		if length += len(scratch) + len(`"",`); length >= size || i == len(whole.Retract)-1 {
			parts = append(parts, Write{Retract: whole.Retract[start : i+1]})
			start, length = i+1, 0
		}
	}
	var text []byte
	add := func(s sentence.Expr) {
		before := len(text)
		if text = append(s.Append(text), '\n'); len(text) > size && before > 0 {
			parts = append(parts, Write{Text: string(text[:before])})
			text = append(text[:0], text[before:]...)
		}
	}
	for _, s := range whole.Assert {
		add(s)
	}
	if more != nil {
		for s, err := range more {
			if err != nil {
				return nil, err
			}
			add(s)
		}
	}
	if len(w.Assert) > 0 {
		w.Assert = nil
	}
	w.Retract, w.Text = nil, string(text)
	return append(parts, w), nil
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

// upload sends a request of count messages. Parts wait in the leader's memory, so a new leader needs them all again.
func upload[Reply any](ctx context.Context, to service, subject string, count int,
	progress func(sent, total int), message func(transport.UploadPart) any,
) (reply Reply, err error) {
	if count == 1 {
		return call[Reply](ctx, to, subject, message(transport.UploadPart{}))
	}
	for range uploadTries {
		name := newID()
		var sent atomic.Int64
		group, staging := errgroup.WithContext(ctx)
		group.SetLimit(partsInFlight)
		for part := 0; part < count-1 && staging.Err() == nil; part++ {
			group.Go(func() error {
				_, err := call[struct{}](staging, to, subject, message(transport.UploadPart{Upload: name, Part: part, More: true}))
				if err == nil && progress != nil {
					progress(int(sent.Add(1)), count)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return reply, err
		}
		reply, err = call[Reply](ctx, to, subject, message(transport.UploadPart{Upload: name, Part: count - 1}))
		if !transport.HasCode(err, transport.CodeNotFound) {
			break
		}
	}
	if progress != nil {
		progress(count, count)
	}
	return reply, err
}
