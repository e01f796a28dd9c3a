package transport

// VerbPrepare is where a shard takes a Horn program. See Subjects.Shard.
const VerbPrepare = "prepare"

// PrepareRequest stores a Horn program on a shard, as the leaf (horn SHARD NAME).
// It replaces any program of that name, but not in the handles that were made from it.
type PrepareRequest struct {
	Name string `json:"name,omitempty"`
	// DIMACS is the program or, in an upload, its next piece.
	DIMACS string `json:"dimacs,omitempty"`
	// Delete removes the program instead.
	Delete bool `json:"delete,omitempty"`
	UploadPart
}

// PrepareReply describes the program that was stored.
type PrepareReply struct {
	Name string `json:"name"`
	// Digest is the SHA-256 of its text.
	Digest string `json:"digest,omitempty"`
	// Variables counts those that are named or used, and Names those that are named.
	Variables int `json:"variables"`
	Names     int `json:"names"`
	Clauses   int `json:"clauses"`
	// Staged acknowledges a part of an upload. Nothing is stored yet.
	Staged bool `json:"staged,omitempty"`
}
