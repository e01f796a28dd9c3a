// Package writer makes all the changes to a shard. Step is its reasoning: a function of a State and a
// group of requests, with no I/O, clock or goroutine. Writer is the loop round it, which queues,
// proposes and replies.
//
// No reply, not even a refusal, leaves before what it rests on has committed.
package writer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
)

// Settings are fixed for the life of a State.
type Settings struct {
	Shard string
	// IDRetention is how long a write's id is remembered.
	IDRetention time.Duration
	// NoFeeds says that no context is watched, whatever the store holds.
	NoFeeds bool
	// Memory is the process's allowance, or 0 if it has none.
	Memory int64
	// Guard, if set, vets every write but a restore.
	Guard Guard
}

// State is a shard as it will be once all the entries that Step has made have committed.
type State struct {
	settings Settings
	value    *engine.Value
	// next holds the stamp of the next entry.
	next raftfsm.Entry

	// unstored are the entries that the store may not hold yet. A large one is kept without its writes.
	unstored []*raftfsm.Entry
	// pending are the replies that the store may not hold yet. Their Revision is the step of their entry.
	pending  map[string]raftfsm.Record
	expiries *expiries
	holds    *holds
	headers  *headers
	ingested Position
	// watches are the contexts with a feed. One is false while it cannot be settled.
	watches map[string]bool
	// settled is what the store will say of the default context, and troubled when that last failed to settle.
	settled  bool
	troubled time.Time
	// waste is the bytes of the terms that refused writes have left in the value.
	waste int64
	// cramped is when there was last no room to be rid of unused terms.
	cramped time.Time
}

// Load reads the state in which a term begins. The value is that of the store's revision.
func Load(settings Settings, term uint64, value *engine.Value, store *raftfsm.View) (*State, error) {
	at := store.State()
	s := &State{
		settings: settings, value: value, pending: map[string]raftfsm.Record{}, watches: map[string]bool{},
		next: raftfsm.Entry{Term: term, Step: at.Step, Base: at.Revision, Revision: at.Revision, Floor: at.Floor},
	}
	var errs [6]error
	var watched []string
	s.expiries, errs[0] = loadExpiries(store)
	s.holds, errs[1] = loadHolds(store)
	s.ingested, errs[2] = IngestPosition(store)
	s.headers, errs[4] = loadHeaders(store)
	s.settled, errs[5] = versions.Settled(store)
	if !settings.NoFeeds {
		watched, errs[3] = Watched(store)
	}
	for _, context := range watched {
		s.watches[context] = true
	}
	return s, errors.Join(errs[:]...)
}

// Due is when the next premise or hold expires, in Unix nanoseconds.
func (s *State) Due() int64 { return min(s.expiries.next(), s.holds.byID.next()) }

// Request is a write, or a change to what else the shard replicates. Step fills in its Reply.
type Request struct {
	Write  *Write
	Change func(*Draft) error
	// Context, if set, ends when the write is given up. Limits bound its settle.
	Context context.Context
	Limits  engine.Limits
	Reply
}

// Reply is what a request is told once its entry has committed.
type Reply struct {
	Body json.RawMessage
	Err  error
}

// Group is the requests that share one entry, with all that Step needs to know of the world.
type Group struct {
	Requests []*Request
	Now      time.Time
	// Context, if set, ends with the term.
	Context context.Context
	// Full says that the process has no memory to spare, whatever the premises weigh. Crowded, if set, looks again.
	Full    bool
	Crowded func() bool
	// Room is how many bytes a reply may take.
	Room int
	// Answered are the replies to the group's ids that the store held, at StoredStep or later.
	Answered   []raftfsm.Record
	StoredStep uint64

	// Phase, if set, is told when a phase of the work begins, and returns what to call at its end.
	Phase func(name string) (end func())
	// Ahead, if set, is offered a guess at a large entry before that is settled. It may call guess on any goroutine.
	Ahead func(guess func() *raftfsm.Entry)
}

// Result is what a group comes to.
type Result struct {
	// Entry is made even by a group of refusals: only its commit shows that they were judged on the true state.
	Entry *raftfsm.Entry
	// Value is nil unless the entry makes a revision.
	Value *engine.Value
	Work  engine.Work
	// Rewatch says that the entry changes which contexts are watched.
	Rewatch bool
	// Unsettled says why the default context could not be settled.
	Unsettled error
	// Err says that the state is spoilt. The entry must not be proposed, and the term must end.
	Err error
}

// Draft is an entry that is being made.
type Draft struct {
	state *State
	group *Group
	// entry leads to the value of the state.
	entry *raftfsm.Entry
	// guessed says that the group's Ahead has been called.
	guessed bool
	// patience is more than usual if the default context is known to have been settled before.
	patience engine.Limits
	answered map[string]raftfsm.Record
	result   Result
}

// Step settles a group, in order, and moves the state on to what will hold once its entry has committed.
func Step(state *State, group Group) Result {
	entry := state.next
	entry.Time = group.Now.UnixNano()
	d := &Draft{state: state, group: &group, entry: &entry, result: Result{Entry: &entry}}
	state.unstored = slices.DeleteFunc(state.unstored, func(e *raftfsm.Entry) bool { return e.Step < group.StoredStep })
	d.recall()
	d.settle(group.Requests)
	if entry.Revision != entry.Base {
		d.phase("watched", d.settleDefault)
	}
	d.compact()
	if entry.Revision != entry.Base {
		d.result.Value = state.value
	}
	d.abandon(context.Cause(d.context())) // What was cut short by the end of the term has not been judged.
	state.noteUnstored(&entry)
	state.next = raftfsm.Entry{Term: entry.Term, Step: entry.Step + 1, Base: entry.Revision, Revision: entry.Revision, Floor: entry.Floor}
	return d.result
}

// log gives the next revision to a write, which the state's value holds already. One that names a later revision skips to it.
func (d *Draft) log(w raftfsm.Write) {
	w.Revision = max(w.Revision, d.entry.Revision+1)
	d.entry.Revision, d.entry.Writes = w.Revision, append(d.entry.Writes, w)
}

// Record adds replicated state other than a premise to the entry.
func (d *Draft) Record(r raftfsm.Record) { d.entry.Records = append(d.entry.Records, r) }

// Tick is how time enters a shard: it gives up the revisions below floor, and ends what is due.
func (d *Draft) Tick(floor uint64) error {
	d.entry.Floor = max(d.entry.Floor, floor)
	d.expireHolds()
	return d.expirePremises()
}

func (d *Draft) abandon(err error) { d.result.Err = cmp.Or(d.result.Err, err) }
