package shard

import (
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
)

// These have moved, and stay only until the benchmarks follow.
const (
	LogCacheEntries = replica.LogCacheEntries
	CheckpointFile  = versions.CheckpointFile
)

var (
	ParsePeers = replica.ParsePeers
	RaftConfig = replica.RaftConfig
)
