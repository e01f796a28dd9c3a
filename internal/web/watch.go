package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/catalog"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// quietStream is how long a stream may go without a byte, which is less than proxies allow.
	quietStream = 15 * time.Second
	// staleEventID is how long a quiet stream keeps its id. One that is five minutes old needs leave to read the past.
	staleEventID = time.Minute
)

// WatchParameters are what the URL of a watch says.
type WatchParameters struct {
	Query   sentence.Expr    `json:"query"`
	Params  transport.Params `json:"params,omitempty"`
	Context string           `json:"context,omitempty"`
	// Shard is the leaf of a view to read inside.
	Shard string `json:"shard,omitempty"`
	// From starts with the first change after a moment, in place of the present answers.
	From transport.Moment `json:"from,omitempty"`
}

func watchRoute(place string) route {
	return route{
		Subject: catalog.Subject{
			Pattern: place + "." + transport.VerbWatch, Summary: "Follow a query's answers, as server-sent events",
			Request: reflect.TypeFor[WatchParameters](), Reply: reflect.TypeFor[transport.WatchedChange](),
		},
		method: http.MethodGet, streams: true, handle: watch,
	}
}

func watch(ctx context.Context, x *exchange) error {
	given, _, err := x.parameters()
	if err != nil {
		return err
	}
	var request WatchParameters
	if err := given.decode(&request); err != nil {
		return err
	}
	if request.Query.IsZero() {
		return transport.Errorf(transport.CodeMalformed, "the parameter query is missing: give one, such as (down ?x)")
	}
	query, err := engine.Bind(request.Query, request.Params.Terms())
	if err != nil {
		return err
	}
	reader := x.caller.client.Shard(x.request.PathValue("shard")).Reader
	if view := x.request.PathValue("view"); view != "" {
		reader = x.caller.client.View(view).Reader
		var stop func()
		ctx, stop = x.caller.within(ctx, "view."+view+"."+transport.VerbQuery)
		defer stop()
	}
	follow := transport.Follow{From: request.From}
	if id := x.request.Header.Get("Last-Event-ID"); id != "" {
		follow = transport.Follow{Cursor: id}
	}
	stream := &eventStream{response: x.response}
	err = causeOf(ctx, stream.follow(ctx, reader.In(request.Context).Inside(request.Shard), query, follow))
	if !x.response.begun {
		return err
	}
	if _, explained := errors.AsType[*transport.Error](context.Cause(ctx)); ctx.Err() != nil && !explained {
		err = transport.Errorf(transport.CodeUnavailable, "the stream was interrupted: go on from the last event's id")
	}
	return stream.send("event: error\n", transport.ErrorReply{Error: transport.AsError(err)})
}

// eventStream is a reply of server-sent events.
type eventStream struct {
	response         *response
	lastByte, lastID time.Time
}

// follow ends only with an error.
func (s *eventStream) follow(ctx context.Context, reader client.Reader, query sentence.Expr, from transport.Follow) error {
	for reply, err := range reader.Changes(ctx, query, from) {
		if err != nil {
			return err
		}
		if !s.response.begun {
			s.response.Header().Set("Content-Type", mediaEvents)
			s.response.Header().Set("X-Accel-Buffering", "no") // which nginx would otherwise do
			addWarnings(s.response.Header(), reply.Warnings)
			s.lastID = time.Now()
		}
		for _, change := range reply.Changes {
			if err := s.send(s.id(change.Cursor), change); err != nil {
				return err
			}
		}
		switch {
		case time.Since(s.lastID) > staleEventID:
			err = s.write(s.id(reply.Cursor) + "\n")
		case time.Since(s.lastByte) > quietStream:
			err = s.write(":\n\n")
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *eventStream) id(cursor string) string {
	s.lastID = time.Now()
	return "id: " + cursor + "\n"
}

// send relies on JSON having no line break, so that no sentence can start a field of its own.
func (s *eventStream) send(fields string, data any) error {
	text, err := transport.Marshal(data)
	if err != nil {
		return err
	}
	return s.write(fmt.Sprintf("%sdata: %s\n\n", fields, text))
}

func (s *eventStream) write(text string) error {
	s.lastByte = time.Now()
	if _, err := s.response.Write([]byte(text)); err != nil {
		return err
	}
	return s.response.control.Flush()
}
