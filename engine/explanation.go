package engine

import "github.com/tenet-kb/tenet/engine/sentence"

// Explanation says why a sentence is believed, or why it is not.
type Explanation struct {
	// Sentence is the one asked about, under its representatives.
	Sentence sentence.Expr `json:"sentence"`
	Believed bool          `json:"believed"`
	Strength Class         `json:"strength"`
	// Proof has the sentence as step 0. A step that is used twice is listed once.
	Proof []Step `json:"proof,omitempty"`
	// Supports are other proofs, each with a different last step, when they were asked for.
	Supports [][]Step `json:"supports,omitempty"`
	// Clashes are the standing dilemmas and conflicts that the sentence is a member of or, failing those, that its proof rests on.
	Clashes []ExplainedClash `json:"clashes,omitempty"`
	// Contested says that it would not hold without the members of standing dilemmas and conflicts.
	Contested bool `json:"contested,omitempty"`
	// AllContested says that of every answer, where a pattern was asked about, and otherwise is Contested.
	AllContested bool `json:"all_contested,omitempty"`
	// Doubts are the first of those that the answer could rest on. Only a lenient reader gives any.
	Doubts []Violation `json:"doubts,omitempty"`
	Reason Reason      `json:"reason,omitempty"`
	Cause  *Cause      `json:"cause,omitempty"`
	// Others explain further answers, where a pattern was asked about: up to MaxExplainedAnswers in all.
	Others []Explanation `json:"others,omitempty"`
	// Answers counts all the answers to a pattern.
	Answers int `json:"answers,omitempty"`
}

// StepKind says what holds a step of a proof up.
type StepKind string

// The kinds of step.
const (
	// ByPremise is stated: see Stated. If it was spelled otherwise, From proves the merges.
	ByPremise StepKind = "premise"
	// ByRule is a firing of Rule on the steps in From. If a generator concluded Rule, From[0] proves that.
	ByRule StepKind = "rule"
	// ByDeclaration is derived by the declaration that From[0] proves, from the rest of From.
	ByDeclaration StepKind = "declaration"
	// ByReading reads From[0] along the genl edges in the rest of From.
	ByReading StepKind = "reading"
	// ByInheritance carries the claim From[0] by the declarations and links in the rest of From.
	ByInheritance StepKind = "inheritance"
	// ByImport came across a boundary; another leaf or a pin has its proof.
	ByImport StepKind = "import"
	// ByQuery is an answer to a query of several goals: From proves its literals, and Checks are its other goals.
	ByQuery StepKind = "query"
	// ByMerge says that two symbols are read as one. Checks are the facts that merged them.
	ByMerge StepKind = "merge"
)

// Step is one line of a proof.
type Step struct {
	Sentence sentence.Expr `json:"sentence"`
	Strength Class         `json:"strength"`
	By       StepKind      `json:"by"`
	// Rule is the rule that fired, as its author spelled it.
	Rule sentence.Expr `json:"rule,omitzero"`
	// RuleName is the name that set/named gives it.
	RuleName string `json:"rule_name,omitempty"`
	// Bindings are the values of Rule's variables, keyed by name.
	Bindings map[string]sentence.Expr `json:"bindings,omitempty"`
	// Stated says who states the premise or the rule, and where.
	Stated []StatedPremise `json:"stated,omitempty"`
	// From are the places in the same proof of the steps that this one rests on.
	From []int `json:"from,omitempty"`
	// Checks are the rule's guards and tests, filled in.
	Checks []sentence.Expr `json:"checks,omitempty"`
	// Shard is where the step lives, in a proof that crosses shards.
	Shard string `json:"shard,omitempty"`
	// Cut says that what the step rests on is left out. Ask why of its sentence to go on.
	Cut bool `json:"cut,omitempty"`
}

// ExplainedClash is a nogood with a proof of each believed member and ground.
type ExplainedClash struct {
	Clash
	Proofs [][]Step `json:"proofs,omitempty"`
}

// Reason says why a sentence is not believed.
type Reason string

// The reasons.
const (
	NotDerivable Reason = "not-derivable"
	Defeated     Reason = "defeated"
	Withdrawn    Reason = "withdrawn"
	Excepted     Reason = "excepted"
	Superseded   Reason = "superseded"
	Inert        Reason = "inert"
	Void         Reason = "void"
)

// Cause gives the particulars of a Reason.
type Cause struct {
	// Message says it in one sentence.
	Message string `json:"message"`
	// Nogood defeated the sentence or, if it is withdrawn, the last of RestsOn.
	Nogood *ExplainedClash `json:"nogood,omitempty"`
	// RestsOn is the chain from a withdrawn sentence down to what was defeated.
	RestsOn []sentence.Expr `json:"rests_on,omitempty"`
	// Rule is the rule whose guard failed, or whose firing is void.
	Rule     sentence.Expr `json:"rule,omitzero"`
	RuleName string        `json:"rule_name,omitempty"`
	// Guard is the guard that failed, filled in, or the except that hides the sentence.
	Guard sentence.Expr `json:"guard,omitzero"`
	// Matched are the facts that matched the guard, or that undercut a superseded reading.
	Matched []sentence.Expr `json:"matched,omitempty"`
	// Proofs are those of the facts that matched the guard.
	Proofs [][]Step `json:"proofs,omitempty"`
	// Nearest are the rules that came closest to concluding the sentence.
	Nearest []NearMiss `json:"nearest,omitempty"`
}

// NearMiss is a rule that could conclude a sentence, and how far its best attempt got.
type NearMiss struct {
	// Rule is zero where the goals are those of the question itself.
	Rule     sentence.Expr `json:"rule,omitzero"`
	RuleName string        `json:"rule_name,omitempty"`
	// Matched are goals that hold together, and Failed is one that holds for no match of them.
	Matched []sentence.Expr `json:"matched,omitempty"`
	Failed  sentence.Expr   `json:"failed"`
	// Branches are the goals at which the other branches of an or failed.
	Branches []sentence.Expr `json:"branches,omitempty"`
}
