package engine

import "github.com/tenet-kb/tenet/engine/sentence"

// Belief is a believed fact and its class.
type Belief struct {
	Sentence sentence.Expr `json:"sentence"`
	Strength Class         `json:"strength"`
}

// Answer is one match of a query.
type Answer struct {
	// Sentence is the query with its variables filled in.
	Sentence sentence.Expr `json:"sentence"`
	Strength Class         `json:"strength"`
	// Bindings are keyed by variable name, without the question mark.
	Bindings map[string]sentence.Expr `json:"bindings"`
	// Values are the bindings again, for a read over the wire that asked for them typed.
	Values map[string]sentence.Value `json:"values,omitzero"`
	// Contested says that it would not hold without the members of standing dilemmas and conflicts.
	Contested bool `json:"contested"`
}

// Clash is a nogood: members that cannot all hold, and the grounds that convict them.
type Clash struct {
	Kind    string          `json:"kind"`
	Members []sentence.Expr `json:"members"`
	Grounds []sentence.Expr `json:"grounds"`
	// Firm says of each member whether it is monotonic or on the roster.
	Firm []bool `json:"firm"`
	// Conflict says that every member is firm.
	Conflict bool `json:"conflict,omitempty"`
	// Contexts are the most general contexts that read it. Only Value.Clashes fills them in.
	Contexts []string `json:"contexts,omitempty"`
}

// Merge is a set of symbols that are read as one.
type Merge struct {
	Representative sentence.Expr   `json:"representative"`
	Symbols        []sentence.Expr `json:"symbols"`
	// Grounds are the facts that merged them.
	Grounds  []sentence.Expr `json:"grounds"`
	Contexts []string        `json:"contexts,omitempty"`
}

// Violation is something that a rule or premise asks for and tenet does not do, or a doubt:
// a sign that a rule does not mean what its author thinks.
type Violation struct {
	// Kind is "void" or "undecided" or, for a doubt, "comparison", "operand", "version-order", "lookalike", "length",
	// "misfit", "backward" or "refused". A composition adds "off-boundary" and "stalled".
	Kind  string `json:"kind"`
	Doubt bool   `json:"doubt,omitempty"`
	// Sentence is the conclusion or, for a doubt, the goal at which it arises.
	Sentence sentence.Expr `json:"sentence,omitzero"`
	// Rule is zero for a doubt in a query itself.
	Rule     sentence.Expr `json:"rule,omitzero"`
	RuleName string        `json:"rule_name,omitempty"`
	// Facts are those that raise a doubt.
	Facts []sentence.Expr `json:"facts,omitempty"`
	// Message gives the cause, then the remedy.
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy,omitempty"`
	Contexts []string `json:"contexts,omitempty"`
	// Shard is where a doubt arises, in a composition.
	Shard string `json:"shard,omitempty"`
}

// Report lists what stands unsettled for a reader, in content order.
type Report struct {
	Dilemmas   []Clash     `json:"dilemmas"`
	Conflicts  []Clash     `json:"conflicts"`
	Merges     []Merge     `json:"merges"`
	Violations []Violation `json:"violations"`
	// Truncated says that there were more than MaxReports clashes, or violations, and only that many are listed.
	Truncated bool `json:"truncated,omitempty"`
}

// MaxChangedDoubts bounds the doubts that a Delta lists as opened, and as closed. One bad column can open a million.
const MaxChangedDoubts = 100

// Delta is the net difference between two sets of believed facts, in content order.
// A fact whose class changed is in Removed at its old class and in Added at its new one.
type Delta struct {
	Added   []Belief `json:"added"`
	Removed []Belief `json:"removed"`
	Opened  []Clash  `json:"opened"`
	Closed  []Clash  `json:"closed"`
	// DoubtsOpened and DoubtsClosed list up to MaxChangedDoubts each.
	DoubtsOpened []Violation `json:"doubts_opened,omitempty"`
	DoubtsClosed []Violation `json:"doubts_closed,omitempty"`
}

// Warning names a likely slip.
type Warning struct {
	// Kind is "unknown-predicate", "two-lengths", "unknown-context", "private-predicate" or "doubt".
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Nearest string `json:"nearest,omitempty"`
	Message string `json:"message"`
}

// Work counts what a settle or a query did. It does not depend on time.
type Work struct {
	Edits   int `json:"edits"`   // premises that changed for the reader
	Region  int `json:"region"`  // facts that lost their support and were derived again
	Derived int `json:"derived"` // facts that came into belief or rose in class
	Defeats int `json:"defeats"` // facts newly defeated
	Rounds  int `json:"rounds"`  // rounds of rule firing
	Steps   int `json:"steps"`   // index probes and rows visited
}

// PredicateUse says how a predicate is used at one length and polarity.
type PredicateUse struct {
	Name      string `json:"name"`
	Length    int    `json:"length"`
	Denied    bool   `json:"denied,omitempty"`
	Stated    int    `json:"stated"`    // premises, in all contexts
	Read      bool   `json:"read"`      // some rule has it as a goal
	Concluded bool   `json:"concluded"` // some rule or declaration can make it hold
}

// Profile names what costs a reader the most, dearest first.
type Profile struct {
	Rules      []RuleCost      `json:"rules"`
	Predicates []PredicateCost `json:"predicates"`
}

// RuleCost is the work that one rule has done since it was stated.
type RuleCost struct {
	Rule sentence.Expr `json:"rule"`
	// Name is the one that set/named gives it.
	Name    string `json:"name,omitempty"`
	Steps   int64  `json:"steps"`
	Firings int64  `json:"firings"`
}

// PredicateCost is the memory that one predicate's facts and indexes hold.
type PredicateCost struct {
	Name  string `json:"name"`
	Facts int    `json:"facts"`
	Bytes int64  `json:"bytes"`
}
