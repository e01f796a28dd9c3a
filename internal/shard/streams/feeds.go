package streams

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/internal/jetstore"
)

// feeds runs a publisher for each watched context, off the commit path.
type feeds struct {
	config   *Config
	log      *jetstore.Log
	problems *problems
	// settling lets few feeds reason at a time, so that many neither starve the writer nor each take their limit of memory.
	settling chan struct{}

	// pausing is held while the publishers are stopped and started again.
	pausing sync.Mutex
	workers sync.WaitGroup

	mu      sync.Mutex
	running map[string]*follower
	on      bool
}

const settlingAtOnce = 2

func newFeeds(c *Config, log *jetstore.Log, p *problems) *feeds {
	return &feeds{config: c, log: log, problems: p, settling: make(chan struct{}, settlingAtOnce), running: map[string]*follower{}}
}

// begin starts the publishers.
func (f *feeds) begin() {
	f.pausing.Lock()
	defer f.pausing.Unlock()
	f.turn(true)
}

// halt returns when the publishers have ended.
func (f *feeds) halt() {
	f.pausing.Lock()
	defer f.pausing.Unlock()
	f.turn(false)
}

// without does something while no publisher runs.
func (f *feeds) without(do func() error) error {
	f.pausing.Lock()
	defer f.pausing.Unlock()
	defer f.turn(f.turn(false))
	return do()
}

func (f *feeds) turn(on bool) (was bool) {
	f.mu.Lock()
	was, f.on = f.on, on
	f.mu.Unlock()
	f.update()
	if !on {
		f.workers.Wait()
	}
	return was
}

// update starts and stops publishers to match the store.
func (f *feeds) update() {
	f.mu.Lock()
	defer f.mu.Unlock()
	var watched []string
	if f.on {
		var err error
		if watched, err = Watched(f.config.Store); err != nil {
			return // The replica is stopping.
		}
	}
	for name, follower := range f.running {
		if !slices.Contains(watched, name) {
			follower.stop()
			delete(f.running, name)
		}
	}
	for _, name := range watched {
		if f.running[name] == nil {
			ctx, stop := context.WithCancel(f.config.Term.Context())
			started := &follower{feeds: f, config: f.config, context: name, stop: stop}
			f.running[name] = started
			f.workers.Go(func() { started.run(ctx) })
		}
	}
}

func (f *feeds) has(context string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.running[context] != nil
}

// want notes that a feed has an audience, and reports whether it is flowing.
func (f *feeds) want(context string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	follower := f.running[context]
	if follower == nil {
		return false
	}
	follower.wanted.Store(true)
	return follower.flowing.Load()
}

// slowest is the oldest revision that a feed may yet go on from.
func (f *feeds) slowest() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.on && !f.config.Off {
		return 0
	}
	slowest := uint64(math.MaxUint64)
	for _, follower := range f.running {
		slowest = min(slowest, follower.published.Load())
	}
	return slowest
}
