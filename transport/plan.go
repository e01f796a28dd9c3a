package transport

import "github.com/tenet-kb/tenet/engine"

// Plan is what a preview adds when it is asked for one: the premises that the write would change.
type Plan struct {
	// Rules counts and lists the rules, excepts and set/ forms. One that changes its strength or spelling is added.
	Rules PremiseChanges `json:"rules"`
	// Facts are the other premises, by predicate.
	Facts []PredicateChanges `json:"facts"`
	// Expiries are the premises that stay with another expiry, or none: each is in both lists, with its set/until. The renewal of a ttl is left out.
	Expiries PremiseChanges `json:"expiries"`
	// Contexts are those whose beliefs may change: first those whose premises do.
	Contexts []string `json:"contexts"`
	// Refusal is what refuse_if makes of the write. In a plan it does not fail the preview.
	Refusal *Error `json:"refusal,omitempty"`
	// IfSource, given to the write itself, refuses it if what its source states has changed since.
	IfSource string `json:"if_source,omitempty"`
	// Draft stands for the write, however large, in further previews of the shard and of its views, for a few minutes.
	Draft string `json:"draft,omitempty"`
}

// PremiseChanges are premises that come and go. The counts are exact even when the lists are cut short.
type PremiseChanges struct {
	Added        []engine.Premise `json:"added"`
	Removed      []engine.Premise `json:"removed"`
	AddedCount   int              `json:"added_count"`
	RemovedCount int              `json:"removed_count"`
}

// PredicateChanges counts the facts of one predicate that come and go, with the first few of each.
// Those of its denials are apart, under the name "not p".
type PredicateChanges struct {
	Predicate    string          `json:"predicate"`
	Added        []engine.Belief `json:"added"`
	Removed      []engine.Belief `json:"removed"`
	AddedCount   int             `json:"added_count"`
	RemovedCount int             `json:"removed_count"`
}
