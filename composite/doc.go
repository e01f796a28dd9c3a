// Package composite joins knowledge bases across a boundary of shared predicates.
//
// A [State] is a composition at rest. It starts as one leaf: a propositional Horn
// program ([Boundary.Prepare]), a reader of an engine value ([Boundary.OpenLocal]), or
// anything else that implements [Leaf], such as a shard across a network. [Join] and
// [State.Pin] make new States from old ones. No State ever changes, all are safe for
// concurrent use, and each believes what one knowledge base holding all of it would.
//
// At rest every occurrence of a leaf has heard the same names and so is in the same
// state. A State therefore keeps no tree: only its distinct leaves, its pins and the
// true boundary names. That is why neither the depth of a term nor the sharing in it
// costs anything.
package composite
