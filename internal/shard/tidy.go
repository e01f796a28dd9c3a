package shard

import (
	"time"
)

// feedPatience is how many times longer than Config.History a revision is kept for a feed that lags.
const feedPatience = 12

// tidy is the leader's clock. Time enters the shard only through the entries that it asks for.
func (l *leader) tidy() {
	var passed []milestone
	for pause(l.ctx, dutyPace) {
		now := time.Now()
		if len(passed) == 0 || now.Sub(passed[len(passed)-1].at) > l.config.History/10 {
			passed = append(passed, milestone{now, l.history.newest.Load().revision})
			l.uploads.dropIdle()
			l.backups.dropIdle(cacheIdle)
		}
		var floor uint64
		floor, passed = l.floor(passed, now)
		if floor <= l.store.State().Floor && l.due.Load() > now.UnixNano() {
			continue
		}
		err := l.change(l.ctx, func(w *writer) error {
			w.entry.Floor = max(w.entry.Floor, floor)
			w.expireHolds()
			return w.expirePremises()
		})
		if err != nil && l.ctx.Err() == nil {
			l.log.Warn("expiry is delayed", "error", err)
			pause(l.ctx, time.Second)
		}
	}
}

// milestone is the revision that was newest at a moment.
type milestone struct {
	at       time.Time
	revision uint64
}

// floor returns the oldest revision that is still wanted, and the milestones after it.
func (l *leader) floor(passed []milestone, now time.Time) (floor uint64, rest []milestone) {
	for len(passed) > 1 {
		m := passed[0]
		age := now.Sub(m.at)
		if age < l.config.History || age < feedPatience*l.config.History && m.revision > l.feeds.slowest() {
			break
		}
		floor, passed = m.revision, passed[1:]
	}
	return floor, passed
}
