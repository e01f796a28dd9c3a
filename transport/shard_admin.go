package transport

// The roles that a replica reports.
const (
	RoleLeader    = "leader"
	RoleFollower  = "follower"
	RoleCandidate = "candidate"
)

// StatusReply describes a shard, as its leader sees it if it has one.
// Every running replica listens for status, so no responders there means no such shard.
type StatusReply struct {
	Shard string `json:"shard"`
	// Leader is the id of the replica that is serving. It is empty during an election.
	Leader string `json:"leader"`
	// LeadingFor is how long the leader has served.
	LeadingFor Duration `json:"leading_for,omitempty"`
	// Identity changes when a shard is founded anew.
	Identity string `json:"identity,omitempty"`
	// RestoredFrom names the backup that was restored last, if any.
	RestoredFrom BackupOrigin `json:"restored_from,omitzero"`
	Revision     uint64       `json:"revision"`
	Term         uint64       `json:"term"`
	// Replica is the one that answered, and Role and Ready are its own.
	Replica string `json:"replica"`
	Role    string `json:"role"`
	Ready   bool   `json:"ready"`

	Replicas []ReplicaStatus `json:"replicas"`
	Counts   ShardCounts     `json:"counts"`
	Memory   ShardMemory     `json:"memory"`
	History  HistoryStatus   `json:"history"`
	// Watched are the contexts that have a feed.
	Watched []string `json:"watched"`
	// Ingested is the sequence of the last ingest message that was applied or refused.
	Ingested uint64 `json:"ingested"`
	// Problems say what keeps ingest, dead letters or feeds from working, such as a JetStream that is full.
	Problems []string `json:"problems,omitempty"`
	// Running are the oldest requests that the answering replica has not yet answered, oldest first.
	Running []RunningRequest `json:"running"`
}

// BackupOrigin is the shard that a backup was taken of, and its revision then.
type BackupOrigin struct {
	Identity string `json:"identity"`
	Revision uint64 `json:"revision"`
}

// RunningRequest is a request that is being worked on, or waits its turn. It shows no sentence.
type RunningRequest struct {
	ID string `json:"id"`
	// Kind is its verb, such as query or write.
	Kind string   `json:"kind"`
	Age  Duration `json:"age"`
}

// CancelRequest stops a request that a status lists as running. The reply is that RunningRequest.
type CancelRequest struct {
	ID string `json:"id"`
}

// ReplicaStatus is one member of a shard.
type ReplicaStatus struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	// Voter is false while a new replica catches up.
	Voter  bool `json:"voter"`
	Leader bool `json:"leader"`
	// Reachable says that the leader has just heard from it. Only a leader can tell.
	Reachable bool `json:"reachable"`
}

// ShardCounts are sizes at the reported revision.
type ShardCounts struct {
	Premises int `json:"premises"`
	// Facts are those that CxUniverse believes.
	Facts    int `json:"facts"`
	Contexts int `json:"contexts"`
	// Doubts are those that stand in CxUniverse.
	Doubts int `json:"doubts"`
}

// ShardMemory is what the answering replica uses, in bytes. The heap is that of its whole process.
type ShardMemory struct {
	Heap uint64 `json:"heap_bytes"`
	// Allowance is what the process may use, by GOMEMLIMIT or its cgroup.
	Allowance uint64 `json:"allowance_bytes"`
	Disk      uint64 `json:"disk_bytes"`
}

// ReplicaRequest names the replica to remove, or to hand leadership to (any, if empty).
// There is no request to add one: a new replica asks to join when it starts.
type ReplicaRequest struct {
	ID string `json:"id,omitempty"`
}

// AdminReply answers remove, transfer and snapshot.
type AdminReply struct {
	Replicas []ReplicaStatus `json:"replicas"`
}

// BackupRequest starts a backup or, with a cursor, goes on with one. Any page may be asked for again.
type BackupRequest struct {
	// History adds every write that the shard keeps, retracted text included.
	History bool   `json:"history,omitempty"`
	Cursor  string `json:"cursor,omitempty"`
}

// BackupReply is one piece of a backup file. The file is the pieces' Data, in order.
type BackupReply struct {
	Data     []byte `json:"data"`
	Cursor   string `json:"cursor,omitempty"`
	Revision uint64 `json:"revision"`
	// Size and SHA256 are those of the whole file, which also carries its own checksum.
	Size   int    `json:"size"`
	SHA256 string `json:"sha256"`
}

// RestoreRequest is one piece of a backup file. The reply is a WriteReply.
// The last piece makes the shard state exactly what the backup does, in one write.
type RestoreRequest struct {
	Data []byte `json:"data,omitempty"`
	// Replace must be set to restore over a shard that states anything.
	Replace bool   `json:"replace,omitempty"`
	ID      string `json:"id,omitempty"`
	UploadPart
}
