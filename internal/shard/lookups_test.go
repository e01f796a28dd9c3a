package shard

import (
	"fmt"
	"testing"

	"github.com/tenet-kb/tenet/transport"
)

// A budget sends a read to the workers, so each request is asked with one and without.
func TestALookupRepliesAsAWorkerWould(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	ask := func(verb, fields string) string {
		reply, err := c.nc.Request("tenet.shard.main."+verb, []byte("{"+fields+"}"), patience)
		check(t, err)
		return string(reply.Data)
	}
	for _, facts := range []string{
		`(set/monotonic (may Al Db)) (may Bo Db) (not (may Cy Db)) (id 7) (ist CxLab (may Di Db)) (odd A) (odd A B)`,
		`(set/table may [who symbol] [what symbol]) (set/backwardRule (implies (may ?x Db) (user ?x)))`,
		`(genl owns may) (owns Ed Db)`,
		`(not (may Bo Db))`,
		`(sameAs Al Fay)`,
	} {
		c.assert(facts)
		for _, asked := range []string{
			"(may Al Db)", "(may Bo Db)", "(may Cy Db)", "(may Di Db)", "(may Ed Db)", "(may Fay Db)", "(not (may Cy Db))", "(not (not (may Al Db)))",
			"(id 7)", "(id |7|)", "(id 7.0)", "(may 1 Db)", "(may Al)", "(odd A)", "(mya Al Db)", "(user Al)", "(may ?who Db)", "(lessThan 1 2)", "Al", "",
		} {
			for _, options := range []string{
				``, `,"context":"CxLab"`, `,"context":"CxLba"`, `,"strict":true`, `,"lenient":true`, `,"stale":true`, `,"after":1`, `,"params":{"who":"Al"}`,
			} {
				for verb, field := range map[string]string{"query": `"query":%q`, "decide": `"sentences":[%q,"(may Al Db)"]`} {
					fields := fmt.Sprintf(field, asked) + options
					byWorker := ask(verb, fields+`,"budget":"1m"`)
					same(t, verb+" "+fields+" after "+facts, byWorker, ask(verb, fields))
				}
			}
		}
	}
}

func TestALeaderThatIsCutOffAnswersNoLookup(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.assert("(p Old)")
	c.expect("(p Old)", "(p Old)")
	id, old := c.leader()
	c.isolate(id)
	outcome := make(chan error, 1)
	same(t, "the lookup is taken", true, c.replicas[id].present(old.term).Vouch(func(err error) { outcome <- err }))
	if err := <-outcome; !transport.HasCode(err, transport.CodeUnavailable) {
		t.Fatalf("a leader with no quorum vouched for a read: %v", err)
	}
}
