package importer

import (
	"os"
	"strings"
	"testing"
)

func TestEachRefusalNamesARemedyThatWorks(t *testing.T) {
	for _, c := range []struct{ name, content, line, remedy, want string }{
		{"a.csv", "host,python\na,3.9\nb,3.10\n", "3", "--types python=symbol", "(p a |3.9|) (p b |3.10|)"},
		{"a.csv", "host,price\na,3.9\nb,3.10\n", "3", "--types price=number", "(p a 3.9) (p b 3.1)"},
		{"a.yaml", "- python: 3.9\n- python: 3.10\n", "2", "--types python=symbol", "(p |3.9|) (p |3.10|)"},
		{"a.csv", "10.0.0.1\n10.0.0.2\n", "1", "--no-header", "(p 10.0.0.1) (p 10.0.0.2)"},
		{"a.csv", "amy,arn:aws:iam::123456789012:user/amy\n", "1", "--no-header", "(p amy arn:aws:iam::123456789012:user/amy)"},
		{"a.csv", "amy,true\nbob,false\n", "1", "--no-header", "(p amy true) (p bob false)"},
		{"a.csv", "fixed\n2023.11.17\n", "2", "--types fixed=symbol", "(p 2023.11.17)"},
		{"a.csv", "fixed\n2023.11.17\n", "2", "--types fixed=time", "(p 2023-11-17)"},
		{"a.csv", "10.0.0.0/8,lan\n", "1", "--no-header", "(p 10.0.0.0/8 lan)"},
		{"a.csv", "amy@example.com,ops\nbob@example.com,dev\n", "1", "--no-header", "(p amy@example.com ops) (p bob@example.com dev)"},
		{"a.csv", "amy,31-Dec-2025\nbob,1-Jan-2026\n", "1", "--no-header", "(p amy 2025-12-31) (p bob 2026-01-01)"},
		{"a.csv", "1001,amy\nX7,bob\n", "1", "--no-header", "(p 1001 amy) (p X7 bob)"},
		{"a.csv", "p, amy, wiki\np, bob, repo\n", "1", "--no-header", "(p p amy wiki) (p p bob repo)"},
		{"a.csv", "web-1,ops\nweb-12,dev\n", "1", "--no-header", "(p web-1 ops) (p web-12 dev)"},
		{"a.csv", "db.example.com\nweb.example.com\n", "1", "--no-header", "(p db.example.com) (p web.example.com)"},
		{"a.csv", "/etc/hosts,root\n", "1", "--no-header", "(p /etc/hosts root)"},
		{"a.csv", "550e8400-e29b-41d4-a716-446655440000\n", "1", "--no-header", "(p 550e8400-e29b-41d4-a716-446655440000)"},
		{"a.csv", "who,n\n---,-\na,1\n", "2", "--skip-rows 1", "(p a 1)"},
		{"a.tsv", "900 MB\n2 GB\n", "1", "--types 1=symbol", "(p |900 MB|) (p |2 GB|)"},
		{"a.csv", "team,2024\nops,5\n", "1", "--header", "(p ops 5)"},
		{"a.csv", "name,role\namy,role\n", "1", "--header", "(p amy role)"},
		{"a.tsv", "who\tn\namy\t2\n", "1", "--header", "(p amy 2)"},
		{"a.tsv", "amy\thigh\nbob\t2\n", "1", "--no-header", "(p amy high) (p bob 2)"},
		{"a.csv", "\ufeffid,who\n1,amy\n\ufeffID,Who\n2,bob\n", "3", "--repeated-header skip", "(p 1 amy) (p 2 bob)"},
		{"a.csv", "who\namy\nwho\n", "3", "--repeated-header keep", "(p amy) (p who)"},
		{"a.csv", "a,b\nc,d\nb,a\n", "3", "--no-header", "(p a b) (p c d) (p b a)"},
		{"a.tsv", "h1\t\"big\nh2\tsmall\nh3\t3.5\"\nh4\ttiny\n", "1", "--no-quotes", `(p h1 |"big|) (p h2 small) (p h3 |3.5"|) (p h4 tiny)`},
		{"a.csv", "h,s\nh1,\"big\nh2,3.5\"\n", "2", "--no-quotes", `(p h1 |"big|) (p h2 |3.5"|)`},
		{"a.tsv", "h1\t\"a\nb\tc\"\n", "1", "--quotes", `(p h1 |a\nb\tc|)`},
		{"a.tsv", "a\t1\n\"b\t2\nc\t3\n", "2", "--no-quotes", `(p a 1) (p |"b| 2) (p c 3)`},
		{"a.tsv", "a\t5\" disk\nb\t\"big\nc\tx\n", "2", "--no-quotes", `(p a |5" disk|) (p b |"big|) (p c x)`},
		{"a.csv", "item;amount\na;1.250\nb;3.500\nc;800\n", "2", "--decimal comma", "(p a 1250) (p b 3500) (p c 800)"},
		{"a.csv", "item;amount\na;1.251\n", "2", "--decimal point", "(p a 1.251)"},
		{"a.tsv", "a\t1.250\nc\t800\n", "1", "--decimal comma", "(p a 1250) (p c 800)"},
		{"a.csv", "who;n\na;12,5\nb;1.200\nc;n/a\n", "2", "--types n=symbol", "(p a 12,5) (p b |1.200|) (p c n/a)"},
		{"a.csv", "who;n\na;12,5\nb;1.200\n", "2", "--decimal comma", "(p a 12.5) (p b 1200)"},
		{"a.csv", "who,n\na,\"1,200\"\nb,12.5\n", "2", "--decimal point", "(p a 1200) (p b 12.5)"},
		{"a.tsv", "9.5%\n9.25%\n", "1", "--types 1=number", "(p 9.5) (p 9.25)"},
		{"a.json", `["9.5%", "9.25%"]`, "1", "--types 1=number", "(p 9.5) (p 9.25)"},
		{"a.yaml", "- $900\n- $1,200\n", "1", "--types 1=symbol", "(p $900) (p $1,200)"},
		{"a.tsv", "$900\n$1,200\n", "1", "--types 1=symbol", "(p $900) (p $1,200)"},
		{"a.tsv", "900 €\n12.5 €\n", "1", "--types 1=number", "(p 900) (p 12.5)"},
		{"a.tsv", "(3)\n+12\n5-\n1e3\n", "1", "--types 1=number", "(p -3) (p 12) (p -5) (p 1000)"},
		{"a.tsv", "9.5kg\n9.25kg\n", "1", "--types 1=symbol", "(p 9.5kg) (p 9.25kg)"},
		{"a.tsv", "01/02/2025\n03/04/2025\n", "1", "--dates dmy", "(p 2025-02-01) (p 2025-04-03)"},
		{"a.tsv", "01/02/2025\n", "1", "--dates mdy", "(p 2025-01-02)"},
		{"a.tsv", "31-Dec-25\n", "1", "--dates dmy", "(p 2025-12-31)"},
		{"a.tsv", "2025-12-30\n31 Dec 2025\n", "2", "--dates dmy", "(p 2025-12-30) (p 2025-12-31)"},
		{"a.tsv", "31/12/2025\n12/31/2025\n", "2", "--types 1=symbol", "(p 31/12/2025) (p 12/31/2025)"},
		{"a.tsv", "31/12/2025\n30/12/2025\nQ1 2026\n", "3", "--types 1=symbol", "(p 31/12/2025) (p 30/12/2025) (p |Q1 2026|)"},
		{"a.csv", "name,born,ended\nash,2019,2024\nbirch,2021\n", "3", "--empty keep", "(p ash 2019 2024) (p birch 2021 ||)"},
		{"a.csv", "who,n\na,1\nb,\n", "3", "--empty skip", "(p a 1)"},
		{"a.tsv", "a\t1\nb\t2\t3\n", "2", "--empty keep", "(p a 1 ||) (p b 2 3)"},
		{"a.csv", "Report\n\nwho,n\na,1\n", "1", "--skip 2", "(p a 1)"},
		{"a.csv", "Report;\n;\nwho;n\na;1\n", "1", "--skip 2", "(p a 1)"},
		{"a.csv", "Exported,today\nwho,n,m\na,1,2\n", "1", "--skip 1", "(p a 1 2)"},
		{"a.tsv", "# Exported\na\t1\n", "1", "--skip 1", "(p a 1)"},
		{"a.csv", "```csv\nwho,n\na,1\n```\n", "1", "--skip 1 --footer 1", "(p a 1)"},
		{"a.csv", "who,n\n,kg\na,1.5\n", "2", "--skip-rows 1", "(p a 1.5)"},
		{"a.csv", "who,n,m\na,1,x\nTotal,1,\n", "3", "--footer 1", "(p a 1 x)"},
		{"a.csv", "who,n\na,1\nsum,3\n", "3", "--footer 0", "(p a 1) (p sum 3)"},
		{"a.csv", "who|n\na|1\n", "1", "--delimiter '|'", "(p a 1)"},
		{"a.tsv", "a,1\nb,2\n", "1", "--delimiter ','", "(p a 1) (p b 2)"},
		{"a.tsv", "a\t1\nZo\xeb\t2\n", "2", "--encoding windows-1252", "(p a 1) (p Zoë 2)"},
		{"a.tsv", utf16("a\t1\n")[2:], "1", "--encoding utf-16le", "(p a 1)"},
		{"a.txt", "who,n\na,1\n", "", "--from csv", "(p a 1)"},
		{"a.jsonl", "{\"a\":1}\n{\"a\":1,\"b\":2}\n", "2", "--empty keep", "(p 1 ||) (p 1 2)"},
		{"a.json", "[{\"a\":1},\n{\"a\":null}]\n", "2", "--empty skip", "(p 1)"},
		{"a.json", "[{\"a\":1},\n]\n", "1", "--from yaml", "(p 1)"},
	} {
		t.Run(c.content, func(t *testing.T) {
			load(t, c.name, c.content, "").isRefused(t, c.name+":"+c.line, c.remedy)
			load(t, c.name, c.content, c.remedy).is(t, c.want)
		})
	}
}

