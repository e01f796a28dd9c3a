package leafhost

import (
	"math"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// The calls, each the last token of its subject.
const (
	opPing    = "ping"
	opOpen    = "open"
	opExtend  = "extend"
	opAdvance = "advance"
	opSuppose = "suppose"
	opQuery   = "query"
	opWhy     = "why"
	opClashes = "clashes"
	opSurvey  = "survey"
	opCurrent = "current"
	opHold    = "hold"
	opRelease = "release"
	opProgram = "program"
)

func leafSubject(s transport.Subjects, shard, op string) string { return s.Internal("leaf", shard, op) }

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
	Body T       `json:"body"`
}

type none struct{}

// names is a list of engine.Name, compact because whole frontiers travel in it.
type names struct {
	Literals []sentence.Expr `json:"literals,omitempty"`
	Labels   []int64         `json:"labels,omitempty"`
}

const goneLabel = -1

func packNames(list []engine.Name) names {
	packed := names{make([]sentence.Expr, len(list)), make([]int64, len(list))}
	for i, n := range list {
		if packed.Literals[i], packed.Labels[i] = n.Literal, int64(n.Label); n.Gone {
			packed.Labels[i] = goneLabel
		}
	}
	return packed
}

func (n names) unpack() ([]engine.Name, error) {
	if len(n.Literals) != len(n.Labels) {
		return nil, transport.Errorf(transport.CodeMalformed, "%d names have %d labels", len(n.Literals), len(n.Labels))
	}
	list := make([]engine.Name, len(n.Literals))
	for i, label := range n.Labels {
		switch list[i].Literal = n.Literals[i]; {
		case label == goneLabel:
			list[i].Gone = true
		case label >= 0 && label <= math.MaxUint32:
			list[i].Label = engine.Label(label)
		default:
			return nil, transport.Errorf(transport.CodeMalformed, "%d is no label", label)
		}
	}
	return list, nil
}

type openRequest struct {
	Boundary []string `json:"boundary"`
	Contexts []string `json:"contexts"`
	// Revision is a held one, or nil for the current one.
	Revision *uint64 `json:"revision,omitempty"`
}

type extendRequest struct {
	Token token `json:"token"`
	Names names `json:"names"`
}

// moveRequest moves leaves together: to the current revision, or to what a write would make of their own.
type moveRequest struct {
	Tokens []token                `json:"tokens"`
	Write  transport.WriteRequest `json:"write,omitzero"`
}

type stepsReply struct {
	Revision uint64 `json:"revision"`
	// Steps answer the contexts or tokens in order. There are none if an advance had nowhere to go.
	Steps    []step           `json:"steps,omitempty"`
	Warnings []engine.Warning `json:"warnings,omitempty"`
}

type step struct {
	Token        token               `json:"token"`
	Changes      names               `json:"changes"`
	Dependencies []engine.Dependency `json:"dependencies,omitempty"`
	Satisfiable  bool                `json:"satisfiable"`
}

// readRequest is a read inside a leaf.
type readRequest struct {
	Token     token           `json:"token"`
	Sentences []sentence.Expr `json:"sentences,omitempty"`
	Supports  int             `json:"supports,omitempty"`
	Page      Page            `json:"page,omitzero"`
}

// Survey is what a leaf's shard says about predicates.
type Survey struct {
	Uses []engine.PredicateUse `json:"uses"`
	// Warnings are about the leaf's context.
	Warnings []engine.Warning `json:"warnings,omitempty"`
}

// Hold is what one handle or view keeps on one shard.
type Hold struct {
	Holder    string   `json:"holder"`
	Revisions []uint64 `json:"revisions,omitempty"`
	Digests   []string `json:"digests,omitempty"`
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
