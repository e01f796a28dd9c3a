package shard

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"
)

// job is one request to the writer: a write, or a change to what else the shard replicates.
type job struct {
	// ctx carries the request's span. A job that is queued is done, whether or not ctx ends.
	ctx    context.Context
	write  *write
	change func(*writer) error
	// done is called once, when reply or err is final. It must not block.
	done func(*job)

	reply json.RawMessage
	err   error
}

func (j *job) weight() int64 {
	if j.write == nil {
		return 0
	}
	return j.write.weight
}

// queue holds the jobs that wait for the writer.
type queue struct {
	jobs   chan *job
	weight atomic.Int64

	mu     sync.RWMutex
	closed bool
}

func newQueue() *queue { return &queue{jobs: make(chan *job, maxQueuedJobs)} }

// add takes the job or refuses it at once.
func (q *queue) add(j *job) error {
	q.mu.RLock()
	defer q.mu.RUnlock()
	if q.closed {
		return errNotLeading
	}
	// One heavy job does not shut out the light ones behind it.
	if waiting := q.weight.Add(j.weight()) - j.weight(); waiting <= maxQueuedBytes || j.weight() <= maxQueuedBytes/maxQueuedJobs {
		select {
		case q.jobs <- j:
			return nil
		default:
		}
	}
	q.weight.Add(-j.weight())
	return errOverloaded
}

// take waits for a job, and returns it with those behind it. It waits for enough of them
// until a moment after hurry is closed. It returns none once ctx has ended.
func (q *queue) take(ctx context.Context, enough int, hurry <-chan struct{}) (jobs []*job) {
	select {
	case <-ctx.Done():
		return nil
	case j := <-q.jobs:
		jobs = append(jobs, j)
	}
	var lingered <-chan time.Time
	for len(jobs) < enough {
		select {
		case j := <-q.jobs:
			jobs = append(jobs, j)
		case <-hurry:
			hurry, lingered = nil, time.After(linger(enough))
		case <-lingered:
			enough = 0
		}
	}
	for len(jobs) < maxGroup && len(q.jobs) > 0 {
		jobs = append(jobs, <-q.jobs)
	}
	for _, j := range jobs {
		q.weight.Add(-j.weight())
	}
	return jobs
}

// linger is how long the clients of a group that was just answered get to write again. A few never wait.
func linger(clients int) time.Duration {
	return min(time.Duration(clients/8)*500*time.Microsecond, maxLinger)
}

// close refuses what waits, and all that comes later. Only the taker may call it.
func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	for len(q.jobs) > 0 {
		j := <-q.jobs
		j.err = errNotLeading
		j.done(j)
	}
}
