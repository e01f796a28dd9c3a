package shard

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// backup is a file that the leader keeps while it is fetched.
type backup struct {
	data     []byte
	digest   string
	revision uint64
}

func (l *leader) backup(ctx context.Context, _ string, req *transport.BackupRequest) (transport.BackupReply, error) {
	name, place, _ := strings.Cut(req.Cursor, ".")
	offset, _ := strconv.Atoi(place)
	file, found := l.backups.get(name)
	switch {
	case req.Cursor == "":
		var err error
		if file, err = l.takeBackup(ctx); err != nil {
			return transport.BackupReply{}, err
		}
		name = rand.Text()
		l.backups.put(name, file)
	case !found || offset <= 0 || offset >= len(file.data):
		return transport.BackupReply{}, notFound("that backup is no longer kept, perhaps because the leader changed: start again")
	}
	end := min(offset+min(backupPage, l.room()/2), len(file.data))
	reply := transport.BackupReply{Data: file.data[offset:end], Revision: file.revision, Size: len(file.data), SHA256: file.digest}
	if end < len(file.data) {
		reply.Cursor = fmt.Sprintf("%s.%d", name, end)
	}
	return reply, nil
}

func (l *leader) takeBackup(ctx context.Context) (*backup, error) {
	if err := l.confirm(ctx); err != nil {
		return nil, err
	}
	store, err := l.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	var file bytes.Buffer
	if err := store.WriteBackup(&file); err != nil {
		return nil, err
	}
	return &backup{data: file.Bytes(), digest: hexDigest(file.Bytes()), revision: store.State().Revision}, nil
}

func (l *leader) restore(ctx context.Context, subject string, req *transport.RestoreRequest, reply rpc.Responder) {
	// The source is not used. It gives the request a digest that follows its data.
	wr, err := readWrite(&transport.WriteRequest{ID: req.ID, Replace: req.Replace, Source: hexDigest(req.Data), UploadPart: req.UploadPart}, "")
	whole := &part{data: req.Data, weight: int64(len(req.Data))}
	if err == nil && req.UploadPart != (transport.UploadPart{}) {
		whole, err = l.uploads.add(subject, req.UploadPart, *whole)
	}
	switch {
	case transport.HasCode(err, transport.CodeNotFound):
		wr.lost = err
	case err != nil || whole == nil:
		reply(staged, err)
		return
	default:
		if wr.backup, err = readBackup(whole.data); err != nil {
			l.uploads.drop(subject, req.Upload)
			reply(nil, err)
			return
		}
	}
	l.enqueue(ctx, subject, wr, reply)
}

func readBackup(data []byte) (*raftfsm.Entry, error) {
	content, err := raftfsm.ReadBackup(bytes.NewReader(data), maxBackupBytes)
	switch {
	case errors.Is(err, raftfsm.ErrTooLarge):
		return nil, overLimit("%w", err)
	case err != nil:
		return nil, malformed("nothing was restored: %w", err)
	case content.Revision >= 1<<62:
		return nil, malformed("nothing was restored: no shard reaches the backup's revision")
	}
	return content, nil
}

// restore is a write like any other, so feeds and views follow it, and revisions never go back.
func (w *writer) restore(wr *write) (*engine.Value, error) {
	if stated := w.value.Size(); (stated > 0 || len(w.holds.names) > 0) && !wr.Replace {
		return nil, transport.Errorf(transport.CodeCondition,
			"shard %s is not empty (it states %d premises): set replace to restore over it", w.config.Name, stated)
	}
	emptied, err := w.value.Replay(removals(w.value.Premises(engine.Filter{})))
	if err != nil {
		return nil, err
	}
	next, err := replay(emptied, slices.Values(wr.backup.Edits))
	if err != nil {
		return nil, err
	}

	for w.expiries.len() > 0 {
		w.clearExpiry(w.expiries.first())
	}
	for _, name := range slices.Collect(maps.Keys(w.holds.names)) {
		w.nameBlob(name, "", nil)
	}
	blobs := map[string][]byte{}
	for _, r := range wr.backup.Records {
		if r.Table == raftfsm.Blobs {
			blobs[r.Key] = r.Value
		}
	}
	for _, r := range wr.backup.Records {
		switch r.Table {
		case raftfsm.Expiries:
			w.setExpiry(r.Key, string(r.Value), r.Expires)
		case raftfsm.BlobNames:
			w.nameBlob(r.Key, string(r.Value), blobs[string(r.Value)])
		case raftfsm.Watches:
			w.setWatch(r.Key, len(r.Value) == 0)
		}
	}
	w.entry.Revision = max(w.entry.Revision, wr.backup.Revision)
	return next, nil
}
