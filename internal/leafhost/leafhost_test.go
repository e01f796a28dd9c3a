package leafhost

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/transport"
)

// The calls themselves are tested through real shards, in package coordinator.

func TestUploadsTakePartsInAnyOrderAndAreBounded(t *testing.T) {
	var u uploads
	part := func(name string, n int) transport.UploadPart { return transport.UploadPart{Upload: name, Part: n} }
	for _, n := range []int{1, 0, 1} {
		if err := u.stage(part("one", n), fmt.Sprint(n)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := u.finish(part("one", 3), "3"); !transport.HasCode(err, transport.CodeNotFound) {
		t.Errorf("an upload that lacks a part gave %v", err)
	}
	if text, err := u.finish(part("one", 2), "2"); text != "012" || u.bytes != 0 {
		t.Errorf("the upload is %q (%v), and %d bytes are still counted", text, err, u.bytes)
	}
	for i := range maxUploads + 1 {
		if err := u.stage(part(fmt.Sprint(i), 0), "text"); transport.HasCode(err, transport.CodeOverloaded) != (i == maxUploads) {
			t.Errorf("upload %d gave %v", i, err)
		}
	}
	if u.sweep(time.Now().Add(2 * uploadIdle)); len(u.byName) != 0 || u.bytes != 0 {
		t.Errorf("%d abandoned uploads are left", len(u.byName))
	}
}

func TestACacheDropsTheLeastUsedAndTheIdle(t *testing.T) {
	c := NewCache[string, int](2, time.Hour)
	c.Put("a", 1)
	c.Put("b", 2)
	c.Get("a")
	c.Put("c", 3)
	c.Sweep(time.Now())
	if kept := c.entries.Keys(); !slices.Equal(kept, []string{"a", "c"}) {
		t.Errorf("the cache has %v", kept)
	}
	if c.Sweep(time.Now().Add(2 * time.Hour)); c.Len() != 0 {
		t.Errorf("%d idle values are left", c.Len())
	}
}

func TestAPageRunsThroughSeveralLists(t *testing.T) {
	for _, c := range []struct {
		window Window
		want   string
	}{
		{Window{skip: 2, limit: 3, bytes: 100}, "[3] [4 5] true"},
		{Window{skip: 4, bytes: 100}, "[] [5 6] false"},
		{Window{bytes: 4}, "[1 2] [] true"},
		{Window{bytes: 0}, "[1] [] true"},
	} {
		first, second := Take(&c.window, []int{1, 2, 3}), Take(&c.window, []int{4, 5, 6})
		if got := fmt.Sprint(first, second, c.window.Full); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
