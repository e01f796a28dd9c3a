package expr

import (
	"strings"
	"sync"
)

// memoBytes bounds, roughly, what one memo holds.
const memoBytes = 16 << 20

// memo keeps what texts have parsed to, so that a join parses each once. It is emptied when full.
// It is bounded by bytes and not by entries, since one regex can outweigh a thousand others.
type memo[T any] struct {
	mu     sync.RWMutex
	parsed map[memoKey]T
	bytes  int
}

type memoKey struct{ kind, text string }

func (m *memo[T]) get(kind, text string, parse func(text string) (parsed T, bytes int)) T {
	m.mu.RLock()
	parsed, known := m.parsed[memoKey{kind, text}]
	m.mu.RUnlock()
	if known {
		return parsed
	}
	text = strings.Clone(text) // it may be a slice of something far larger
	parsed, bytes := parse(text)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.parsed == nil || m.bytes > memoBytes {
		m.parsed, m.bytes = map[memoKey]T{}, 0
	}
	const entryBytes = 96
	m.parsed[memoKey{kind, text}] = parsed
	m.bytes += bytes + len(text) + entryBytes
	return parsed
}
