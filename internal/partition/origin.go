package partition

import (
	"strings"
	"time"
)

// Origin is the write that stated a fact. It is zero if that has been forgotten.
type Origin struct {
	Time   time.Time `json:"time,omitzero"`
	Author string    `json:"author,omitempty"`
	Note   string    `json:"note,omitempty"`
}

// A store's times never go back, so the write by which a fact comes to a new owner has the first time in its note.
const (
	movedNote   = "moved; first stated at "
	unknownTime = "an unknown time"
)

// Moved is the note of a write that brings facts of this origin to a new owner. Its author is theirs.
func (o Origin) Moved() string {
	when := unknownTime
	if !o.Time.IsZero() {
		when = o.Time.UTC().Format(time.RFC3339Nano)
	}
	return movedNote + when + ": " + o.Note
}

// First gives the origin of what a write stated as a source, which is the write itself unless that was a move.
func (o Origin) First(source string) Origin {
	rest, moved := strings.CutPrefix(o.Note, movedNote)
	if source != Source || !moved {
		return o
	}
	when, note, _ := strings.Cut(rest, ": ")
	first, _ := time.Parse(time.RFC3339Nano, when) // An unknown time is zero.
	return Origin{first, o.Author, note}
}
