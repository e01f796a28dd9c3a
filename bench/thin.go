//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"strconv"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/transport"
)

var (
	heapInUse   = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)
	namesPassed = regexp.MustCompile(`(?m)^tenet_coordinator_names_total\S* (\S+)$`)
)

// figureOn reads a number off a page of a service.
func figureOn(ctx context.Context, p *loopback.Process, port, path string, line *regexp.Regexp) (float64, error) {
	page, err := p.Get(ctx, port, path)
	if err != nil {
		return 0, err
	}
	found := line.FindStringSubmatch(page)
	if found == nil {
		return 0, fmt.Errorf("%s of %s has no line like %s", path, p.Name, line)
	}
	return strconv.ParseFloat(found[1], 64)
}

// thinView joins a shard of many boundary facts to one whose rule reads none of them.
func (b *bench) thinView(ctx context.Context) (results []result, err error) {
	names := b.sized(1_000_000)
	err = b.onSite(ctx, func(s *site) error {
		if _, err := s.startShards(ctx, "fleet", "apps"); err != nil {
			return err
		}
		host := loopback.NewHost()
		coordinator, err := s.startService("coordinator", "coordinator", host, "--pprof", net.JoinHostPort(host, profilePort))
		if err != nil {
			return err
		}
		if err := s.awaitReady(ctx, coordinator); err != nil {
			return err
		}
		if err := loadFleet(ctx, s.client, names); err != nil {
			return err
		}
		view := s.client.View("both")
		if _, err := view.Create(ctx, []string{"installed", "down", "impacted"}, transport.ViewLeaf{Shard: "fleet"}, transport.ViewLeaf{Shard: "apps"}); err != nil {
			return err
		}
		if err := expectCount(ctx, view.Reader, "(installed ?host ?package)", names); err != nil {
			return err
		}
		if err := awaitFirstState(ctx, view); err != nil {
			return err
		}
		heap, err := figureOn(ctx, coordinator, profilePort, "/debug/pprof/heap?gc=1&debug=1", heapInUse)
		if err != nil {
			return err
		}
		heard, err := figureOn(ctx, coordinator, httpPort, "/metrics", namesPassed)
		results = []result{
			{
				work: "A view of " + grouped(names) + " boundary facts: the coordinator's live heap", measured: digits(heap/(1<<20)) + " MiB",
				figure: heap / float64(names), target: target{required: 250, unit: "B a name"},
			},
			{work: "Those facts: how many are sent to a leaf that reads none", measured: grouped(int(heard))},
		}
		if err != nil {
			return err
		}
		return expect("the number of names that were sent", int(heard), 0)
	})
	return results, err
}

func loadFleet(ctx context.Context, c *client.Client, n int) error {
	if _, err := c.Shard("apps").Write(ctx, client.Write{Text: smallRule}); err != nil {
		return err
	}
	_, err := c.Shard("fleet").Load(ctx, client.Write{}, client.Bulk{Repeatable: true, Sentences: func(yield func(sentence.Expr, error) bool) {
		for i := range n {
			if !yield(client.Fact("installed", fmt.Sprintf("host-%d.example.org", i), fmt.Sprint("package-", i%5000)), nil) {
				return
			}
		}
	}})
	return err
}

// awaitFirstState returns once the feed has listed the view's first state, which takes memory meanwhile.
func awaitFirstState(ctx context.Context, view client.View) error {
	for event, err := range view.Follow(ctx, transport.Position{}) {
		if err != nil || !event.More {
			return err
		}
	}
	return nil
}
