package raftfsm

import (
	"crypto/sha256"
	"encoding/binary"
)

// The first byte of every Pebble key.
const (
	keyFormat     = 'v' // formatVersion
	keyOwner      = 'o' // Options.Owner
	keyLog        = 'l' // + index: a raft log entry
	keyStable     = 's' // + name: one of raft's stable values
	keyMark       = 'm' // the latest raft snapshot's metadata
	keyProgress   = 'p' // how far a large entry has been applied
	keyErased     = 'e' // the State.Forgets that this replica's files have been cleared for
	keyGeneration = 'g' // the generation in use
	keyData       = 'd' // + generation + section: the state machine
)

// Sections of a generation, besides the Tables. A place is the digest of a context and a source.
const (
	sectionState    = 'S' // State
	sectionPlaces   = 'N' // + place: its names
	sectionPremises = 'P' // + place, key: how the premise is stated now, and since when
	sectionExpiries = 'X' // + place, key: when it is due
	sectionWrites   = 'W' // + revision: who made it, and when
	sectionChanges  = 'E' // + revision, count: a chunk of its edits, each with what it replaced
	sectionHeld     = 'K' // + place, key, revision: a version that ended below the floor, and that a hold can see
	sectionIndex    = 'I' // + digest, last, first: a bitmap of the revisions that touched a Topic
	sectionIndexed  = 'J' // the revision up to which the index is whole
	sectionTwins    = 'A' // + a format 1 identity: see twins
	sectionScratch  = 'T' // used while migrating
)

const (
	revisionSize = 8
	digestSize   = 16
)

// generation prefixes one whole copy of the state machine. A snapshot is restored, and a
// store migrated, into the next generation, so that the swap is a single write.
type generation uint32

func (g generation) prefix() []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 64), keyData), uint32(g))
}

func (g generation) section(section byte) []byte { return append(g.prefix(), section) }

func (g generation) record(table Table, key string) []byte {
	return append(g.section(byte(table)), key...)
}

func (g generation) revision(section byte, revision uint64) []byte {
	return binary.BigEndian.AppendUint64(g.section(section), revision)
}

// revisions spans a section's keys for the revisions after one, up to and with another.
func (g generation) revisions(section byte, after, upTo uint64) span {
	return span{prefixEnd(g.revision(section, after)), prefixEnd(g.revision(section, upTo)), len(g.section(section))}
}

func (g generation) premise(section byte, id ID) []byte {
	place := digestOf(id.Context, id.Source)
	return append(append(g.section(section), place[:]...), id.Key...)
}

func logKey(index uint64) []byte { return binary.BigEndian.AppendUint64([]byte{keyLog}, index) }

// digest stands in keys for a pair of names, which may be long. Being a function of them, it needs no counter or lookup.
type digest [digestSize]byte

func digestOf(first, second string) digest {
	sum := sha256.Sum256(append(appendText(make([]byte, 0, 128), first), second...))
	return digest(sum[:digestSize])
}
