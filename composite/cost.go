package composite

import "go.opentelemetry.io/otel/attribute"

// Cost counts what one operation did. Over prepared leaves its time is proportional to one plus their sum.
type Cost struct {
	// Z counts the true names read from the operands.
	Z int `json:"z"`
	// K counts the names pinned.
	K int `json:"k"`
	// D counts the times that a name was passed on to a leaf.
	D int `json:"D"`
	// A counts the variables of prepared leaves that were marked true.
	A int `json:"A"`
	// E counts the antecedents of clauses that were visited.
	E int `json:"E"`
	// Leaves counts the leaves that a join took over from its smaller operands.
	Leaves int `json:"leaves"`
	// Rounds counts the times that a frontier went out to the leaves that are not prepared ones.
	Rounds int `json:"rounds"`
}

// Add counts other in c.
func (c *Cost) Add(other Cost) {
	c.Z += other.Z
	c.K += other.K
	c.D += other.D
	c.A += other.A
	c.E += other.E
	c.Leaves += other.Leaves
	c.Rounds += other.Rounds
}

// Attributes are the counts as attributes of a span.
func (c Cost) Attributes() []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("tenet.composite.z", c.Z),
		attribute.Int("tenet.composite.k", c.K),
		attribute.Int("tenet.composite.d", c.D),
		attribute.Int("tenet.composite.a", c.A),
		attribute.Int("tenet.composite.e", c.E),
		attribute.Int("tenet.composite.leaves", c.Leaves),
		attribute.Int("tenet.composite.rounds", c.Rounds),
	}
}
