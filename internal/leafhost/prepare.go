package leafhost

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/transport"
)

// maxStagedBytes bounds the programs whose parts are still arriving.
const maxStagedBytes = 4 * composite.MaxDIMACSBytes

func (h *Host) prepare(ctx context.Context, subject string, req *transport.PrepareRequest) (transport.PrepareReply, error) {
	reply := transport.PrepareReply{Name: req.Name, Staged: req.More}
	parts, err := h.uploads.Add(subject, req.UploadPart, req.DIMACS, int64(len(req.DIMACS)))
	if err != nil || req.More {
		return reply, err
	}
	h.uploads.Drop(subject, req.Upload)
	if err := transport.CheckName("program", req.Name); err != nil {
		return reply, err
	}
	if req.Delete {
		if req.DIMACS != "" {
			return reply, transport.Errorf(transport.CodeMalformed, "give either dimacs or delete")
		}
		return reply, h.Shard.PutBlob(ctx, req.Name, nil)
	}
	text := strings.Join(parts, "")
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
