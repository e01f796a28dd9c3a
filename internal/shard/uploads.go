package shard

import (
	"sync"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// uploads hold the parts of large requests until their last message arrives.
// They are soft state: nothing is replicated, and a new leader has none.
type uploads struct {
	mu     sync.Mutex
	open   map[uploadKey]*upload
	weight int64
}

// uploadKey includes the subject, so that a part cannot be slipped to a writer with more rights.
type uploadKey struct{ subject, name string }

type upload struct {
	parts   map[int]part
	weight  int64
	touched time.Time
}

type part struct {
	assert, retract []sentence.Expr
	data            []byte
	weight          int64
}

func newUploads() *uploads { return &uploads{open: map[uploadKey]*upload{}} }

// add keeps a part and returns nil or, given the last one, returns them all as one.
func (u *uploads) add(subject string, place transport.UploadPart, p part) (*part, error) {
	switch {
	case place.Upload == "":
		return nil, malformed("part and more belong to an upload: name it in upload")
	case place.Part < 0 || place.Part >= maxUploadParts:
		return nil, overLimit("the parts of an upload are numbered from 0 to %d: send larger ones", maxUploadParts-1)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	key := uploadKey{subject, place.Upload}
	up, found := u.open[key]
	if !found {
		up = &upload{parts: map[int]part{}}
	}
	if !place.More {
		return up.join(place, p)
	}
	growth := p.weight - up.parts[place.Part].weight
	switch {
	case up.weight+growth > maxUploadBytes:
		u.forget(key)
		return nil, overLimit("the upload would take over %d GiB of memory: split it into several sources", maxUploadBytes>>30)
	case u.weight+growth > maxUploadBytes, !found && len(u.open) >= maxUploads:
		return nil, transport.Errorf(transport.CodeOverloaded, "too many uploads are under way: try again shortly")
	}
	up.parts[place.Part], up.touched, u.open[key] = p, time.Now(), up
	up.weight += growth
	u.weight += growth
	return nil, nil
}

func (up *upload) join(place transport.UploadPart, last part) (*part, error) {
	asserted := len(last.assert)
	for i := range place.Part {
		p, found := up.parts[i]
		if !found {
			return nil, notFound("part %d of the upload is missing, perhaps because the leader changed: send every part again", i)
		}
		asserted += len(p.assert)
	}
	if len(up.parts) > place.Part {
		return nil, malformed("the upload has %d parts before its last, so that one is not part %d: number them from 0", len(up.parts), place.Part)
	}
	whole := &part{assert: make([]sentence.Expr, 0, asserted)}
	for i := range place.Part + 1 {
		p, found := up.parts[i]
		if !found {
			p = last
		}
		whole.assert, whole.retract = append(whole.assert, p.assert...), append(whole.retract, p.retract...)
		whole.data = append(whole.data, p.data...)
		whole.weight += p.weight
	}
	return whole, nil
}

func (u *uploads) drop(subject, name string) {
	if name == "" {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.forget(uploadKey{subject, name})
}

func (u *uploads) dropIdle() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for key, up := range u.open {
		if time.Since(up.touched) > uploadIdle {
			u.forget(key)
		}
	}
}

func (u *uploads) forget(key uploadKey) {
	if up, found := u.open[key]; found {
		u.weight -= up.weight
		delete(u.open, key)
	}
}
