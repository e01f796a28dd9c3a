package leafhost

import (
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

// The calls, each the last token of its subject.
const (
	opPing     = "ping"
	opOpen     = "open"
	opExtend   = "extend"
	opChanges  = "changes"
	opAdvance  = "advance"
	opSuppose  = "suppose"
	opQuery    = "query"
	opDecide   = "decide"
	opWhy      = "why"
	opClashes  = "clashes"
	opSurvey   = "survey"
	opTaints   = "taints"
	opMembers  = "members"
	opWithhold = "withhold"
	opQualify  = "qualify"
	opLocate   = "locate"
	opCommits  = "commits"
	opTravel   = "travel"
	opCone     = "cone"
	opPremises = "premises"
	opCurrent  = "current"
	opHold     = "hold"
	opRelease  = "release"
	opProgram  = "program"
	opDrop     = "drop"
)

// protocol changes when one side could misread the other, so that such a pair cannot talk at all.
const protocol = "v2"

func leafSubject(s transport.Subjects, shard, op string) string {
	return s.Internal("leaf", shard, protocol, op)
}

// NoticeSubject is where a shard's leader says that it has a new revision.
// Notices may be lost or merged, so they only make a view prompt, never right.
func NoticeSubject(s transport.Subjects, shard string) string { return s.Internal("revision", shard) }

// NoticedRevision is the revision in a notice, or 0 if it holds none.
func NoticedRevision(notice *nats.Msg) uint64 {
	revision, _ := strconv.ParseUint(string(notice.Data), 10, 64)
	return revision
}

// token names a state of a leaf in one leader's memory.
type token string

// envelope wraps every call.
type envelope[T any] struct {
	// Call is the same when a call is sent again, so that a slow one is worked once.
	Call string `json:"call"`
	// Drop lists tokens that the caller has finished with.
	Drop []token `json:"drop,omitempty"`
	// Budget is what the request behind the call asked for.
	Budget transport.Duration `json:"budget,omitempty"`
	Body   T                  `json:"body"`
}

type none struct{}

type openRequest struct {
	Boundary []string `json:"boundary"`
	Contexts []string `json:"contexts"`
	// At is nil for the current revision.
	At *Kept `json:"at,omitempty"`
}

// Kept is a revision, and a holder that keeps it. A shard that was founded anew may have
// a revision of that number, but not the hold, and so cannot be taken for the old one.
type Kept struct {
	Holder   string `json:"holder"`
	Revision uint64 `json:"revision"`
}

type extendRequest struct {
	Token token            `json:"token"`
	Names composite.Packed `json:"names"`
}

// moveRequest moves leaves together: to the current revision, to what a write would make of their own, or To another.
type moveRequest struct {
	Tokens []token                `json:"tokens"`
	Write  transport.WriteRequest `json:"write,omitzero"`
	To     uint64                 `json:"to,omitempty"`
}

type stepsReply struct {
	Revision uint64 `json:"revision"`
	// Lineage differs once the shard is founded anew.
	Lineage string `json:"lineage,omitempty"`
	// Steps answer the contexts or tokens in order. There are none if an advance had nowhere to go.
	Steps    []step           `json:"steps,omitempty"`
	Warnings []engine.Warning `json:"warnings,omitempty"`
}

type step struct {
	Token        token               `json:"token"`
	Changes      composite.Packed    `json:"changes"`
	Rest         *rest               `json:"rest,omitempty"`
	Dependencies []engine.Dependency `json:"dependencies,omitempty"`
	Satisfiable  bool                `json:"satisfiable"`
	Reports      bool                `json:"reports,omitempty"`
	// Signs are left out if they are those of the state that the step came from.
	Signs *composite.Signs `json:"signs,omitempty"`
	composite.Needs
}

// Hold is what one handle or view keeps on one shard.
type Hold struct {
	Holder    string   `json:"holder"`
	Revisions []uint64 `json:"revisions,omitempty"`
	Digests   []string `json:"digests,omitempty"`
	// Heir lists holds that must still stand: those that kept Revisions until now.
	Heir []Kept `json:"heir,omitempty"`
	// Current and Programs ask for the current revision, and the current versions of these programs, as well.
	Current  bool               `json:"current,omitempty"`
	Programs []string           `json:"programs,omitempty"`
	TTL      transport.Duration `json:"ttl,omitempty"`
}

// Held answers a Hold's Current and Programs.
type Held struct {
	Revision uint64            `json:"revision"`
	Digests  map[string]string `json:"digests,omitempty"`
	// Host is different for every term of leadership.
	Host string `json:"host"`
}
