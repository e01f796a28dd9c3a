package partition_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

// A budget sends a read to the workers, so each request is asked with one and without.
func TestALookupRepliesAsAWorkerWould(t *testing.T) {
	t.Run("on its owner", func(t *testing.T) {
		lookUpBothWays(t, func(view, verb string) string { return transport.Subjects{}.Owner(view, verb, "m1") })
	})
	t.Run("through a coordinator", func(t *testing.T) { lookUpBothWays(t, transport.Subjects{}.View) })
}

func lookUpBothWays(t *testing.T, subject func(view, verb string) string) {
	c, one, two := newFleet(t)
	conn, keys := natstest.Connect(t, c.url), strings.NewReplacer("ONE", one, "TWO", two)
	ask := func(view, verb, fields string) string {
		reply, err := conn.RequestWithContext(t.Context(), subject(view, verb), []byte("{"+keys.Replace(fields)+"}"))
		c.ok(err)
		return string(reply.Data)
	}
	for _, facts := range []string{
		"(installed ONE xz) (installed ONE 7) (installed TWO xz) (host ONE) (host TWO) (installed TWO agent) (ist CxLab (installed ONE vim))",
		"(bad vim)",
		"(rewriteOf xz lzma)",
	} {
		c.state(keys.Replace(facts))
		for _, asked := range []string{
			"(vulnerable ONE xz)", "(vulnerable ONE vim)", "(vulnerable ONE lzma)", "(vulnerable TWO xz)", "(unwatched ONE)", "(unwatched TWO)",
			"(installed ONE |7|)", "(installed ONE)", "(vulnerable ?h xz)", "(spread xz 1)", "(spread xz 2)", "(bad xz)", "ONE", "",
		} {
			for _, options := range []string{
				``, `,"context":"CxLab"`, `,"strict":true`, `,"stale":true`, `,"after":1`, `,"params":{"h":"ONE"}`, `,"shard":"m2"`, `,"assume":["(bad 7)"]`,
			} {
				for verb, field := range map[string]string{"query": `"query":%q`, "decide": `"sentences":[%q,"(installed ONE xz)"]`} {
					for _, view := range []string{"fleet", "other"} {
						fields := fmt.Sprintf(field, asked) + options
						if byWorker, got := ask(view, verb, fields+`,"budget":"1m"`), ask(view, verb, fields); got != byWorker {
							t.Errorf("%s of %s %s after %s:\n got %s\nwant %s", verb, view, fields, facts, got, byWorker)
						}
					}
				}
			}
		}
	}
}

func TestAnOwnerThatHasLostItsLeaseAnswersNoLookup(t *testing.T) {
	c, one, _ := newFleet(t)
	c.fleet = c.connect(client.Options{RetryFor: 1}).View("fleet")
	c.state("(installed " + one + " xz)")
	fact := "(vulnerable " + one + " xz)"
	c.answers(c.fleet.Reader, fact, fact)
	c.stop("policy")
	var err error
	c.eventually("the lease to end", func() bool { _, err = c.try(c.fleet.Reader, fact); return err != nil })
	c.refused(err, transport.CodeUnavailable, "policy")
}
