package table

import "github.com/tenet-kb/tenet/engine/internal/tree"

// Label is a fact's class, then its depth. A smaller label is a better one, and
// every believed fact has a support made of facts with better labels. That is
// why no justification is stored, and why a cycle holds nothing up.
type Label = uint32

// The best label of each standing.
const (
	Monotonic Label = 0
	Default   Label = 1 << standingShift
	// Defeated marks a fact that has a support and is not believed. It is kept so that it can come back.
	Defeated Label = 2 << standingShift
	Absent   Label = tree.None

	standingShift = 30
)

// Standing is a label without its depth: Monotonic, Default, Defeated, or, for Absent, above them all.
func Standing(l Label) Label { return l >> standingShift << standingShift }

// Depth is a label without its class.
func Depth(l Label) int { return int(l - Standing(l)) }
