// Package upload gathers a request that comes in parts, because it is too large for one message.
// Parts are soft state: nothing is replicated, and a new leader has none.
package upload

import (
	"sync"
	"time"

	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxUploads = 64
	maxParts   = 65536
	idleFor    = 2 * time.Minute
)

// Uploads holds parts until the last one arrives. It is safe for concurrent use.
type Uploads[Part any] struct {
	maxBytes int64

	mu    sync.Mutex
	open  map[key]*upload[Part]
	bytes int64
}

// key includes the subject, so that a part cannot be slipped to a writer with more rights.
type key struct{ subject, name string }

type upload[Part any] struct {
	parts   map[int]sized[Part]
	bytes   int64
	touched time.Time
}

type sized[Part any] struct {
	part  Part
	bytes int64
}

// New returns uploads that together hold at most maxBytes.
func New[Part any](maxBytes int64) *Uploads[Part] {
	return &Uploads[Part]{maxBytes: maxBytes, open: map[key]*upload[Part]{}}
}

// Add keeps a part and returns nil or, given the last one, returns them all in order. They stay
// until Drop, so that only the last need be sent again. If one is missing the error is not-found.
// A request that is in no upload is its own last part.
func (u *Uploads[Part]) Add(subject string, place transport.UploadPart, part Part, bytes int64) ([]Part, error) {
	switch {
	case place == transport.UploadPart{}:
		return []Part{part}, nil
	case place.Upload == "":
		return nil, transport.Errorf(transport.CodeMalformed, "part and more belong to an upload: name it in upload")
	case place.Part < 0 || place.Part >= maxParts:
		return nil, transport.Errorf(transport.CodeLimit, "the parts of an upload are numbered from 0 to %d: send larger ones", maxParts-1)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	k := key{subject, place.Upload}
	up, found := u.open[k]
	if !found {
		up = &upload[Part]{parts: map[int]sized[Part]{}}
	}
	if !place.More {
		return up.join(place.Part, part)
	}
	growth := bytes - up.parts[place.Part].bytes
	switch {
	case up.bytes+growth > u.maxBytes:
		u.forget(k)
		return nil, transport.Errorf(transport.CodeLimit,
			"the upload is over %d MiB, which is all that this shard has room for: split it into several sources, or give the shard more memory", u.maxBytes>>20)
	case u.bytes+growth > u.maxBytes, !found && len(u.open) >= maxUploads, memory.Crowded():
		return nil, transport.Errorf(transport.CodeOverloaded, "too many uploads are under way: try again shortly")
	}
	up.parts[place.Part], up.touched, u.open[k] = sized[Part]{part, bytes}, time.Now(), up
	up.bytes += growth
	u.bytes += growth
	return nil, nil
}

func (up *upload[Part]) join(before int, last Part) ([]Part, error) {
	whole := make([]Part, 0, len(up.parts)+1)
	for i := range before {
		p, found := up.parts[i]
		if !found {
			return nil, transport.Errorf(transport.CodeNotFound, "part %d of the upload is missing, perhaps because the leader changed: send every part again", i)
		}
		whole = append(whole, p.part)
	}
	if len(up.parts) > before {
		return nil, transport.Errorf(transport.CodeMalformed, "the upload has %d parts before its last, so that one is not part %d: number them from 0", len(up.parts), before)
	}
	return append(whole, last), nil
}

// Bytes is what all the uploads hold.
func (u *Uploads[Part]) Bytes() int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.bytes
}

// Drop forgets an upload, if there is one of that name.
func (u *Uploads[Part]) Drop(subject, name string) {
	if name == "" {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.forget(key{subject, name})
}

// Sweep forgets the uploads whose senders have given up.
func (u *Uploads[Part]) Sweep(now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for k, up := range u.open {
		if now.Sub(up.touched) > idleFor {
			u.forget(k)
		}
	}
}

func (u *Uploads[Part]) forget(k key) {
	if up, found := u.open[k]; found {
		u.bytes -= up.bytes
		delete(u.open, k)
	}
}
