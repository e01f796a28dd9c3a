package shard

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// question is all of a paged request that decides its answer.
type question struct {
	Verb        string        `json:"v"`
	Context     string        `json:"c,omitempty"`
	Query       sentence.Expr `json:"q,omitzero"`
	AllContexts bool          `json:"a,omitempty"`
	Source      string        `json:"s,omitempty"`
	Predicate   string        `json:"p,omitempty"`
	Kind        string        `json:"k,omitempty"`
}

// cursor holds all that is needed to go on. Answers come in content order, so any
// replica that still keeps the revision can give the next page.
type cursor struct {
	question
	Revision uint64 `json:"r"`
	Offset   int    `json:"o"`
}

func (c cursor) encode() string {
	encoded, _ := transport.Marshal(c) // Strings and numbers always encode.
	return base64.RawURLEncoding.EncodeToString(encoded)
}

func decodeCursor(text string, asked question) (cursor, error) {
	var c cursor
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	switch {
	case err != nil || json.Unmarshal(encoded, &c) != nil || c.Offset < 0:
		return c, malformed("the cursor is not one that a shard gave: send it as it came")
	case c.Verb != asked.Verb || !asked.Query.IsZero() && !asked.Query.Equal(c.Query) ||
		asked.Context != "" && asked.Context != contextOrUniverse(c.Context):
		return c, malformed("the cursor belongs to another request: send it with the one that gave it")
	}
	return c, nil
}

// listing is a whole answer, which makes the reply for any run of its items.
type listing struct {
	total int
	reply func(from, to int, cursor string) (any, error)
}

// listingKey is a cursor at offset 0.
type listingKey string

// page answers with as many items as are asked for and fit one message.
func (r reader) page(
	ctx context.Context, asked question, paging transport.Paging, o transport.ReadOptions, list func(*version, question) (listing, error),
) (json.RawMessage, error) {
	if paging.Limit < 0 {
		return nil, malformed("the limit cannot be negative")
	}
	at, whole, err := r.open(ctx, asked, paging.Cursor, o, list)
	if err != nil {
		return nil, err
	}
	from := min(at.Offset, whole.total)
	var failed error
	encoded, n, err := fit(min(cmp.Or(paging.Limit, defaultPage), maxPage, whole.total-from), r.room(), func(n int) (reply any) {
		var next string
		if at.Offset = from + n; at.Offset < whole.total {
			next = at.encode()
		}
		reply, failed = whole.reply(from, from+n, next)
		return reply
	})
	if from+n < whole.total {
		r.listings.put(at.key(), whole)
	}
	return encoded, cmp.Or(failed, err)
}

func (c cursor) key() listingKey {
	c.Offset = 0
	return listingKey(c.encode())
}

func (r reader) open(
	ctx context.Context, asked question, text string, o transport.ReadOptions, list func(*version, question) (listing, error),
) (at cursor, whole listing, err error) {
	var v *version
	if text == "" {
		if v, err = r.version(ctx, o); err != nil {
			return at, whole, err
		}
		whole, err = list(v, asked)
		return cursor{question: asked, Revision: v.revision}, whole, err
	}
	if at, err = decodeCursor(text, asked); err != nil {
		return at, whole, err
	}
	if whole, found := r.listings.get(at.key()); found {
		return at, whole, nil
	}
	if _, err = r.version(ctx, transport.ReadOptions{Stale: true, After: at.Revision}); err != nil {
		return at, whole, err
	}
	if v, err = r.history.at(at.Revision); errors.Is(err, raftfsm.ErrNotRetained) {
		err = notFound("the cursor has expired, with revision %d: ask again from the start", at.Revision)
	}
	if err == nil {
		whole, err = list(v, at.question)
	}
	return at, whole, err
}
