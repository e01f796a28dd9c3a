package client

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

// An archive is a zip file: a backup of each shard, and a manifest that also holds the views' definitions.
const (
	archiveFormat = 1
	archiveMagic  = "PK\x03\x04"
	manifestName  = "tenet.json"
	maxManifest   = 64 << 20
)

// Manifest says what an archive holds.
type Manifest struct {
	Format int             `json:"format"`
	Time   time.Time       `json:"time"`
	Shards []ArchivedShard `json:"shards"`
	Views  []ArchivedView  `json:"views"`
}

// ArchivedShard is the backup of one shard.
type ArchivedShard struct {
	Shard string `json:"shard"`
	// Identity is the one that its status gave.
	Identity string `json:"identity"`
	BackupInfo
}

func (s ArchivedShard) path() string { return "shards/" + s.Shard + ".backup" }

// ArchivedView is the definition of one view.
type ArchivedView struct {
	View       string                      `json:"view"`
	Definition transport.ViewCreateRequest `json:"definition"`
}

// BackupAll writes an archive of every view's definition and of every shard: those that Shards names, those
// that a view reads, and any others that are given. Each shard's copy is consistent, but they are taken one
// after another. It fails if one does not answer, and what was written is then of no use.
func (c *Client) BackupAll(ctx context.Context, to io.Writer, others ...string) (Manifest, error) {
	m := Manifest{Format: archiveFormat, Time: time.Now().UTC()}
	found, err := c.Shards(ctx)
	if err != nil {
		return Manifest{}, err
	}
	names := slices.Clone(found)
	if m.Views, err = c.definitions(ctx); err != nil {
		return Manifest{}, err
	}
	for _, view := range m.Views {
		for _, leaf := range view.Definition.Shards {
			names = append(names, leaf.Shard)
		}
		if common := view.Definition.Common; common != "" {
			names = append(names, common)
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(append(names, others...))))
	if len(names) == 0 {
		return Manifest{}, transport.Errorf(transport.CodeNotFound, "no shard was found under the prefix %s: check it, and the server", c.subjects.Prefix())
	}
	archive := zip.NewWriter(to)
	for _, name := range names {
		shard, err := c.known(name).archive(ctx, archive, m.Time)
		if errors.Is(err, nats.ErrNoResponders) && slices.Contains(found, name) {
			err = fmt.Errorf("%w; if it has been retired, delete the stream that takes %s", err, c.subjects.Ingest(name))
		}
		if err != nil {
			return Manifest{}, fmt.Errorf("back up the shard %s: %w", name, err)
		}
		m.Shards = append(m.Shards, shard)
	}
	file, err := archive.CreateHeader(&zip.FileHeader{Name: manifestName, Modified: m.Time})
	if err != nil {
		return Manifest{}, err
	}
	return m, errors.Join(json.NewEncoder(file).Encode(m), archive.Close())
}

// known is a shard whose name is no slip, so that its silence is waited out, as after a restart of NATS.
func (c *Client) known(shard string) Shard {
	c.answered.Store(shard, true)
	return c.Shard(shard)
}

func (c *Client) definitions(ctx context.Context) ([]ArchivedView, error) {
	views := []ArchivedView{}
	names, err := c.Views(ctx)
	if err != nil {
		// An installation that has never had a coordinator has no bucket, and no views.
		if none, failure := c.neverCoordinated(ctx); failure != nil || !none {
			return nil, err
		}
	}
	for _, name := range names {
		status, err := c.View(name).Status(ctx)
		switch {
		case err == nil:
			views = append(views, ArchivedView{name, status.ViewCreateRequest})
		case !transport.HasCode(err, transport.CodeNotFound):
			return nil, fmt.Errorf("read the view %s: %w", name, err)
		}
	}
	return views, nil
}

func (c *Client) neverCoordinated(ctx context.Context) (bool, error) {
	none, buckets := true, c.streams.KeyValueStoreNames(ctx)
	for name := range buckets.Name() {
		none = none && !strings.HasPrefix(name, c.subjects.Resource("views"))
	}
	return none, buckets.Error()
}

func (s Shard) archive(ctx context.Context, archive *zip.Writer, now time.Time) (ArchivedShard, error) {
	status, err := s.Status(ctx)
	if err != nil {
		return ArchivedShard{}, err
	}
	entry := ArchivedShard{Shard: s.to.shard, Identity: status.Identity}
	file, err := archive.CreateHeader(&zip.FileHeader{Name: entry.path(), Modified: now}) // A backup is compressed already.
	if err == nil {
		entry.BackupInfo, err = s.Backup(ctx, file)
	}
	return entry, err
}

// Archive is what BackupAll wrote, checked.
type Archive struct {
	Manifest
	files *zip.Reader
}

// IsArchive tells an archive from the backup of one shard.
func IsArchive(data []byte) bool { return bytes.HasPrefix(data, []byte(archiveMagic)) }

// OpenArchive checks the whole of an archive against its checksums.
func OpenArchive(data []byte) (*Archive, error) {
	damaged := func(err error) error {
		return transport.Errorf(transport.CodeMalformed, "the file is not a whole archive from backup --all: %w", err)
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	a := &Archive{files: files}
	manifest, err := a.read(manifestName, maxManifest)
	if err == nil {
		err = json.Unmarshal(manifest, &a.Manifest)
	}
	switch {
	case a.Format > archiveFormat:
		return nil, transport.Errorf(transport.CodeMalformed, "the archive is in format %d, and this release reads %d: use a newer tenet", a.Format, archiveFormat)
	case err != nil:
		return nil, damaged(err)
	}
	for _, shard := range a.Shards {
		if _, err := a.read(shard.path(), len(data)); err != nil {
			return nil, damaged(err)
		}
	}
	return a, nil
}

func (a *Archive) read(name string, limit int) ([]byte, error) {
	if info, err := fs.Stat(a.files, name); err == nil && info.Size() > int64(limit) {
		return nil, fmt.Errorf("%s unpacks to over %d bytes", name, limit)
	}
	return fs.ReadFile(a.files, name)
}

// Backup is the file of one shard, for Shard.Restore.
func (a *Archive) Backup(shard string) ([]byte, error) {
	for _, found := range a.Shards {
		if found.Shard == shard {
			return fs.ReadFile(a.files, found.path())
		}
	}
	return nil, transport.Errorf(transport.CodeNotFound, "the archive holds no shard called %s", shard)
}
