package writer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// MaxQueued requests may wait for the writer.
	MaxQueued = 4096
	maxGroup  = 1024 // writes that are settled together
	// maxLinger is how long a group may wait to grow, with none in flight.
	maxLinger = 8 * time.Millisecond
)

// maxQueuedBytes is of parsed sentences. One write may be larger.
func maxQueuedBytes() int64 { return min(256<<20, memory.Allowance()/16) }

var errOverloaded = transport.Errorf(transport.CodeOverloaded, "too many requests are waiting for this shard: try again shortly")

// job is a request whose sender waits.
type job struct {
	Request
	// ctx carries the request's span.
	ctx context.Context
	// done is called once, when the reply is final. It must not block.
	done func(Reply)
}

func (j *job) weight() int64 {
	if j.Write == nil {
		return 0
	}
	return j.Write.Weight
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

func newQueue() *queue { return &queue{jobs: make(chan *job, MaxQueued)} }

// add takes the job or refuses it at once.
func (q *queue) add(j *job) error {
	q.mu.RLock()
	defer q.mu.RUnlock()
	if q.closed {
		return replica.ErrNotLeading
	}
	// One heavy job does not shut out the light ones behind it.
	if waiting := q.weight.Add(j.weight()) - j.weight(); waiting <= maxQueuedBytes() || j.weight() <= maxQueuedBytes()/MaxQueued {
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
		(<-q.jobs).done(Reply{Err: replica.ErrNotLeading})
	}
}
