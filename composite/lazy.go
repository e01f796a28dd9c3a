package composite

import (
	"context"
	"sync"
	"sync/atomic"
)

// lazy is a part of a State that is made when it is first wanted, by one caller at a time. Only a success is kept.
type lazy[T any] struct {
	atomic.Pointer[T]
	ready sync.Once
	turn  chan struct{}
}

func (l *lazy[T]) get(ctx context.Context, build func() (*T, error)) (*T, error) {
	if made := l.Load(); made != nil {
		return made, nil
	}
	l.ready.Do(func() { l.turn = make(chan struct{}, 1) })
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if made := l.Load(); made != nil {
		return made, nil
	}
	made, err := build()
	if err == nil {
		l.Store(made)
	}
	return made, err
}
