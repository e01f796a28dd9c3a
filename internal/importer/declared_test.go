package importer

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const staff = "(set/table p [id symbol] [status (oneOf active suspended)] [since time] [pay number])"

func TestDeclaredColumnsAreMatchedByNameAndNotGuessed(t *testing.T) {
	const want = "(p |1001| active 2025-12-31 3.1) (p |3.10| suspended 2026-01-02 3.9)"
	for _, c := range []struct{ name, content, flags string }{
		{"a.csv", "Pay,2024,SINCE,Status,ID\n3.10,,31.12.2025,active,1001\n3.9,x,02.01.2026,suspended,3.10\n", ""},
		{"a.tsv", "status\tid\tsince\tpay\nactive\t1001\t2025-12-31\t3.10\nsuspended\t3.10\t2026-01-02\t3.9\n", ""},
		{"a.tsv", "1001\tactive\t2025-12-31\t3.10\n3.10\tsuspended\t2026-01-02\t3.9\n", ""},
		{"a.csv", "s,n,d,m\nactive,1001,2025-12-31,3.10\nsuspended,3.10,2026-01-02,3.9\n", "--columns n,s,d,m"},
		{"a.yaml", "- {pay: '3.10', tags: [a], since: 2025-12-31, status: active, ID: 1001}\n- {id: 3.10, status: suspended, since: 2026-01-02, pay: 3.9, x: 1}\n", ""},
		{"a.json", `{"all":[[1001,"active","2025-12-31",3.10],["3.10","suspended","2026-01-02",3.9]]}`, "--jq 'p:.all[] | {pay: .[3], id: .[0], status: .[1], since: .[2]}'"},
	} {
		// The declaration may come after the table.
		run(t, files{"t.kb": staff, c.name: c.content}, "p="+c.name+" t.kb "+c.flags).isQuietly(t, want)
	}
}

func TestACellThatDoesNotFitItsDeclarationIsRefusedAtItsLine(t *testing.T) {
	for row, cause := range map[string]string{
		"1,Active,2025-12-31,5":   "is not one of [active suspended]",
		"1,active,soon,5":         "is not a date",
		"1,active,2025-02-30,5":   "is no date",
		"1,active,01/02/2025,5":   "--dates dmy",
		"1,active,2025-12-31,n/a": "--missing n/a --empty skip",
		"1,active,2025-12-31,5kg": "[pay symbol] in its set/table",
		"1,active,2025-12-31,":    "--empty skip",
	} {
		run(t, files{"t.kb": staff, "a.csv": "id,status,since,pay\n" + row}, "t.kb p=a.csv --empty keep").isRefused(t, "a.csv:2:", cause)
	}
	run(t, files{"t.kb": staff, "a.csv": "id,state,since,pay\n1,active,2025-12-31,5"}, "t.kb p=a.csv").isRefused(t, `no column "status"`, "--columns")
	run(t, files{"t.kb": staff, "a.tsv": "1\tactive\n"}, "t.kb p=a.tsv").isRefused(t, "4 columns")
}

func TestLaterFilesFollowAnEarlierHeader(t *testing.T) {
	all := files{
		"a.csv": "host,team\nweb,ops\n", "b.csv": "Team,HOST\ndev,db\n", "c.json": `[{"team":"qa","host":"ci"}]`,
		"d.tsv": "team\thost\nit\tvpn\n", "other.csv": "server,owner\nmail,it\n", "moved.csv": "team,server\nit,mail\n",
	}
	got := run(t, all, "p=a.csv p=other.csv p=b.csv p=c.json p=d.tsv q=b.csv")
	got.isQuietly(t, "(p web ops) (p mail it) (p db dev) (p ci qa) (p vpn it) (q dev db)")
	if diff := cmp.Diff(map[string][]string{"p": {"host", "team"}, "q": {"Team", "HOST"}}, got.sources.Headers()); diff != "" {
		t.Errorf("headers (-want +got):\n%s", diff)
	}

	shard := Loader{Describe: func([]string) (map[string]Known, error) {
		return map[string]Known{"p": {Headers: [][]string{{"server", "owner"}, {"host", "team"}}}}, nil
	}}
	open(t, shard, "p=b.csv").isQuietly(t, "(p db dev)")
	open(t, shard, "p=b.csv --columns team,host").isQuietly(t, "(p dev db)")
	if got := open(t, shard, "p=moved.csv"); got.facts != "(p it mail)" || !strings.Contains(got.warnings, "by position") {
		t.Errorf("got %s, with the warnings %q", got.facts, got.warnings)
	}
}

func TestUntilColumn(t *testing.T) {
	all := files{"a.csv": "who,Ends,role\namy,31.12.2025,admin\nbob,,dev\n", "b.csv": "who,ends\ncy,soon\n", "c.csv": "who\ndi\n"}
	run(t, all, "p=a.csv --until-column ends").isQuietly(t, "(set/until 2025-12-31 (p amy admin)) (p bob dev)")
	run(t, all, "p=b.csv --until-column ends").isRefused(t, "b.csv:2:", "--missing soon")
	run(t, all, "p=b.csv --until-column ends --missing soon").is(t, "(p cy)")
	run(t, all, "p=a.csv q=c.csv --until-column ends").isRefused(t, "c.csv:1:", "PREDICATE:")
	run(t, all, "p=a.csv q=c.csv --until-column p:ends").is(t, "(set/until 2025-12-31 (p amy admin)) (p bob dev) (q di)")
}

func TestReadFromMemory(t *testing.T) {
	source, err := Read(t.Context(), "p", "dropped.csv", []byte("id,score,since,who\n1,2.5,31-Dec-2025,amy\nX,3,1-Jan-2026,bob\n"), "", Options{}, Known{})
	if err != nil {
		t.Fatal(err)
	}
	want := []Column{{Name: "id", Type: "mixed"}, {Name: "score", Type: "number"}, {Name: "since", Type: "time"}, {Name: "who", Type: "symbol"}}
	if diff := cmp.Diff(want, source.Columns()); diff != "" || source.Facts() != 2 {
		t.Errorf("%d facts; columns (-want +got):\n%s", source.Facts(), diff)
	}
}
