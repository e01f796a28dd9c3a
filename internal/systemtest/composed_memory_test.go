//go:build linux

package systemtest

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// composing is a capped shard named main, with another and a coordinator under the same limit.
type composing struct {
	*capped
	client      *client.Client
	coordinator *process
}

func startComposing(t *testing.T, limitMiB int64) composing {
	c := composing{capped: startCapped(t, limitMiB, 1)}
	var err error
	c.client, err = client.New(c.nc, client.Options{RetryFor: patience, Timeout: 2 * patience})
	check(t, err)
	c.coordinator = c.site.coordinator("coordinator")
	others := append(c.site.shard("other", 1), c.coordinator)
	for _, p := range others {
		c.guard(p)
		t.Cleanup(func() {
			if !p.Running() {
				t.Errorf("%s has ended: %v", p.Name, p.Cmd.ProcessState)
			}
		})
	}
	awaitReady(others...)
	return c
}

func (c composing) view(boundary ...string) client.View {
	view := c.client.View("both")
	_, err := view.Create(c.t.Context(), boundary, transport.ViewLeaf{Shard: "main"}, transport.ViewLeaf{Shard: "other"})
	check(c.t, err)
	return view
}

func fleetFact(i int) sentence.Expr {
	return client.Fact("installed", fmt.Sprintf("host-%d.example.org", i), fmt.Sprint("package-", i%5000))
}

func TestLargeAWideViewChangesCoordinator(t *testing.T) {
	onlyIfLarge(t)
	const facts = 750_000
	c := startComposing(t, 1024)
	check(t, c.load(client.Write{}, facts, fleetFact))
	state(t, c.client.Shard("other"), "(implies (installed ?host package-7) (exposed ?host))")
	view := c.view("installed", "exposed")
	for round := range 3 {
		c.restart(c.coordinator, syscall.SIGKILL)
		state(t, c.shard, fmt.Sprintf("(installed new-%d package-7)", round))
		c.expectCount(view.Reader, "(installed ?host ?package)", facts+round+1)
		c.expectCount(view.Reader, "(exposed ?host)", facts/5000+round+1)
	}
	// The feed of each new coordinator lists every fact again, and must fit too.
	state(t, c.shard, "(installed last package-7)")
	for event, err := range view.Follow(t.Context(), transport.Position{}) {
		check(t, err)
		if !event.More && event.Revisions["main"] == c.status().Revision {
			break
		}
	}
}

func TestLargeHandlesAreMadeAndReleased(t *testing.T) {
	onlyIfLarge(t)
	const facts = 100_000
	c := startComposing(t, 512)
	check(t, c.load(client.Write{}, facts, fleetFact))
	state(t, c.client.Shard("other"), "(implies (installed ?host package-7) (exposed ?host))")
	for round := range 40 {
		state(t, c.shard, fmt.Sprintf("(installed new-%d package-7)", round))
		handle, _, err := c.client.CreateHandle(t.Context(), client.Join(client.Leaf("main", ""), client.Leaf("other", "")), []string{"installed", "exposed"}, 0)
		check(t, err)
		c.expectCount(handle.Reader, "(exposed ?host)", facts/5000+round+1)
		check(t, handle.Release(t.Context()))
	}
}

func TestLargeALeafThatTakesNoWritesForgetsOldTerms(t *testing.T) {
	onlyIfLarge(t)
	const facts = 5000
	c := startComposing(t, 256)
	state(t, c.client.Shard("other"), "(implies (session ?s) (active ?s))")
	view, padding := c.view("session"), strings.Repeat("x", 400)
	for round := range 150 { // The terms alone come to more than the limit.
		check(t, c.load(client.Write{Source: "sessions", Replace: true}, facts, func(i int) sentence.Expr {
			return client.Fact("session", fmt.Sprint(round, "-", i, padding))
		}))
		c.expectCount(view.Inside("other"), "(active ?s)", facts)
	}
}
