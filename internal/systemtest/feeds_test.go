//go:build linux

package systemtest

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/transport"
)

// killAbove does for a process what a container's memory limit would.
func killAbove(p *process, limit int) (stop func()) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for ticks := time.Tick(50 * time.Millisecond); p.Running(); {
			if peak := p.peakMemory(); peak > limit {
				p.t.Errorf("%s has taken %d MiB", p.Name, peak>>20)
				p.Stop(syscall.SIGKILL)
			}
			select {
			case <-done:
				return
			case <-ticks:
			}
		}
	}()
	return func() {
		close(done)
		<-ended
	}
}

func TestAFeedListsMillionsOfFactsInLittleMemory(t *testing.T) {
	onlyIfLarge(t)
	const side, limit = 5000, 1 << 30 // nearly as many facts as a shard takes in that memory
	s, _ := startServer(t, "")
	s.env = []string{"GOMEMLIMIT=" + strconv.Itoa(limit*9/10)}
	replica := s.shard("main", 1)[0]
	awaitReady(replica)
	_, c := s.connect()
	var text strings.Builder
	for i := range side {
		fmt.Fprintf(&text, "(a A%d) (b B%[1]d) ", i)
	}
	// The feed is cut short once, so that the next start has it all to do.
	for start := range 2 {
		stop := killAbove(replica, limit)
		if start == 0 {
			state(t, c.Shard("main"), text.String()+"(implies (and (a ?x) (b ?y)) (pair ?x ?y))")
		}
		awaitReady(replica)
		if start == 0 {
			for _, err := range c.Shard("main").Follow(t.Context(), transport.Position{}) {
				check(t, err)
				break
			}
		} else {
			awaitLastPart(t, s, side*side+2*side)
		}
		stop()
		t.Logf("start %d took %d MiB", start, replica.peakMemory()>>20)
		replica.stop(syscall.SIGKILL)
		replica.start()
	}
}

// awaitLastPart looks only at the end of the stream, which holds less than the whole change.
func awaitLastPart(t *testing.T, s site, items int) {
	nc, _ := s.connect()
	stream := must(streamsOn(t, nc).Stream(t.Context(), subjects.ShardFeedStream("main")))
	for event := (transport.FeedEvent{More: true}); event.More; time.Sleep(time.Second) {
		before := event
		eventually(t, "another part", func() error {
			last, err := stream.GetLastMsgForSubject(t.Context(), subjects.ShardFeed("main", "CxUniverse"))
			if event = (transport.FeedEvent{}); err == nil {
				err = transport.Decode(last.Data, &event)
			}
			if err == nil && event.Offset == before.Offset {
				err = fmt.Errorf("it stands at %d", event.Offset)
			}
			return err
		})
		if got := event.Offset + event.Items(); t.Failed() || !event.More && got != items {
			t.Fatalf("the change ends after %d facts of %d", got, items)
		}
	}
}

// BenchmarkFeeds gives the CPU time that the leader spends on a write that every feed reports.
func BenchmarkFeeds(b *testing.B) {
	for _, feeds := range []int{1, 120, 256} {
		b.Run(strconv.Itoa(feeds), func(b *testing.B) {
			s, _ := startServer(b, "")
			replica := s.shard("main", 1)[0]
			awaitReady(replica)
			nc, c := s.connect()
			var text strings.Builder
			for i := range 1000 {
				fmt.Fprintf(&text, "(host H%d) ", i)
			}
			for i := 1; i < feeds; i++ {
				fmt.Fprintf(&text, "(ist Cx%d (host Own)) ", i)
			}
			state(b, c.Shard("main"), text.String()+"(implies (host ?h) (machine ?h))")
			for i := 1; i < feeds; i++ {
				context := fmt.Sprint("Cx", i)
				must(transport.Call[transport.WatchReply](b.Context(), nc, subjects.Shard("main", transport.VerbWatch), transport.WatchRequest{Context: context}))
			}
			awaitFeeds(b, replica)
			began, n := replica.cpuTime(), 0
			for ; b.Loop(); n++ {
				state(b, c.Shard("main"), fmt.Sprintf("(host New%d)", n))
			}
			awaitFeeds(b, replica)
			b.ReportMetric((replica.cpuTime()-began).Seconds()*1000/float64(n), "cpu-ms/op")
		})
	}
}

func (p *process) cpuTime() (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, field := range strings.Fields(readFile(p.t, fmt.Sprintf("/proc/%d/stat", p.Cmd.Process.Pid)))[13:15] {
		total += time.Duration(must(strconv.Atoi(field))) * tick
	}
	return total
}
