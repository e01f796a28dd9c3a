package rpc

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

// DefaultMaxBudget is the longest that a request may run, unless a service is told otherwise.
const DefaultMaxBudget = 5 * time.Minute

const maxListed = 100

// ErrCancelled is the cause with which Cancel ends a request. It is not retryable.
var ErrCancelled = transport.Errorf(transport.CodeLimit, "an operator cancelled this request, and it changed nothing")

// Running is the work that one process has in hand, over all its Servers.
type Running struct {
	prefix    string
	maxBudget time.Duration
	// slow has a place for each read that may be long at work.
	slow chan struct{}

	mu    sync.Mutex
	last  uint64
	tasks map[uint64]*task
}

// task is one piece of work that can be listed and stopped.
type task struct {
	id     uint64
	kind   string
	began  time.Time
	cancel context.CancelCauseFunc
	// request is nil for work that came in no request.
	request *request
}

// NewRunning returns a Running whose ids begin with name and a hyphen. A maxBudget of 0 is the default.
func NewRunning(name string, maxBudget time.Duration) *Running {
	return &Running{
		prefix:    name + "-" + strings.ToLower(rand.Text()[:4]), // so that an id from before a restart names nothing
		maxBudget: cmp.Or(maxBudget, DefaultMaxBudget),
		slow:      make(chan struct{}, max(2, runtime.GOMAXPROCS(0))),
		tasks:     map[uint64]*task{},
	}
}

// Owner returns the name of the Running that gave an id.
func Owner(id string) string { return id[:max(0, strings.LastIndexByte(id, '-'))] }

// Begin lists work that came in no request, until end is called.
func (r *Running) Begin(ctx context.Context, kind string) (_ context.Context, end func()) {
	t := &task{kind: kind, began: time.Now()}
	ctx, t.cancel = context.WithCancelCause(ctx)
	r.add(t)
	return ctx, func() { r.remove(t) }
}

func (r *Running) add(t *task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	t.id = r.last
	r.tasks[t.id] = t
}

func (r *Running) remove(t *task) {
	t.cancel(nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tasks, t.id)
}

func (r *Running) all() []*task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.tasks))
}

// List returns the oldest, oldest first.
func (r *Running) List() []transport.RunningRequest {
	tasks := r.all()
	slices.SortFunc(tasks, func(a, b *task) int { return cmp.Compare(a.id, b.id) })
	listed := make([]transport.RunningRequest, min(len(tasks), maxListed))
	for i := range listed {
		listed[i] = r.describe(tasks[i])
	}
	return listed
}

func (r *Running) describe(t *task) transport.RunningRequest {
	age := time.Since(t.began).Round(time.Millisecond)
	return transport.RunningRequest{ID: r.prefix + strconv.FormatUint(t.id, 10), Kind: t.kind, Age: transport.Duration(age)}
}

// Cancel stops one request. A write that has been settled already commits all the same.
func (r *Running) Cancel(id string) (transport.RunningRequest, error) {
	digits, ours := strings.CutPrefix(id, r.prefix)
	number, _ := strconv.ParseUint(digits, 10, 64)
	r.mu.Lock()
	t := r.tasks[number]
	r.mu.Unlock()
	if !ours || t == nil {
		return transport.RunningRequest{}, NotRunning(id)
	}
	t.cancel(ErrCancelled)
	return r.describe(t), nil
}

// NotRunning refuses an id that names nothing.
func NotRunning(id string) error {
	return transport.Errorf(transport.CodeNotFound, "no request %.64q is running, perhaps because it has ended: the status lists those that are", id)
}

// Stop ends all the work in hand, as a process does that must exit soon.
func (r *Running) Stop() {
	for _, t := range r.all() {
		t.cancel(errStopping)
	}
}

// Limits are those of work whose request asked for this budget, or for none.
func (r *Running) Limits(asked transport.Duration) (engine.Limits, error) {
	switch budget := time.Duration(asked); {
	case budget > r.maxBudget:
		return engine.Limits{}, transport.Errorf(transport.CodeLimit,
			"a budget of %s is over the service's --max-budget, which is %s: ask for less, or raise that", budget, r.maxBudget)
	case budget > 0:
		return engine.Limits{Budget: budget}, nil
	}
	return engine.Limits{Budget: r.maxBudget, Patience: engine.DefaultPatience}, nil
}