func TestWhatNoFlagShouldLoadIsRefusedAtItsLine(t *testing.T) {
	for _, c := range []struct{ name, content, flags, line, cause string }{
		{"a.csv", "who,n\na,1\nb,2,3\nc,4\n", "--columns who", "3", "3 cells"},
		{"a.csv", "a,b;c\nd,e;f\n", "", "1", "--delimiter"},
		{"a.tsv", "a\t1\nb\x81\t2\n", "--encoding windows-1252", "2", "no character"},
		{"a.tsv", "a\t1\nb\xff\t2\n", "--encoding utf-8", "2", "not UTF-8"},
		{"a.tsv", "\ufeffa\t1\nb\xff\t2\n", "", "2", "not UTF-8"},
		{"a.tsv", "a\t1\n\x82\t2\n", "--encoding shift_jis", "2", "no character"},
		{"a.tsv", utf16("a\n") + "\x00\xd8b\x00", "", "2", "no character"},
		{"a.yaml", "- a\n- b\xff\n", "", "2", "not UTF-8"},
		{"a.tsv", "a\t1\nb\tx\n", "--types symbol,number", "2", "not a number"},
		{"a.tsv", "$5\n€5\n", "--types number", "2", "one unit"},
		{"a.tsv", "$900\n$1,200\n", "--types number", "2", "--decimal point"},
		{"a.tsv", "12/31/2025\n", "--dates dmy", "1", "no date under"},
		{"a.tsv", "a\t1\n", "--types symbol,number,number", "1", "3 types for 2 columns"},
		{"a.csv", "who,n\na,1\n", "--columns whom", "1", `["who" "n"]`},
		{"a.tsv", "a\n" + strings.Repeat("x", 70_000), "", "2", "longer than 64 KiB"},
		{"a.tsv", "a\n\"" + strings.Repeat("x\n", 3<<20), "", "2", "longer than 4.0 MiB"},
		{"a.jsonl", "{\"a\":[1]}\n", "", "1", "do not nest"},
		{"a.jsonl", "{\"a\":1}\n{\"a\":1,\"a\":2}\n", "", "2", "comes twice"},
		{"a.jsonl", "{\"a\":1}\n[1]\n", "", "2", "mixed"},
		{"a.json", "[{\"a\":1},\n{\"a\":", "", "2", "cut short"},
		{"a.json", `[["\ud800"]]`, "", "1", "not JSON"},
		{"a.yaml", "a: 1\na: 2\n", "", "2", "comes twice"},
		{"a.yaml", "a: 1\n---\na:\n\t- b\n", "", "4", "document 2"},
	} {
		t.Run(c.cause, func(t *testing.T) { load(t, c.name, c.content, c.flags).isRefused(t, c.name+":"+c.line+":", c.cause) })
	}
	run(t, files{"a.kb": "(p a)\n(p\n"}, "a.kb").isRefused(t, "a.kb:2:1: syntax")
}

func TestAFileThatChangesAfterItsCheckIsNotLoaded(t *testing.T) {
	sources := load(t, "a.tsv", "1\n", "").sources
	if err := os.WriteFile("a.tsv", []byte("1\n3.10\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var last loaded
	for _, err := range sources.Sentences() {
		last.err = err
	}
	last.isRefused(t, "changed while it was read")
}

func TestRulesBesideATableInAnotherEncodingStayUTF8(t *testing.T) {
	run(t, files{"a.kb": "(q Zoë)", "a.tsv": "Zo\xeb\n"}, "a.kb p=a.tsv --encoding windows-1252").is(t, "(q Zoë) (p Zoë)")
}
