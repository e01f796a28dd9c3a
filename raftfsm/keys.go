package raftfsm

import "encoding/binary"

// The first byte of every Pebble key.
const (
	keyFormat     = 'v' // formatVersion
	keyOwner      = 'o' // Options.Owner
	keyLog        = 'l' // + index: a raft log entry
	keyStable     = 's' // + name: one of raft's stable values
	keyMark       = 'm' // the latest raft snapshot's metadata
	keyGeneration = 'g' // the generation in use
	keyData       = 'd' // + generation + section: the state machine
)

// Sections of a generation, besides the Tables.
const (
	sectionState    = 'S' // State
	sectionPremises = 'P' // + context, source, key + revision: how that revision left the premise
	sectionCommits  = 'C' // + revision: an entry ended at it
)

// generation prefixes one whole copy of the state machine. A snapshot is restored
// into the next generation, so that the swap is a single write.
type generation uint32

func (g generation) prefix() []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 64), keyData), uint32(g))
}

func (g generation) section(section byte) []byte { return append(g.prefix(), section) }

func (g generation) record(table Table, key string) []byte {
	return append(g.section(byte(table)), key...)
}

func (g generation) commit(revision uint64) []byte {
	return binary.BigEndian.AppendUint64(g.section(sectionCommits), revision)
}

func logKey(index uint64) []byte { return binary.BigEndian.AppendUint64([]byte{keyLog}, index) }

// appendPremiseKey gives each part its length, so that no premise's versions sort among another's.
func appendPremiseKey(b []byte, e Edit, revision uint64) []byte {
	return binary.BigEndian.AppendUint64(appendText(appendText(appendText(b, e.Context), e.Source), e.Key), revision)
}
