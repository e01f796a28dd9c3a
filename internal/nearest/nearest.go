// Package nearest finds the name that a misspelt one was meant to be.
package nearest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds a name that is looked for, since a distance costs the product of two lengths.
const longest = 200

// Name returns the other known name that is the fewest edits away, if that is few enough
// for a slip, and else "". Letter case is free, and a tie goes to the first in byte order.
func Name(name string, known []string) string {
	if len(name) > longest {
		return ""
	}
	best, least := "", min(len(name)/3+1, 4)
	for _, candidate := range known {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) > least {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < len(name) && (distance < least || distance == least && (best == "" || candidate < best)) {
			best, least = candidate, distance
		}
	}
	return best
}

// Hint is the end of a message that suggests a name, or nothing if there is none.
func Hint(name string) string {
	if name == "" {
		return ""
	}
	return "; did you mean " + name + "?"
}
