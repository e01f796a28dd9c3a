package leafhost

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxUploads     = 16
	maxUploadParts = 1 << 16
	maxStagedBytes = 4 * composite.MaxDIMACSBytes
	uploadIdle     = 2 * time.Minute
)

func (h *Host) prepare(ctx context.Context, _ string, req *transport.PrepareRequest) (transport.PrepareReply, error) {
	reply := transport.PrepareReply{Name: req.Name, Staged: req.More}
	if req.More {
		return reply, h.uploads.stage(req.UploadPart, req.DIMACS)
	}
	if err := transport.CheckName("program", req.Name); err != nil {
		return reply, err
	}
	if req.Delete {
		if req.DIMACS != "" {
			return reply, transport.Errorf(transport.CodeMalformed, "give either dimacs or delete")
		}
		return reply, h.Shard.PutBlob(ctx, req.Name, nil)
	}
	text, err := h.uploads.finish(req.UploadPart, req.DIMACS)
	if err != nil {
		return reply, err
	}
	horn, err := composite.ReadDIMACS(strings.NewReader(text))
	if err != nil {
		return reply, err
	}
	data := []byte(text)
	digest := sha256.Sum256(data)
	reply.Digest = hex.EncodeToString(digest[:])
	reply.Variables, reply.Names, reply.Clauses = countVariables(horn), len(horn.Names), len(horn.Clauses)
	return reply, h.Shard.PutBlob(ctx, req.Name, data)
}

func countVariables(horn *composite.Horn) int {
	used := map[int]bool{}
	for v := range horn.Names {
		used[v] = true
	}
	for _, clause := range horn.Clauses {
		used[clause.Then] = true
		for _, v := range clause.If {
			used[v] = true
		}
	}
	delete(used, composite.False)
	return len(used)
}

func (h *Host) program(ctx context.Context, digest string) ([]byte, error) {
	return h.Shard.Blob(ctx, digest)
}

// uploads are the programs whose parts are still arriving.
type uploads struct {
	lock   sync.Mutex
	byName map[string]*upload
	bytes  int
}

type upload struct {
	parts   map[int]string
	bytes   int
	touched time.Time
}

func (u *uploads) stage(at transport.UploadPart, text string) error {
	if at.Upload == "" || at.Part < 0 || at.Part >= maxUploadParts {
		return transport.Errorf(transport.CodeMalformed, "a part needs an upload name and a number from 0 to %d", maxUploadParts-1)
	}
	u.lock.Lock()
	defer u.lock.Unlock()
	up := u.byName[at.Upload]
	if up == nil && len(u.byName) >= maxUploads || u.bytes+len(text) > maxStagedBytes {
		return transport.Errorf(transport.CodeOverloaded, "too many programs are being uploaded: try again shortly")
	}
	if up == nil {
		if up = (&upload{parts: map[int]string{}}); u.byName == nil {
			u.byName = map[string]*upload{}
		}
		u.byName[at.Upload] = up
	}
	growth := len(text) - len(up.parts[at.Part])
	up.parts[at.Part], up.touched = text, time.Now()
	up.bytes, u.bytes = up.bytes+growth, u.bytes+growth
	if up.bytes > composite.MaxDIMACSBytes {
		u.remove(at.Upload)
		return transport.Errorf(transport.CodeLimit, "the program is longer than %d MiB: split it and join the parts", composite.MaxDIMACSBytes>>20)
	}
	return nil
}

// finish returns the whole text of the upload that last ends.
func (u *uploads) finish(at transport.UploadPart, last string) (string, error) {
	if at.Part == 0 {
		return last, nil
	}
	u.lock.Lock()
	defer u.lock.Unlock()
	up := u.byName[at.Upload]
	if up == nil || len(up.parts) != at.Part {
		return "", errMissingParts(at)
	}
	var whole strings.Builder
	for i := range at.Part {
		part, ok := up.parts[i]
		if !ok {
			return "", errMissingParts(at)
		}
		whole.WriteString(part)
	}
	u.remove(at.Upload)
	return whole.String() + last, nil
}

func errMissingParts(at transport.UploadPart) error {
	return transport.Errorf(transport.CodeNotFound, "this leader does not have exactly the %d earlier parts of the upload: send them all again", at.Part)
}

func (u *uploads) remove(name string) {
	u.bytes -= u.byName[name].bytes
	delete(u.byName, name)
}

func (u *uploads) sweep(now time.Time) {
	u.lock.Lock()
	defer u.lock.Unlock()
	for name, up := range u.byName {
		if now.Sub(up.touched) > uploadIdle {
			u.remove(name)
		}
	}
}
