package web

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

const (
	inboxHeader = "Tenet-Inbox-Prefix"
	// idleCaller is how long a connection is kept for its caller's next request.
	idleCaller = time.Minute
	// maxCredentialBytes keeps a login within the line that NATS will read.
	maxCredentialBytes = 3000
)

// login is all that decides what a connection may do.
type login struct{ user, password, token, inbox string }

func loginOf(r *http.Request) (login, error) {
	var l login
	authorization := r.Header.Get("Authorization")
	scheme, token, _ := strings.Cut(authorization, " ")
	if user, password, ok := r.BasicAuth(); ok {
		l.user, l.password = user, password
	} else if strings.EqualFold(scheme, "Bearer") {
		l.token = strings.TrimSpace(token)
	} else if authorization != "" {
		return l, failedLogin("the Authorization header is neither Basic nor Bearer")
	}
	if len(authorization) > maxCredentialBytes {
		return l, failedLogin(fmt.Sprintf("the credentials are longer than %d bytes", maxCredentialBytes))
	}
	if l.inbox = r.Header.Get(inboxHeader); l.inbox == "" && l.user != "" {
		l.inbox = "_INBOX_" + l.user
	}
	if len(l.inbox) > 256 || strings.ContainsFunc(l.inbox, func(c rune) bool { return c <= ' ' || c == '*' || c == '>' }) ||
		l.inbox != "" && strings.Contains("."+l.inbox+".", "..") {
		return l, transport.Errorf(transport.CodeMalformed,
			"%.64q cannot begin a reply subject: name the inbox prefix of this user's role in the header %s", l.inbox, inboxHeader)
	}
	return l, nil
}

func failedLogin(cause string) error {
	return withStatus(http.StatusUnauthorized,
		transport.Errorf(transport.CodeForbidden, "%s: give a NATS user and password as Basic credentials, or a token as Bearer", cause))
}

// key is a hash, so that finding it takes no time that depends on how nearly a secret was guessed.
func (l login) key() [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", l.user, l.password, l.token, l.inbox))
}

// caller is the NATS connection of one login.
type caller struct {
	user   string
	conn   *nats.Conn
	client *client.Client
	open   func() error

	// users and idle belong to the pool's lock.
	users int
	idle  *time.Timer
	key   [sha256.Size]byte

	mu sync.Mutex
	// waiting has the subject of each request under way.
	waiting map[*context.CancelCauseFunc]string
}

// callers is the pool of connections.
type callers struct {
	config Config
	mu     sync.Mutex
	byKey  map[[sha256.Size]byte]*caller
}

func newCallers(config Config) *callers {
	return &callers{config: config, byKey: map[[sha256.Size]byte]*caller{}}
}

// acquire returns the connection of the request's own login. It must be released.
func (p *callers) acquire(r *http.Request) (*caller, error) {
	l, err := loginOf(r)
	if err != nil {
		return nil, err
	}
	c, err := p.find(l)
	if err != nil {
		return nil, err
	}
	if err := c.open(); err != nil {
		p.forget(c)
		p.release(c)
		return nil, err
	}
	return c, nil
}

func (p *callers) find(l login) (*caller, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := l.key()
	c := p.byKey[key]
	if c == nil {
		if len(p.byKey) >= maxCallers && !p.dropOneIdle() {
			return nil, transport.Errorf(transport.CodeOverloaded, "the gateway is serving %d different logins already: try again", maxCallers)
		}
		c = &caller{user: l.user, key: key, waiting: map[*context.CancelCauseFunc]string{}}
		c.open = sync.OnceValue(func() error { return p.dial(c, l) })
		p.byKey[key] = c
	}
	if c.idle != nil {
		c.idle.Stop()
	}
	c.users++
	return c, nil
}

func (p *callers) dropOneIdle() bool {
	for _, c := range p.byKey {
		if c.users == 0 {
			p.drop(c)
			return true
		}
	}
	return false
}

// drop closes a connection that no request is using.
func (p *callers) drop(c *caller) {
	if p.byKey[c.key] == c {
		delete(p.byKey, c.key)
	}
	if c.conn != nil {
		c.conn.Close()
	}
}

// forget makes the login's next request open a new connection.
func (p *callers) forget(c *caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byKey[c.key] == c {
		delete(p.byKey, c.key)
	}
}

func (p *callers) release(c *caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.users--
	switch {
	case c.users > 0:
	case p.byKey[c.key] != c:
		p.drop(c)
	default:
		c.idle = time.AfterFunc(idleCaller, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if c.users == 0 {
				p.drop(c)
			}
		})
	}
}

func (p *callers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.dropOneIdle() {
	}
	clear(p.byKey) // The rest close when they are released.
}

// dial does not reconnect: a login is checked again after any loss, and a request fails rather than waits.
func (p *callers) dial(c *caller, l login) (err error) {
	options := []nats.Option{
		nats.Name("tenet web"), nats.NoReconnect(), nats.UserInfo(l.user, l.password), nats.Token(l.token),
		nats.PingInterval(5 * time.Second), nats.MaxPingsOutstanding(3),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.refused(err) }),
		nats.ClosedHandler(func(*nats.Conn) {
			p.forget(c)
			c.end(func(string) bool { return true },
				transport.Errorf(transport.CodeUnavailable, "the gateway lost its connection to NATS: try again, and repeat a write only with its id"))
		}),
	}
	if l.inbox != "" {
		options = append(options, nats.CustomInboxPrefix(l.inbox))
	}
	c.conn, err = p.config.Dial(options...)
	switch {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return failedLogin("NATS did not accept this login")
	case err != nil:
		p.config.Logger.Warn("cannot reach NATS", "error", err)
		return transport.Errorf(transport.CodeUnavailable, "the gateway cannot reach NATS: try again, and see its log")
	}
	if err := hearsReplies(c.conn); err != nil {
		return err
	}
	c.client, err = client.New(c.conn, client.Options{Prefix: p.config.Prefix, Timeout: p.config.Timeout})
	return err
}

// hearsReplies finds a forbidden inbox before anything is sent, since a write would be applied all the same.
func hearsReplies(conn *nats.Conn) error {
	inbox := conn.NewInbox()
	trial, err := conn.SubscribeSync(inbox + ".*")
	if err == nil {
		err = errors.Join(conn.Flush(), trial.Unsubscribe())
	}
	if errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
		return transport.Errorf(transport.CodeForbidden, "NATS does not let this user hear replies under %s: name its role's inbox prefix in the header %s",
			inbox[:strings.LastIndexByte(inbox, '.')], inboxHeader)
	}
	if err != nil {
		return transport.Errorf(transport.CodeUnavailable, "the gateway lost its connection to NATS: %w", err)
	}
	return nil
}

// within is ctx, ended with the cause if NATS forbids the subject or the connection is lost.
func (c *caller) within(ctx context.Context, subject string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[&cancel] = subject
	return ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, &cancel)
		cancel(nil)
	}
}

// refused hears every refusal, where the client sees only the last of those that come together.
func (c *caller) refused(err error) {
	_, quoted, found := strings.Cut(err.Error(), "Publish to ")
	forbidden, malformed := strconv.Unquote(quoted)
	if !errors.Is(err, nats.ErrPermissionViolation) || !found || malformed != nil {
		return
	}
	c.end(func(subject string) bool { return strings.HasSuffix(forbidden, "."+subject) },
		transport.Errorf(transport.CodeForbidden, "NATS does not let this user publish on %s: use a role that may", forbidden))
}

func (c *caller) end(matches func(subject string) bool, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for cancel, subject := range c.waiting {
		if matches(subject) {
			(*cancel)(cause)
		}
	}
}
