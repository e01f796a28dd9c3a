package reads

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// question is all of a paged request that decides its answer.
type question struct {
	Verb    string `json:"v"`
	Context string `json:"c,omitempty"`
	Query
	transport.Scope
	Lenient     bool   `json:"l,omitempty"`
	AllContexts bool   `json:"a,omitempty"`
	Source      string `json:"s,omitempty"`
	Predicate   string `json:"p,omitempty"`
	Kind        string `json:"k,omitempty"`
}

func (q question) want(options transport.ReadOptions, resume *Mark) Want {
	want := Want{ReadOptions: options, Scope: q.Scope, Resume: resume}
	want.Context, want.Lenient = q.Context, q.Lenient
	if q.Verb == transport.VerbPremises {
		want.Context = "" // there it is a filter
	}
	if !q.Body.IsZero() {
		want.About = []sentence.Expr{q.Body}
	}
	return want
}

// fields are those that the question gives, each as JSON.
func (q question) fields() (fields map[string]json.RawMessage) {
	encoded, _ := transport.Marshal(q) // Strings and sentences always encode.
	_ = json.Unmarshal(encoded, &fields)
	return fields
}

// continues reports whether q, which may leave any field out, asks what began asked.
func (q question) continues(began question) bool {
	if q.Context == engine.Universe && began.Context == "" {
		q.Context = ""
	}
	was := began.fields()
	for name, value := range q.fields() {
		if !bytes.Equal(value, was[name]) {
			return false
		}
	}
	return true
}

// cursor holds all that is needed to go on.
type cursor struct {
	Asked question `json:"q"`
	Mark
	After Key `json:"k"`
}

const sealBytes = 16

func seal(secret string, payload []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	return mac.Sum(nil)[:sealBytes]
}

// encode seals the cursor, so that a client cannot change it to read another revision.
func (c cursor) encode(secret string) string {
	payload, _ := transport.Marshal(c) // Strings, numbers and sentences always encode.
	return base64.RawURLEncoding.EncodeToString(append(seal(secret, payload), payload...))
}

// sealedCursor is a cursor as it came. Only its snapshot knows the secret that it should be sealed with.
type sealedCursor struct {
	cursor
	seal, payload []byte
}

func decodeCursor(text string, asked question) (c sealedCursor, err error) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(data) < sealBytes || json.NewDecoder(bytes.NewReader(data[sealBytes:])).Decode(&c.cursor) != nil {
		return c, malformed("the cursor is not one that a reply gave: send it as it came")
	}
	if !asked.continues(c.Asked) {
		return c, malformed("the cursor belongs to another request: send it with the one that gave it")
	}
	c.seal, c.payload = data[:sealBytes], data[sealBytes:]
	return c, nil
}

func (c sealedCursor) check(at Snapshot) error {
	if at.Mark != c.Mark || !hmac.Equal(c.seal, seal(at.Secret, c.payload)) {
		return malformed("the cursor was changed, or was given by another shard, view or handle: ask again from the start")
	}
	return nil
}

// Expired is the refusal of a cursor whose snapshot is no longer kept.
func Expired() error {
	return transport.Errorf(transport.CodeNotFound, "the cursor has expired: ask again from the start")
}
