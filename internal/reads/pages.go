package reads

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sort"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Key is an item's place in an answer that may run through several lists.
type Key struct {
	List  int             `json:"l,omitempty"`
	Terms []sentence.Expr `json:"t,omitempty"`
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.List, other.List), slices.CompareFunc(k.Terms, other.Terms, sentence.Compare))
}

// Page asks for the items that follow a key or, with none, for the first.
type Page struct {
	After *Key `json:"after,omitempty"`
	Limit int  `json:"limit"`
}

// PageSize checks a request's limit, and gives the most items that its page may hold.
func PageSize(limit int) (int, error) {
	if limit < 0 {
		return 0, malformed("the limit cannot be negative")
	}
	return min(cmp.Or(limit, defaultPage), maxPage), nil
}

// Part is the items that a Page asked for, or as many as might fit one message.
type Part[Reply any] struct {
	Reply Reply `json:"reply"`
	More  bool  `json:"more,omitempty"`
}

// list is one of the lists in a reply.
type list interface {
	len() int
	key(i int) []sentence.Expr
	cut(from, to int)
}

type listOf[T any] struct {
	items *[]T
	keyOf func(T) []sentence.Expr
}

func (l listOf[T]) len() int                  { return len(*l.items) }
func (l listOf[T]) key(i int) []sentence.Expr { return l.keyOf((*l.items)[i]) }
func (l listOf[T]) cut(from, to int)          { *l.items = first((*l.items)[from:to], to-from) }

// lists lie end to end, each in the order of its keys.
type lists []list

func (ls lists) len() (n int) {
	for _, l := range ls {
		n += l.len()
	}
	return n
}

func (ls lists) key(i int) Key {
	place := 0
	for ; i >= ls[place].len(); place++ {
		i -= ls[place].len()
	}
	return Key{place, ls[place].key(i)}
}

func (ls lists) cut(from, to int) {
	for _, l := range ls {
		n := l.len()
		l.cut(min(from, n), min(to, n))
		from, to = max(from-n, 0), max(to-n, 0)
	}
}

// turnTo cuts whole lists down to a page, and reports whether more follow.
func (ls lists) turnTo(page Page) (more bool) {
	from, total := 0, ls.len()
	if page.After != nil {
		from = sort.Search(total, func(i int) bool { return ls.key(i).compare(*page.After) > 0 })
	}
	ls.cut(from, min(from+page.Limit, total))
	return from+page.Limit < total
}

// pager says how one kind of reply is paged.
type pager[Reply any] struct {
	lists func(*Reply) lists
	// warnings, if it is set, gives the place of a reply's.
	warnings func(*Reply) *[]engine.Warning
	// finish gives the reply as it travels.
	finish func(reply Reply, cursor string, at Snapshot) any
}

// turn is one request for a page.
type turn struct {
	asked question
	transport.Paging
	transport.ReadOptions
}

// page answers with as many items as are asked for and fit one message.
func (p pager[Reply]) page(
	ctx context.Context, s *Server, from Source, t turn, fetch func(context.Context, Snapshot, question, Page) (Part[Reply], error),
) (json.RawMessage, error) {
	most, err := PageSize(t.Limit)
	if err != nil {
		return nil, err
	}
	t.asked.Lenient = t.Lenient
	ctx, at, asked, after, err := open(ctx, from, t)
	if err != nil {
		return nil, err
	}
	part, err := fetch(ctx, at, asked, Page{after, most})
	if err != nil {
		return nil, err
	}
	if p.warnings != nil {
		warnings := p.warnings(&part.Reply)
		if *warnings, err = at.warnings(t.Strict, *warnings); err != nil {
			return nil, err
		}
	}
	all := p.lists(&part.Reply)
	encoded, n, err := Fit(all.len(), s.Room(), func(n int) any {
		reply, next := part.Reply, ""
		p.lists(&reply).cut(0, n)
		if n > 0 && (part.More || n < all.len()) {
			next = cursor{asked, at.Mark, all.key(n - 1)}.encode(at.Secret)
		}
		return p.finish(reply, next, at)
	})
	if at.Keep != nil && (part.More || n < all.len()) {
		at.Keep()
	}
	return encoded, err
}

// open returns the snapshot of a first page or, with a cursor, the snapshot that the first page had.
func open(ctx context.Context, from Source, t turn) (_ context.Context, at Snapshot, asked question, after *Key, err error) {
	if t.Cursor == "" {
		ctx, at, err = see(ctx, from, t.asked.want(t.ReadOptions, nil))
		return ctx, at, t.asked, nil, err
	}
	c, err := decodeCursor(t.Cursor, t.asked)
	if err != nil {
		return ctx, at, asked, nil, err
	}
	if ctx, at, err = see(ctx, from, c.Asked.want(t.ReadOptions, &c.Mark)); err != nil {
		return ctx, at, asked, nil, err
	}
	return ctx, at, c.Asked, &c.After, c.check(at)
}

// Fit encodes the reply that holds the most items, up to n, that one message can. It
// returns how many that is. The reply is too large only if it is so with one item.
func Fit[Reply any](n, room int, build func(n int) Reply) (json.RawMessage, int, error) {
	for {
		encoded, err := transport.Marshal(build(n))
		if err != nil || len(encoded) <= room || n <= 1 {
			return encoded, n, err
		}
		n = max(1, int(0.95*float64(n)*float64(room)/float64(len(encoded))))
	}
}

// textBytes is less than e takes in any reply, and is quicker to find than by printing it.
func textBytes(e sentence.Expr) int {
	n := len(e.Text()) + 1
	for _, item := range e.Items() {
		n += textBytes(item)
	}
	return n
}
