package idle

import (
	"testing"
	"time"
)

func kept(c *Cache[rune, bool]) (keys string) {
	for _, key := range c.items.Keys() {
		keys += string(key)
	}
	return keys
}

func TestTheLeastRecentlyUsedGoFirst(t *testing.T) {
	c := New[rune, bool](Limits{Items: 3, Bytes: 100, Idle: time.Hour})
	for _, step := range []struct {
		what string
		do   func()
		want string
	}{
		{"three fit", func() { c.PutSized('a', true, 40); c.PutSized('b', true, 40); c.Put('c', true) }, "abc"},
		{"a use counts", func() { c.Get('a'); c.Put('d', true) }, "cad"},
		{"a new size replaces the old", func() { c.PutSized('a', true, 90) }, "cda"},
		{"one that is too large displaces nothing", func() { c.PutSized('e', true, 101) }, "cda"},
		{"room is made for bytes", func() { c.PutSized('e', true, 20) }, "e"},
		{"a fresh one is spared", func() { c.Sweep(time.Now()) }, "e"},
		{"an idle one goes", func() { c.Sweep(time.Now().Add(2 * time.Hour)) }, ""},
	} {
		if step.do(); kept(c) != step.want {
			t.Fatalf("%s: the cache holds %q, want %q", step.what, kept(c), step.want)
		}
	}
}
