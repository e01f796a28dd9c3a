//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
)

const (
	echoSubject   = "echo"
	askers        = 64
	batchSize     = 100
	people, teams = 10_000, 100
)

// serveEcho is the baseline for reads: a process that sends each request back.
func serveEcho(url string) error {
	conn, err := nats.Connect(url)
	if err == nil {
		_, err = conn.Subscribe(echoSubject, func(request *nats.Msg) { _ = request.Respond(request.Data) }) // The client fails without it.
	}
	if err != nil {
		return err
	}
	select {}
}

// permission is a sentence that holds for every person and their own team's repository, and for no other.
func permission(person int, own bool) string {
	team := person % teams
	if !own {
		team = (team + 1) % teams
	}
	return fmt.Sprintf("(may p%d repo%d)", person, team)
}

func permissions() string {
	var text strings.Builder
	text.WriteString("(implies (and (member ?who ?team) (owns ?team ?repo)) (may ?who ?repo))")
	for person := range people {
		fmt.Fprintf(&text, "(member p%d t%d)", person, person%teams)
	}
	for team := range teams {
		fmt.Fprintf(&text, "(owns t%d repo%[1]d)", team)
	}
	return text.String()
}

// A questionnaire is some requests for one subject, and what each reply must hold.
type questionnaire struct {
	subject       string
	bodies, wants [][]byte
	servers       []*loopback.Process
}

// questions asks about many different people. Half of the answers are no.
func questions(subject string, servers []*loopback.Process, each func(pick func() (string, bool)) (body, want string)) *questionnaire {
	q, random := &questionnaire{subject: subject, servers: servers}, rand.New(rand.NewPCG(1, 1))
	for range people {
		body, want := each(func() (string, bool) {
			holds := random.IntN(2) == 0
			return permission(random.IntN(people), holds), holds
		})
		q.bodies, q.wants = append(q.bodies, []byte(body)), append(q.wants, []byte(want))
	}
	return q
}

func groundQuery(pick func() (string, bool)) (body, want string) {
	asked, holds := pick()
	if want = `"total":0`; holds {
		want = `"total":1`
	}
	return fmt.Sprintf(`{"query":%q}`, asked), want
}

func decideBatch(pick func() (string, bool)) (body, want string) {
	sentences, verdicts := make([]string, batchSize), make([]string, batchSize)
	for i := range sentences {
		var holds bool
		if sentences[i], holds = pick(); holds {
			verdicts[i] = "yes"
		} else {
			verdicts[i] = "no"
		}
	}
	return `{"sentences":["` + strings.Join(sentences, `","`) + `"]}`, `["` + strings.Join(verdicts, `","`) + `"]`
}

// ask has each connection make one request after another, and counts the replies.
func (q *questionnaire) ask(ctx context.Context, conns []*nats.Conn, length time.Duration) (int, error) {
	var asking errgroup.Group
	var asked atomic.Int64
	began := time.Now()
	for _, conn := range conns {
		asking.Go(func() error {
			for ctx.Err() == nil && time.Since(began) < length {
				i := int(asked.Add(1)) % len(q.bodies)
				reply, err := conn.Request(q.subject, q.bodies[i], patience)
				if err != nil {
					return err
				}
				if !bytes.Contains(reply.Data, q.wants[i]) {
					return fmt.Errorf("wrong answer: %.200s gave %.200s", q.bodies[i], reply.Data)
				}
			}
			return ctx.Err()
		})
	}
	err := asking.Wait()
	return int(asked.Load()), err
}

func (b *bench) answering(ctx context.Context) (results []result, err error) {
	err = b.onSite(ctx, func(s *site) error {
		all, err := s.questionnaires(ctx)
		if err != nil {
			return err
		}
		conns := make([]*nats.Conn, askers)
		for i := range conns {
			if conns[i], err = nats.Connect(s.url); err != nil {
				return err
			}
			s.conns = append(s.conns, conns[i])
		}
		for i := 1; b.profiles != "" && i < len(all); i++ {
			s.profile(ctx, all[i].subject, all[i].servers...)
			if _, err := all[i].ask(ctx, conns, profileSeconds*time.Second); err != nil {
				return err
			}
			s.profiling.Wait()
		}
		tallies := make([]tally, len(all))
		spent := make([]time.Duration, len(all))
		for range 3 * b.repeat {
			for i, q := range all {
				began, before := time.Now(), cpuOf(q.servers)
				n, err := q.ask(ctx, conns, time.Second)
				if err != nil {
					return err
				}
				tallies[i].rates, tallies[i].writes = append(tallies[i].rates, float64(n)/time.Since(began).Seconds()), tallies[i].writes+n
				spent[i] += cpuOf(q.servers) - before
			}
		}
		spell := func(i int, items float64) string {
			return fmt.Sprintf("%s, %s of CPU a request", perSecond(items*tallies[i].rate()), duration(spent[i]/time.Duration(tallies[i].writes)))
		}
		echo := "NATS echo: " + spell(0, 1)
		results = []result{
			{"Fresh ground queries from 64 clients, one replica", spell(1, 1), echo, tallies[1].against(tallies[0]), target{required: 0.75, aim: 0.9, atLeast: true}},
			{"The same, three replicas", spell(2, 1), echo, tallies[2].against(tallies[0]), target{required: 0.6, aim: 0.9, atLeast: true}},
			{"Verdicts of `decide` in batches of 100, three replicas", spell(3, batchSize), echo, batchSize * tallies[3].against(tallies[0]), target{required: 10, aim: 30, atLeast: true}},
		}
		return nil
	})
	return results, err
}

func cpuOf(processes []*loopback.Process) (total time.Duration) {
	for _, p := range processes {
		total += cpuTime(p)
	}
	return total
}

// questionnaires starts the services, and returns the echo's questions, a lone replica's, and a trio's of both kinds.
func (s *site) questionnaires(ctx context.Context) ([]*questionnaire, error) {
	echo, err := s.start("echo", loopback.NewHost(), self, echoRole, s.url)
	if err != nil {
		return nil, err
	}
	lone, err := s.startService("shard", "lone", loopback.NewHost(), "--name", "lone", "--data", filepath.Join(s.home, "lone"))
	if err != nil {
		return nil, err
	}
	shards, err := s.startShards(ctx, "trio")
	if err != nil {
		return nil, err
	}
	if err := s.awaitReady(ctx, lone); err != nil {
		return nil, err
	}
	for _, name := range []string{"lone", "trio"} {
		if _, err := s.client.Shard(name).Write(ctx, client.Write{Text: permissions()}); err != nil {
			return nil, err
		}
	}
	return []*questionnaire{
		questions(echoSubject, []*loopback.Process{echo}, func(pick func() (string, bool)) (string, string) {
			body, _ := groundQuery(pick)
			return body, body
		}),
		questions("tenet.shard.lone.query", []*loopback.Process{lone}, groundQuery),
		questions("tenet.shard.trio.query", shards[0].replicas, groundQuery),
		questions("tenet.shard.trio.decide", shards[0].replicas, decideBatch),
	}, s.rest(ctx)
}
