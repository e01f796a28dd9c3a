package client

import (
	"context"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// View is a join of leaves that follows their shards.
type View struct {
	Reader
}

// View returns the view with this name, without asking whether there is one.
func (c *Client) View(name string) View {
	return View{Reader{
		to:      service{client: c, err: transport.CheckName("view", name)},
		subject: func(verb string) string { return c.subjects.View(name, verb) },
		view:    name,
	}}
}

// Views names the views, in order.
func (c *Client) Views(ctx context.Context) ([]string, error) {
	reply, err := call[transport.ViewListReply](ctx, service{client: c}, c.subjects.Views(), struct{}{})
	return reply.Views, err
}

// Create joins these leaves over a boundary of predicates. The shards must be running.
func (v View) Create(ctx context.Context, boundary []string, leaves ...transport.ViewLeaf) (transport.ViewCreateReply, error) {
	return v.Define(ctx, transport.ViewCreateRequest{Shards: leaves, Boundary: boundary})
}

// Define is Create with every option, as Status gives them.
func (v View) Define(ctx context.Context, definition transport.ViewCreateRequest) (transport.ViewCreateReply, error) {
	return call[transport.ViewCreateReply](ctx, v.to, v.subject(transport.VerbCreate), definition)
}

// Update changes the fields of the definition that are not nil. If the view could not come to rest so, it stays as it was.
func (v View) Update(ctx context.Context, change transport.ViewUpdateRequest) (transport.ViewCreateReply, error) {
	return call[transport.ViewCreateReply](ctx, v.to, v.subject(transport.VerbUpdate), change)
}

// Delete ends the view. Its shards are not changed.
func (v View) Delete(ctx context.Context) error {
	_, err := call[struct{}](ctx, v.to, v.subject(transport.VerbDelete), struct{}{})
	return err
}

// Status returns the view's definition, and how far it has come.
func (v View) Status(ctx context.Context) (transport.ViewStatusReply, error) {
	return call[transport.ViewStatusReply](ctx, v.to, v.subject(transport.VerbStatus), struct{}{})
}

// Preview says what writes, by shard, would change on the boundary. It stores nothing.
func (v View) Preview(ctx context.Context, writes map[string]Write) (transport.ViewPreviewReply, error) {
	return call[transport.ViewPreviewReply](ctx, v.to, v.subject(transport.VerbPreview), transport.ViewPreviewRequest{Writes: writes, Budget: v.options.Budget})
}

// Handle is a composition frozen for good.
type Handle struct {
	Reader
}

// Handle returns the handle with this id, without asking whether there is one.
func (c *Client) Handle(id string) Handle {
	return Handle{Reader{to: service{client: c}, subject: c.subjects.Handle, scope: transport.Scope{Handle: id}}}
}

// CreateHandle freezes a term of Leaf, Horn, Join and Pin. A term over handles and views alone
// needs no boundary, and a ttl of 0 takes the coordinator's default.
func (c *Client) CreateHandle(ctx context.Context, term sentence.Expr, boundary []string, ttl time.Duration) (Handle, transport.HandleCreateReply, error) {
	return c.DefineHandle(ctx, transport.HandleCreateRequest{Term: term, Boundary: boundary, TTL: transport.Duration(ttl)})
}

// DefineHandle is CreateHandle with every option. A user who may not name every shard gets the same
// handle by way of each shard's and each view's own subject.
func (c *Client) DefineHandle(ctx context.Context, request transport.HandleCreateRequest) (Handle, transport.HandleCreateReply, error) {
	reply, err := call[transport.HandleCreateReply](ctx, service{client: c}, c.subjects.Handle(transport.VerbCreate), request)
	if transport.HasCode(err, transport.CodeForbidden) {
		reply, err = c.handleByParts(ctx, request)
	}
	return c.Handle(reply.Handle), reply, err
}

// ID names the handle to any coordinator.
func (h Handle) ID() string { return h.scope.Handle }

// Term stands for the handle inside another's term.
func (h Handle) Term() sentence.Expr { return sentence.Symbol(h.ID()) }

// Term stands for the view, as it is when a handle is made, inside that handle's term.
func (v View) Term() sentence.Expr { return sentence.Symbol(v.view) }

// Renew keeps the handle for ttl from now, and says when it will expire.
func (h Handle) Renew(ctx context.Context, ttl time.Duration) (time.Time, error) {
	request := transport.HandleRequest{Handle: h.ID(), TTL: transport.Duration(ttl)}
	reply, err := call[transport.HandleReply](ctx, h.to, h.subject(transport.VerbRenew), request)
	return reply.Expires, err
}

// Release frees the handle before it expires.
func (h Handle) Release(ctx context.Context) error {
	_, err := call[struct{}](ctx, h.to, h.subject(transport.VerbRelease), transport.HandleRequest{Handle: h.ID()})
	return err
}
