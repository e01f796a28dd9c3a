package shard

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/upload"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxBackups     = 2
	backupIdle     = time.Minute
	backupPage     = 512 << 10
	maxBackupBytes = 4 << 30 // unpacked
)

// backups gives out backup files, and takes them in to be restored.
type backups struct {
	term    *replica.Term
	writer  *writer.Writer
	store   *raftfsm.Store
	room    func() int
	files   *idle.Cache[string, *backup]
	uploads *upload.Uploads[[]byte]
}

func newBackups(term *replica.Term, w *writer.Writer, store *raftfsm.Store, room func() int) *backups {
	files := idle.New[string, *backup](idle.Limits{Items: maxBackups, Idle: backupIdle})
	return &backups{term, w, store, room, files, upload.New[[]byte](maxUploadBytes())}
}

func (b *backups) sweep(now time.Time) {
	b.files.Sweep(now)
	b.uploads.Sweep(now)
}

// backup is a file that the leader keeps while it is fetched.
type backup struct {
	data     []byte
	digest   string
	revision uint64
}

func (b *backups) backup(ctx context.Context, _ string, req *transport.BackupRequest) (transport.BackupReply, error) {
	name, place, _ := strings.Cut(req.Cursor, ".")
	offset, _ := strconv.Atoi(place)
	file, found := b.files.Get(name)
	switch {
	case req.Cursor == "":
		var err error
		if file, err = b.takeBackup(ctx, req.History); err != nil {
			return transport.BackupReply{}, err
		}
		name = rand.Text()
		b.files.Put(name, file)
	case !found || offset <= 0 || offset >= len(file.data):
		return transport.BackupReply{}, transport.Errorf(transport.CodeNotFound, "that backup is no longer kept, perhaps because the leader changed: start again")
	}
	end := min(offset+min(backupPage, b.room()/2), len(file.data))
	reply := transport.BackupReply{Data: file.data[offset:end], Revision: file.revision, Size: len(file.data), SHA256: file.digest}
	if end < len(file.data) {
		reply.Cursor = fmt.Sprintf("%s.%d", name, end)
	}
	return reply, nil
}

func (b *backups) takeBackup(ctx context.Context, history bool) (*backup, error) {
	if err := b.term.Confirm(ctx); err != nil {
		return nil, err
	}
	store, err := b.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	var file bytes.Buffer
	if history {
		err = store.WriteBackupWithHistory(&boundedFile{&file, memory.Allowance() / historyBackupShare})
	} else {
		err = store.WriteBackup(&file)
	}
	if errors.Is(err, errHistoryTooLarge) {
		return nil, errHistoryTooLarge
	}
	if err != nil {
		return nil, err
	}
	return &backup{data: file.Bytes(), digest: hexDigest(file.Bytes()), revision: store.State().Revision}, nil
}

// A backup with history may take one part in historyBackupShare of the memory.
const historyBackupShare = 8

var errHistoryTooLarge = transport.Errorf(transport.CodeLimit,
	"the backup would take over an eighth of the shard's memory: leave its history out, forget some of that, or give the shard more memory")

type boundedFile struct {
	*bytes.Buffer
	most int64
}

func (f *boundedFile) Write(data []byte) (int, error) {
	if int64(f.Len()+len(data)) > f.most {
		return 0, errHistoryTooLarge
	}
	return f.Buffer.Write(data)
}

func (b *backups) restore(ctx context.Context, subject string, req *transport.RestoreRequest, reply rpc.Responder) {
	// The source is not used. It gives the request a digest that follows its data.
	options := transport.WriteRequest{ID: req.ID, Replace: req.Replace, Source: hexDigest(req.Data), UploadPart: req.UploadPart}
	if req.Replace {
		options.MaxRemoved = new(math.MaxInt) // It has no sentences, and means it.
	}
	wr, err := writer.Read(&options, "")
	var parts [][]byte
	if err == nil {
		parts, err = b.uploads.Add(subject, req.UploadPart, req.Data, int64(len(req.Data)))
	}
	switch {
	case transport.HasCode(err, transport.CodeNotFound):
		wr.Lost = err
	case err != nil || parts == nil:
		reply(staged, err)
		return
	default:
		if wr.Backup, err = readBackup(parts); err != nil {
			b.uploads.Drop(subject, req.Upload)
			reply(nil, err)
			return
		}
	}
	if enqueue(ctx, b.writer, wr, reply) {
		b.uploads.Drop(subject, req.Upload)
	}
}

// partsReader stops once what has been unpacked from it crowds the memory.
type partsReader struct {
	parts   [][]byte
	rest    []byte
	crowded bool
}

func (r *partsReader) Read(into []byte) (int, error) {
	for ; len(r.rest) == 0; r.rest, r.parts = r.parts[0], r.parts[1:] {
		if r.crowded = memory.Crowded(); r.crowded || len(r.parts) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func readBackup(parts [][]byte) (*raftfsm.Backup, error) {
	file := &partsReader{parts: parts}
	content, err := raftfsm.OpenBackup(file, maxBackupBytes)
	switch {
	case err != nil && file.crowded:
		return nil, transport.Errorf(transport.CodeLimit, "nothing was restored, since the backup does not fit: give the shard more memory")
	case errors.Is(err, raftfsm.ErrTooLarge):
		return nil, transport.Errorf(transport.CodeLimit, "%w", err)
	case err != nil:
		return nil, transport.Errorf(transport.CodeMalformed, "nothing was restored: %w", err)
	case content.Revision >= 1<<62:
		return nil, transport.Errorf(transport.CodeMalformed, "nothing was restored: no shard reaches the backup's revision")
	}
	return content, nil
}
