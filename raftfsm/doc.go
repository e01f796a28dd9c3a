// Package raftfsm keeps one replica of a shard in Pebble: the raft log, raft's
// stable values, and the state machine that the log is applied to.
//
// The log holds changes to premises and never conclusions, and nothing here reads
// a sentence, so a fault in reasoning cannot corrupt a store. The state machine is
// durable by itself: a raft snapshot only marks how far it has got, and is copied
// out of Pebble when a follower needs it.
//
// A store that meets a disk error or damage fails for good. See Store.Failed.
package raftfsm
