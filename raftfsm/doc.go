// Package raftfsm keeps one replica of a shard in Pebble: the raft log, raft's
// stable values, and the state machine that the log is applied to.
//
// The log holds changes to premises and never conclusions, so a fault in reasoning
// cannot corrupt a store. The state machine is durable by itself: a raft snapshot only
// marks how far it has got, and is copied out of Pebble when a follower needs it.
//
// The store holds each premise as it is stated now, and a history of writes. Each write
// keeps its changes with the versions that they ended, so it can be replayed or undone.
// No batch is large: an entry of any size is applied a chunk at a time.
//
// A store, log entry, snapshot or backup of format 1 is migrated as it is read.
//
// A store that meets a disk error or damage fails for good. See Store.Failed.
package raftfsm
