package importer

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestFiltersMakeRows(t *testing.T) {
	all := files{
		"docs/a.json":       `{"id":"A","tags":["x","1.10"]}`,
		"docs/sub/b.YML":    "---\n---\nid: B\ntags: [y]\n---\nid: C\ntags: []\n",
		"docs/.git/c.json":  "not JSON",
		"docs/README.md":    "not read",
		"docs/expected.tsv": "not\tread",
		Stdin:               "id: D\ntags: [z]\n",
	}
	const filters = ` --jq 'tag:.id as $id | .tags[] | [$id, .]' --jq 'k8s:id:[.id]'`
	run(t, all, "tag=docs k8s:id=docs"+filters).isQuietly(t, "(tag A x) (tag A |1.10|) (tag B y) (k8s:id A) (k8s:id B) (k8s:id C)")
	run(t, all, "tag=- k8s:id=-"+filters).isQuietly(t, "(tag D z) (k8s:id D)")
	run(t, all, `p=docs/a.json --jq 'p:[input_filename]' --jq 'p:[.tags | length / 4]'`).isQuietly(t, "(p docs/a.json) (p 0.5)")
	run(t, files{"t/a.csv": "a,b\n1,2\n", "t/b.csv": "b,a\n4,3\n"}, "p=t").isQuietly(t, "(p 1 2) (p 3 4)")
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	const content = `
- &a {x: a, y: a, z: a}
- &b {x: b, y: b, z: b}
- {x: own, <<: [{y: first}, *a, *b]}
- {<<: *b, z: &own own}
- {x: *own, y: *own, z: "<<"}
`
	const want = "(p a a a) (p b b b) (p own first a) (p b b own) (p own own <<)"
	load(t, "a.yaml", content, "").isQuietly(t, want)
	// A change to one alias does not reach the others.
	load(t, "a.yaml", "a: &l [1]\nb: *l\n", `--jq 'p:.a[0] = 2 | [.a[0], .b[0]]'`).isQuietly(t, "(p 2 1)")
	load(t, "a.yaml", content, "--jq 'p:.[] | [.x, .y, .z]'").isQuietly(t, want)
}

func TestAFiltersErrorNamesFileDocumentAndFilter(t *testing.T) {
	const content = "tags: [a]\nn: 1\n---\n---\nn: 2\n"
	for filter, causes := range map[string][]string{
		".tags[] | [.]":     {"a.yaml:5:", "document 3", "cannot iterate", "[]?"},
		"[.n, .tags[0]]":    {"a.yaml:5:", "document 3", "null", "--empty skip"},
		".n":                {"document 1", "no row"},
		"{n}":               {"document 1", "set/table"},
		"[.tags]":           {"document 1", "do not nest"},
		"[range(.n)]":       {"document 3", "2 items"},
		"[.n":               {"a.yaml", "not jq"},
		"[input]":           {"not allowed"},
		"[inputs]":          {"not allowed"},
		"include a; [1]":    {"not jq"},
		"[$__prog_args]":    {"not defined"},
		"halt_error":        {"document 1"},
		"[$ENV.PATH, 1][0]": {"no row"},
	} {
		load(t, "a.yaml", content, "--jq 'p:"+filter+"'").isRefused(t, append(causes, filter)...)
	}
	load(t, "a.yaml", content, `--jq 'p:import "a" as $a; [$a]'`).isRefused(t, "cannot load module")
	load(t, "a.yaml", "n: 1", "--jq 'p:[($ENV | length), (env | length)]'").is(t, "(p 0 0)")
	load(t, "a.yaml", content, "--jq '[.n]'").isRefused(t, "PREDICATE:FILTER")
	load(t, "a.csv", "a\n1\n", "--jq 'p:[.a]'").isRefused(t, "only JSON and YAML")
	load(t, "a.json", "\n", "--jq 'p:[.a]'").isRefused(t, "empty")
}

func TestRunawaysAreRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"def f: f; f", "steps"},
		{`("x" * 60000) as $x | repeat([$x])`, "for its rows"},
		{`"x" | last(while(true; . + .))`, "of memory"}, // It is last, since its final step outlives the refusal.
	} {
		load(t, "a.json", "{}", "--jq 'p:"+c[0]+"'").isRefused(t, "limit", c[1])
	}
	bomb := "a0: &a0 [lol, lol]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	load(t, "a.yaml", bomb, "--jq 'p:[1]'").isRefused(t, "limit", "aliases")
	load(t, "a.yaml", "&a [*a]", "").isRefused(t, "its own anchor")
	load(t, "a.json", strings.Repeat("[", 100_000), "--jq 'p:[1]'").isRefused(t, "depth")
	load(t, "a.yaml", strings.Repeat("[", 100_000), "--jq 'p:[1]'").isRefused(t, "depth")
}

func TestRowsPastTheSpoolsMemoryAreAllRead(t *testing.T) {
	got := run(t, files{Stdin: strings.Repeat(`["`+strings.Repeat("x", 1000)+`"]`+"\n", 5000)}, "p=- --columns '#,1'")
	if got.err != nil || got.sources[0].Facts() != 5000 || !strings.Contains(got.facts, "(p 5000 xxx") {
		t.Errorf("the last of 5,000 rows is missing: %v", got.err)
	}
}

func TestDoLoad(t *testing.T) {
	all := files{
		"policy/main.kb": `(q 1) (do/load "lib/more.kb") (do/load "lib/more.kb") (do/load p "docs" "[.id]")
			(do/load r "lib/r.txt" [from csv] [delimiter ";"] [columns b a] [empty skip] [missing n/a "-"] [header])`,
		"policy/lib/more.kb": `(set/table p [id symbol])`,
		"policy/lib/r.txt":   "a;b\n1;2\n-;3\n",
		"policy/docs/a.json": `{"id": 7}`,
		"policy/up.kb":       `(do/load p "../secret.tsv")`,
		"policy/missing.kb":  "\n" + `(do/load p "no.tsv")`,
		"policy/probe.kb":    `(do/load p "../no.tsv")`,
		"policy/link.kb":     `(do/load p "link.tsv")`,
		"policy/links.kb":    `(do/load p "docs")`,
		"policy/circle.kb":   `(do/load "circle.kb")`,
		"policy/option.kb":   `(do/load p "../secret.tsv" [root "/"]) `,
		"secret.tsv":         "s3cret\n",
		Stdin:                `(do/load p "secret.tsv")`,
	}
	run(t, all, "policy/main.kb").is(t, "(q 1) (p |7|) (r 2 1)")
	for link, target := range map[string]string{"policy/link.tsv": "../secret.tsv", "policy/docs/b.tsv": "../../secret.tsv"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range []string{"up", "probe", "link", "links", "option"} {
		open(t, Loader{}, "policy/"+file+".kb").isRefused(t, "outside", "--root")
	}
	open(t, Loader{}, "policy/up.kb --root .").is(t, "(p s3cret)")
	open(t, Loader{}, "policy/option.kb --root .").isRefused(t, "no option")
	open(t, Loader{}, "policy/missing.kb").isRefused(t, "missing.kb:2:1:", "no.tsv: no such file")
	open(t, Loader{}, "policy/circle.kb").isRefused(t, "loads itself")
	run(t, all, "-").isRefused(t, "--root")
	run(t, all, "- --root .").is(t, "(p s3cret)")
}
