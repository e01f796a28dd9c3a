// Package engine keeps what follows from a set of premises.
//
// A Value is immutable: applying a write returns a new one that shares almost
// everything with the old, at the cost of what the write affects. What a reader
// believes is a function of the premises that it sees and of nothing else.
// The package does no I/O. It reads a clock only to enforce limits, and no goroutine of its own outlives a call.
package engine
