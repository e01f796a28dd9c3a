package shard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// manyFacts make an entry of three commands.
func manyFacts() string {
	var text strings.Builder
	for i := range 2 * writer.AheadFrom {
		fmt.Fprintf(&text, "(installed host-%d package)\n", i)
	}
	return text.String()
}

func TestAnEntrySentAheadTakesEffectOnlyWithItsEnd(t *testing.T) {
	t.Parallel()
	propose := newGates()
	c := newCluster(t, 3, func(c *Config) { c.probes.beforePropose = propose[c.ID].pass })
	c.assert("(installed first package)")
	id, _ := c.leader()
	before := c.replicas[id].replica.Raft().LastIndex()
	propose[id].shut(t)
	write := transport.WriteRequest{ID: "large", Text: manyFacts()}
	unsettled := c.send(string(must(transport.Marshal(write))))
	for _, s := range c.replicas {
		eventually(t, "its first commands are committed", func() bool { return s.replica.Raft().AppliedIndex() >= before+2 })
	}
	same(t, "facts while it is not whole", 1, c.count("(installed ?h ?p)"))

	c.elect(c.follower())
	next, _ := c.leader(id)
	propose[id].release()
	same(t, "its outcome is unknown", true, transport.HasCode(unsettled().err, "unavailable"))
	same(t, "facts under the next leader", 1, c.count("(installed ?h ?p)"))

	before = c.replicas[next].replica.Raft().LastIndex()
	c.write(write)
	same(t, "commands, each sent once", 3, c.replicas[next].replica.Raft().LastIndex()-before)
	for id := range c.peers {
		c.restart(id) // Only a store can show what the log did.
	}
	same(t, "facts after the retry", 1+2*writer.AheadFrom, c.count("(installed ?h ?p)"))
}

func TestAnEntrySentAheadIsDroppedIfItsWriteIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, func(c *Config) { c.MaxFacts = 3 * writer.AheadFrom })
	c.refuses(transport.CodeLimit, "write", transport.WriteRequest{Text: manyFacts() + "(implies (installed ?h ?p) (host ?h))"})
	c.refuses(transport.CodeCondition, "write", map[string]string{"text": manyFacts(), "refuse_if": "(installed host-7 ?p)"})
	c.assert("(installed last package)")
	c.restart("1")
	c.expect("(installed ?h ?p)", "(installed last package)")
}
