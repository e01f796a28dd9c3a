// Package web serves the HTTP API and the console, over package client alone.
//
// What must stay true:
//   - The gateway has no credentials. Each request travels on a NATS connection that was opened with its caller's.
//   - A reply that was cut short never looks whole.
package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/catalog"
	"github.com/tenet-kb/tenet/transport"
)

// The limits of one gateway. docs/http.md states them.
const (
	maxSockets     = 2048
	maxRequests    = 256
	maxStreams     = 512
	maxCallers     = 256
	maxHeaderBytes = 64 << 10
	// slowClient is how long a client may take to send its request, or to take one piece of a reply.
	slowClient = time.Minute
)

// Config says which cluster a Gateway serves, and to whom.
type Config struct {
	// Dial opens a connection to NATS with these options, and with no credentials besides.
	Dial   func(options ...nats.Option) (*nats.Conn, error)
	Prefix string
	// Hosts are the names by which it is reached, beyond localhost and its own address.
	Hosts    []string
	ReadOnly bool
	// Timeout bounds one request. The default is the client's.
	Timeout time.Duration
	Logger  *slog.Logger
}

// Gateway is the handler of the API and the console.
type Gateway struct {
	config    Config
	mux       *http.ServeMux
	callers   *callers
	origins   *origins
	telemetry *telemetry
	// requests and streams hold a token for each that is being served.
	requests, streams chan struct{}
	// streaming ends when the gateway stops, since a stream would outlast any wait.
	streaming  context.Context
	endStreams context.CancelFunc
}

// New returns a gateway, which must be closed.
func New(config Config) (*Gateway, error) {
	if _, err := transport.NewSubjects(config.Prefix); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	g := &Gateway{
		config: config, mux: http.NewServeMux(), callers: newCallers(config), origins: newOrigins(config.Hosts), telemetry: newTelemetry(),
		requests: make(chan struct{}, maxRequests), streams: make(chan struct{}, maxStreams),
	}
	g.streaming, g.endStreams = context.WithCancel(context.Background())
	routes := g.routes()
	for _, r := range routes {
		g.mux.Handle(r.method+" "+r.path(), g.serve(r))
	}
	g.mux.Handle("GET /v1/openapi.json", openAPI(routes))
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		g.mux.HandleFunc(method+" /v1/", g.noRoute)
	}
	g.mux.Handle("GET /", console())
	return g, nil
}

// Close closes every caller's connection.
func (g *Gateway) Close() { g.callers.close() }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if err := g.origins.check(r); err != nil {
		refuse(w, err)
		return
	}
	g.mux.ServeHTTP(w, r)
}

// route is one method of one path of the API.
type route struct {
	catalog.Subject
	method string
	// streams says that a request lasts for as long as its client listens.
	streams bool
	// extras are the parameters that it takes beside its request's fields.
	extras []parameter
	// consumes and produces are media types beside JSON.
	consumes string
	produces []string
	handle   func(ctx context.Context, x *exchange) error
}

func (r route) path() string { return "/v1/" + strings.ReplaceAll(r.Pattern, ".", "/") }

func (g *Gateway) routes() []route {
	var routes []route
	for _, s := range catalog.Subjects {
		if s.Effect > catalog.Change {
			continue
		}
		routes = append(routes, route{Subject: s, method: http.MethodPost, handle: post})
		// A preview's body does not fit a URL, and the GET of a watch is a stream.
		if verb := path.Ext(s.Pattern)[1:]; s.Effect == catalog.Read && verb != transport.VerbPreview && verb != transport.VerbWatch {
			routes = append(routes, readRoute(s))
		}
	}
	return append(routes, g.ownRoutes()...)
}

// exchange is one request, from a caller whom NATS has let in.
type exchange struct {
	route    route
	request  *http.Request
	response *response
	caller   *caller
	// subject is that of the route, with the request's names in it.
	subject string
}

func (g *Gateway) serve(r route) http.Handler {
	places := g.requests
	if r.streams {
		places = g.streams
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx, finish := g.telemetry.start(request, r)
		x := &exchange{route: r, request: request, response: newResponse(w)}
		err := g.admit(ctx, x, places)
		finish(err)
		switch {
		case err == nil:
		case x.response.begun:
			panic(http.ErrAbortHandler) // Only a broken connection tells the client that it has not had everything.
		default:
			refuse(w, err)
		}
	})
}

func (g *Gateway) admit(ctx context.Context, x *exchange, places chan struct{}) (err error) {
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	default:
		return transport.Errorf(transport.CodeOverloaded, "the gateway is serving %d such requests already: try again", cap(places))
	}
	if g.config.ReadOnly && x.route.Effect != catalog.Read {
		return errReadOnly
	}
	if x.subject, err = subjectOf(x.route.Subject, x.request); err != nil {
		return err
	}
	if x.caller, err = g.callers.acquire(x.request); err != nil {
		return err
	}
	defer g.callers.release(x.caller)
	ctx, stop := x.caller.within(ctx, x.subject)
	defer stop()
	if x.route.streams {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(g.streaming, cancel)()
	}
	return causeOf(ctx, x.route.handle(ctx, x))
}

// causeOf prefers the refusal that ended ctx to the failure that followed from it.
func causeOf(ctx context.Context, err error) error {
	if cause, ok := errors.AsType[*transport.Error](context.Cause(ctx)); ok && err != nil {
		return cause
	}
	return err
}

var errReadOnly = transport.Errorf(transport.CodeForbidden, "this gateway is read-only: make the change through another, or over NATS")

// subjectOf fills a pattern in. Each name becomes exactly one token, so no path can reach another subject.
func subjectOf(s catalog.Subject, request *http.Request) (string, error) {
	const maxTokenBytes = 1024 // NATS closes the connection of a client that sends a 4 KB subject.
	tokens := s.Tokens()
	for i, token := range tokens {
		kind, ok := catalog.Placeholder(token)
		if !ok {
			continue
		}
		name := request.PathValue(kind)
		if kind != "context" && kind != "source" {
			if err := transport.CheckName(kind, name); err != nil {
				return "", err
			}
		}
		if tokens[i] = transport.EncodeToken(name); len(tokens[i]) > maxTokenBytes {
			return "", transport.Errorf(transport.CodeLimit, "the %s name takes more than %d bytes in a subject: use a shorter one", kind, maxTokenBytes)
		}
	}
	return strings.Join(tokens, "."), nil
}

func (g *Gateway) noRoute(w http.ResponseWriter, r *http.Request) {
	asPost := r.Clone(r.Context())
	asPost.Method = http.MethodPost
	if _, pattern := g.mux.Handler(asPost); pattern != "POST /v1/" {
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, withStatus(http.StatusMethodNotAllowed, transport.Errorf(transport.CodeMalformed, "%.200s is no read: send it with POST", r.URL.Path)))
		return
	}
	refuse(w, transport.Errorf(transport.CodeNotFound,
		"there is no route %s %.200s: /v1/openapi.json lists them, and admin subjects are served over NATS alone", r.Method, r.URL.Path))
}
