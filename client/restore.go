package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenet-kb/tenet/transport"
)

// Restored says what RestoreAll did.
type Restored struct {
	// Shards were restored, and Kept were left alone: they have lost nothing, or have had this backup already.
	Shards []ShardAt `json:"shards"`
	Kept   []ShardAt `json:"kept"`
	// Views are as the archive defines them. KeptViews have been defined otherwise since, and were left alone.
	Views     []string `json:"views"`
	KeptViews []string `json:"kept_views"`
}

// ShardAt is a shard and its revision.
type ShardAt struct {
	Shard    string `json:"shard"`
	Revision uint64 `json:"revision"`
}

// RestoreAll brings back whatever has been lost since an archive was taken. All its shards must be running.
//
// Without replace, a shard that has survived or been restored is kept as it is, and one that has been founded anew
// is restored unless it states something. With replace, every shard and view becomes what it was.
// It goes on past a refusal, and returns what it did together with the errors.
func (c *Client) RestoreAll(ctx context.Context, archive *Archive, replace bool) (Restored, error) {
	done := Restored{Shards: []ShardAt{}, Kept: []ShardAt{}, Views: []string{}, KeptViews: []string{}}
	var lost []string
	for _, was := range archive.Shards {
		status, err := c.known(was.Shard).Status(ctx)
		if err != nil {
			return done, fmt.Errorf("nothing was restored: %w", err)
		}
		survived := status.Identity == was.Identity && status.Revision >= was.Revision
		if !replace && (survived || status.RestoredFrom == transport.BackupOrigin{Identity: was.Identity, Revision: was.Revision}) {
			done.Kept = append(done.Kept, ShardAt{was.Shard, status.Revision})
		} else {
			lost = append(lost, was.Shard)
		}
	}
	var failures error
	for _, name := range lost {
		var reply transport.WriteReply
		backup, err := archive.Backup(name)
		if err == nil {
			reply, err = c.Shard(name).Restore(ctx, backup, replace)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("the shard %s was not restored: %w", name, err))
			continue
		}
		done.Shards = append(done.Shards, ShardAt{name, reply.Revision})
	}
	c.answered.Store("", true) // The archive shows that there were coordinators, which may be reconnecting too.
	for _, view := range archive.Views {
		switch kept, err := c.View(view.View).restore(ctx, view.Definition, replace); {
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("the view %s was not restored: %w", view.View, err))
		case kept:
			done.KeptViews = append(done.KeptViews, view.View)
		default:
			done.Views = append(done.Views, view.View)
		}
	}
	return done, failures
}

func (v View) restore(ctx context.Context, definition transport.ViewCreateRequest, replace bool) (kept bool, _ error) {
	_, refusal := v.Define(ctx, definition)
	if !transport.HasCode(refusal, transport.CodeCondition) {
		return false, refusal
	}
	if _, err := v.Status(ctx); err != nil {
		return false, refusal // It was not refused for having another definition.
	}
	if !replace {
		return true, nil
	}
	err := v.Delete(ctx)
	if err == nil {
		_, err = v.Define(ctx, definition)
	}
	return false, err
}
