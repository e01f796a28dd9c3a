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
	// unanswered counts the jobs that wait or are in flight, and crowd is what that was when a group last ended.
	unanswered, crowd atomic.Int64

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
			q.unanswered.Add(1)
			return nil
		default:
		}
	}
	q.weight.Add(-j.weight())
	return errOverloaded
}

// answering notes that a group has ended.
func (q *queue) answering(jobs int) { q.crowd.Store(q.unanswered.Add(int64(-jobs)) + int64(jobs)) }

// take waits for a job, and returns it with those behind it, or none once ctx has ended. Every group costs
// each replica a sync, so it waits for most of the crowd, until a moment after hurry is closed.
func (q *queue) take(ctx context.Context, hurry <-chan struct{}) (jobs []*job) {
	select {
	case <-ctx.Done():
		return nil
	case j := <-q.jobs:
		jobs = append(jobs, j)
	}
	enough := min(int(q.crowd.Load())*7/8, maxGroup)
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
	return min(time.Duration(clients/8)*time.Millisecond, maxLinger)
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
