package web

import (
	"net/http"
	"strings"
	"testing"
)

func TestAFileLoadsAsTheCommandWouldLoadIt(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	const load = "POST /v1/shard/main/load?name=owners.csv&predicate=owner&source=cmdb"
	s.expect(http.StatusOK, `"sample":["(owner db1 ops)"]`, load+"&preview=true", "\ufeffhost,team\r\ndb1,ops\r\n")
	s.expect(http.StatusOK, `"total":0`, "POST /v1/shard/main/query", "(owner ?host ?team)")
	s.expect(http.StatusOK, `"columns":[{"name":"host","type":"symbol"}`, load, "host,team\ndb1,ops\n")
	s.expect(http.StatusOK, `"replaced":1`, load+"&replace=true", "Team,Host\nweb,web1\n")
	s.expect(http.StatusOK, `"(owner web1 web)"`, "POST /v1/shard/main/query", "(owner ?host ?team)")

	s.expect(http.StatusBadRequest, "max_removed", load+"&replace=true", "host,team\n")
	s.expect(http.StatusBadRequest, `"line":3`, load, "host,team\ndb1,ops\ndb2,\n")
	s.expect(http.StatusOK, `"sentences":1`, load+"&empty=skip", "host,team\ndb1,ops\ndb2,\n")
	s.expect(http.StatusBadRequest, "--empty", load+"&empty=drop", "host,team\n")
	s.expect(http.StatusBadRequest, `\"jq\" is unknown`, load+"&jq=owner:.", "{}")
	s.expect(http.StatusRequestEntityTooLarge, "tenet command", load, strings.Repeat("a", maxFileBytes+1))

	const rules = "POST /v1/shard/main/load?name=rules.kb"
	s.expect(http.StatusBadRequest, `"line":2,"column":3`, rules, "(a)\n  )")
	s.expect(http.StatusBadRequest, "do/load", rules, `(do/load secret "load_test.go")`)
	s.expect(http.StatusOK, `"sentences":100000`, rules, numbered("(host h%d)", 100_000))
	s.expect(http.StatusOK, `"total":100000`, "GET /v1/shard/main/query?count=true&query=(host+?h)", "")
}

func TestAFileIsSpreadOverAPartitionedView(t *testing.T) {
	s := openSite(t, "east", "policy", "west")
	s.spread("fleet", "policy", "east", "west")
	const load = "POST /v1/view/fleet/load?name=installed.csv&predicate=installed"
	s.expect(http.StatusOK, `"added_count":1`, load+"&preview=true", "host,package\ndb1,xz\n")
	large := "host,package\n" + numbered("h%d,"+strings.Repeat("x", 1000), 1200)
	s.expect(http.StatusOK, "cannot be shown", load+"&preview=true", large)
	s.expect(http.StatusOK, `"total":0`, "POST /v1/view/fleet/query", "(installed ?h ?p)")
	s.expect(http.StatusOK, `"revisions":{"east"`, load, large)
	s.expect(http.StatusOK, `"total":1200`, "POST /v1/view/fleet/query", "(installed ?h ?_)")
}
