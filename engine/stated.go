package engine

import "time"

// StatedPremise is a premise, with what a shard knows of it. The engine fills in only the Premise.
type StatedPremise struct {
	Premise
	// Expires is when it will be retracted, if it has a ttl.
	Expires time.Time `json:"expires,omitzero"`
	// Revision is the write that stated it so. The rest are that write's, unless it has been forgotten.
	Revision uint64    `json:"revision,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Author   string    `json:"author,omitempty"`
	Note     string    `json:"note,omitempty"`
	// Shard is set where a view lists its premises.
	Shard string `json:"shard,omitempty"`
}
