package host

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// followNote begins the note of a write by which a member follows. It ends with the revision, as in "follow policy@12".
	followNote = "follow "
	// maxLogged bounds the writes of one shard that a history or a watch goes through.
	maxLogged = 200_000
)

// follows gives the common revision that a write took a member to, or 0.
func follows(w raftfsm.Logged) uint64 {
	if w.Source != partition.Source || !strings.HasPrefix(w.Note, followNote) {
		return 0
	}
	revision, _ := strconv.ParseUint(w.Note[strings.LastIndexByte(w.Note, '@')+1:], 10, 64)
	return revision
}

// joined passes over a revision in which a member had yet to hear from the common shard. It took no write until it did.
func (h *Host) joined(ctx context.Context, store *raftfsm.View, revision uint64) (uint64, error) {
	v, err := h.config.Versions.Past(ctx, revision)
	if err != nil {
		return 0, h.gone(err, revision)
	}
	if r, err := h.roles.of(v.Value); err != nil || !r.isMember() || r.shape != nil {
		return revision, err
	}
	err = store.Writes(revision, math.MaxUint64, func(w raftfsm.Logged) bool {
		revision = w.Revision
		return follows(w) == 0
	})
	return revision, err
}

func (h *Host) log(ctx context.Context, req *partition.LogRequest) (reply partition.LogReply, err error) {
	now, err := h.newest()
	if err != nil {
		return reply, err
	}
	store, err := h.config.Store.View()
	if err != nil {
		return reply, err
	}
	defer store.Close()
	oldest, err := store.Oldest()
	if reply.Oldest = time.Unix(0, oldest); err != nil || req.Since >= now.revision {
		return reply, err
	}
	var unread error
	begun := req.Since != 0
	err = store.Writes(max(req.Since, store.State().Floor), cmp.Or(req.Until, now.revision), func(w raftfsm.Logged) bool {
		logged := partition.Logged{WriteInfo: past.InfoOf(w), Follows: follows(w)}
		if logged.Shard, begun = h.config.Shard, begun || logged.Follows >= req.SinceCommon; !begun {
			if logged.Follows != 0 {
				reply.Writes = []partition.Logged{logged}
			}
			return true
		}
		// Every write to the common shard is listed, since each is a revision that members come to.
		common := req.Keys == nil
		matters := common || logged.Follows != 0
		if logged.Shapes = common && w.Source == partition.Source; w.Source != partition.Source {
			unread = h.between(ctx, w.Revision-1, w.Revision, func(e engine.Edit) bool {
				if common {
					logged.Shapes = placement.Shapes(e.Sentence)
					return !logged.Shapes
				}
				slot, keyed, _ := req.Keys.Home(e.Sentence)
				matters = keyed && req.Need.Wants(e.Sentence) && (req.Slots == nil || req.Slots.Has(slot))
				return !matters
			})
		}
		if matters {
			reply.Writes = append(reply.Writes, logged)
		}
		if len(reply.Writes) > maxLogged {
			unread = transport.Errorf(transport.CodeLimit, "over %d writes to shard %s bear on the query: give a shorter stretch of time", maxLogged, h.config.Shard)
		}
		return unread == nil
	})
	return reply, cmp.Or(unread, h.gone(err, req.Since))
}
