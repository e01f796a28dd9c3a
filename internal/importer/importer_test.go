package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/pflag"
)

// files are contents by path.
type files map[string]string

// loaded is what a command line gave.
type loaded struct {
	facts, warnings, notes string
	sources                Sources
	err                    error
}

// run writes files in a new working folder, and opens the sources of a command line.
func run(t *testing.T, all files, command string) loaded {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range all {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return open(t, Loader{Stdin: strings.NewReader(all[Stdin])}, command)
}

func open(t *testing.T, loader Loader, command string) (l loaded) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	loader.AddFlags(flags)
	args, err := shlex.Split(command)
	if err == nil {
		err = flags.Parse(args)
	}
	if err != nil {
		t.Fatal(err)
	}
	if l.sources, l.err = loader.Open(t.Context(), flags.Args()); l.err != nil {
		return l
	}
	var facts []string
	for s, err := range l.sources.Sentences() {
		if l.err = err; err == nil && s.Head() != "set/table" {
			facts = append(facts, s.String())
		}
	}
	l.facts = strings.Join(facts, " ")
	for _, source := range l.sources {
		l.warnings += strings.Join(source.Warnings, "\n")
		l.notes += strings.Join(source.Notes, "\n")
	}
	return l
}

// load reads content as the source p=name.
func load(t *testing.T, name, content, flags string) loaded {
	t.Helper()
	return run(t, files{name: content}, "p="+name+" "+flags)
}

func (l loaded) is(t *testing.T, want string) {
	t.Helper()
	if l.err != nil || l.facts != want {
		t.Errorf("got %s, error %v\nwant %s", l.facts, l.err, want)
	}
}

func (l loaded) isQuietly(t *testing.T, want string) {
	t.Helper()
	if l.is(t, want); l.warnings != "" {
		t.Errorf("it warns: %s", l.warnings)
	}
}

func (l loaded) isRefused(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if l.err == nil || !strings.Contains(l.err.Error(), part) {
			t.Errorf("got %s, error %v\nwant an error that says %s", l.facts, l.err, part)
		}
	}
}

func utf16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, r := range text {
		encoded = append(encoded, byte(r&0xff), byte(r>>8&0xff))
	}
	return string(encoded)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = "(p Zoë 12.5) (p |New York| 1200)"
	for _, c := range []struct{ what, name, content, flags string }{
		{"clean", "a.csv", "who,n\nZoë,12.50\nNew York,1200\n", ""},
		{"byte-order mark and CRLF", "a.CSV", "\ufeffwho,n\r\nZoë,12.5\r\nNew York,1200", ""},
		{"CR", "a.csv", "who,n\rZoë,12.5\rNew York,1200\r", ""},
		{"UTF-16", "a.tsv", utf16("Zoë\t12.5\nNew York\t1200\n"), ""},
		{"windows-1252", "a.tsv", "Zo\xeb\t12.5\nNew York\t1200\n", "--encoding windows-1252"},
		{"decomposed accent", "a.tsv", "Zoe\u0308\t12.5\nNew York\t1200\n", ""},
		{"joined exports", "a.tsv", "\ufeffZoë\t12.5\n\ufeff\"New York\"\t1200\n", ""},
		{"invisible marks", "a.tsv", "\u200eZoë\u200b\t12.5\nNew York\u00a0\t1200\n", ""},
		{"quotes and padding", "a.csv", "\"who\", \"n\"\n\"Zoë\", \"12.5\"\n New York , 1200 \n", ""},
		{"blank rows and an empty last column", "a.csv", "who,n,\n\nZoë,12.5,\n  \n,,\nNew York,1200,\n,,\n", ""},
		{"semicolons", "a.csv", "who;n\nZoë;12.5\nNew York;1200\n", ""},
		{"exponents", "a.csv", "who,n\nZoë,1.25E+01\nNew York,1.2E+03\n", ""},
		{"Excel's separator line", "a.csv", "sep=|\nwho|n\nZoë|12.5\nNew York|1200\n", ""},
		{"title and totals", "a.csv", "Report,\n,\nwho,n\nZoë,12.5\nNew York,1200\nTotal,1212.5\n", "--skip 2 --footer 1"},
		{"columns", "a.csv", "N ,note,who\n12.5,,Zoë\n1200,x,New York\n", "--columns p:3,n"},
		{"objects", "a.jsonl", `{"who":"Zoë","n":12.5}` + "\n\n" + `{"N":12e2,"who":"New York"}`, ""},
		{"chosen keys", "a.jsonl", `{"n":12.5,"x":{},"who":"Zoë"}` + "\n" + `{"y":1,"n":"1200","who":"New York"}`, "--columns who,n"},
		{"arrays", "a.txt", `["Zoë",12.5]` + "\n" + `["New York",1200]`, ""},
		{"an array of objects", "a.json", "\ufeff" + `[{"who":"Zoe\u0308","n":12.5}, {"n":1200,"who":"New York"}]`, ""},
		{"an array of arrays", "a.json", `[["Zoë",12.5], ["New York",1200.0]]`, ""},
		{"lines named .json", "a.json", `["Zoë",12.5]` + "\n" + `["New York",1200]`, ""},
		{"a YAML list", "a.yml", "- {who: Zoë, n: 12.5}\r\n- n: 1200\r\n  who: >\r\n    New York\r\n", ""},
		{"YAML documents", "a.yaml", "---\nwho: Zoë\nn: 12.5\n---\n# nothing\n---\nwho: New York\nn: '1200'\n", ""},
	} {
		t.Run(c.what, func(t *testing.T) { load(t, c.name, c.content, c.flags).isQuietly(t, want) })
	}
	run(t, files{"a.kb": "\ufeff; note\r(p Zoë 12.5)\r\n(p |New York| 1200)"}, "a.kb").isQuietly(t, want)
}

func TestCellsBecomeTerms(t *testing.T) {
	for _, c := range []struct{ name, content, flags, want string }{
		{"a.csv", "id,name\n1001,amy\nX7,bob\n-3,cy\n007,di\n", "", "(p 1001 amy) (p X7 bob) (p -3 cy) (p 007 di)"},
		{"a.tsv", "007\n42\n", "--types number", "(p 7) (p 42)"},
		{"a.tsv", "a\t1\n", "--types string,symbol", `(p "a" |1|)`},
		{"a.tsv", "Zoe\u0308\n", "--types string", "(p \"Zoe\u0308\")"},
		{"a.tsv", "?x\t) (admin Eve\n", "", "(p |?x| |) (admin Eve|)"},
		{"a.tsv", "5.15\n6.1.20\n3.10\n7\n", "", "(p |5.15|) (p 6.1.20) (p |3.10|) (p 7)"},
		{"a.tsv", "1.50\n2.25\n3\n", "", "(p 1.5) (p 2.25) (p 3)"},
		{"a.tsv", "3.0\n3.25\n", "", "(p 3) (p 3.25)"},
		{"a.tsv", "1.125\n2\n", "", "(p 1.125) (p 2)"},
		{"a.tsv", ".5\n.25\n−3\n", "", "(p 0.5) (p 0.25) (p -3)"},
		{"a.tsv", "192.168.100.101\n10.100.200.250\n", "", "(p 192.168.100.101) (p 10.100.200.250)"},
		{"a.tsv", "+4915112345678\n+15551234567\n", "", "(p +4915112345678) (p +15551234567)"},
		{"a.tsv", "90s\n12h\n500m\n2\n", "", "(p 90s) (p 12h) (p 500m) (p 2)"},
		{"a.tsv", "12e345\n9f86d0\n", "", "(p 12e345) (p 9f86d0)"},
		{"a.tsv", "1.2.2024\n1.2.3\n", "", "(p 1.2.2024) (p 1.2.3)"},
		{"a.tsv", strings.Repeat("9", 101) + "\n1\n", "", "(p |" + strings.Repeat("9", 101) + "|) (p 1)"},
		{"a.csv", "a,b\n\"x, y\",5\" disk\n\"z\",3\n", "", `(p |x, y| |5" disk|) (p z 3)`},
		{"a.csv", "who,address\namy,\"1 Main St\nSpringfield, IL\"\n", "", `(p amy |1 Main St\nSpringfield, IL|)`},
		{"a.csv", "x\n'@acme/ui\n\"x;'=1+1\"\n'1001\n'tis\n''=a\n", "", "(p @acme/ui) (p |x;=1+1|) (p |1001|) (p 'tis) (p '=a)"},
		{"a.csv", "name,born,ended\nash,2019,2024\nbirch,2021\n", "--columns name,born", "(p ash 2019) (p birch 2021)"},
		{"a.tsv", "birch\t2021\nash\t2019\t2024\n", "--empty keep", "(p birch 2021 ||) (p ash 2019 2024)"},
		{"a.tsv", "31-Dec-2025\n1-Jan-2026\nnever\n", "", "(p 2025-12-31) (p 2026-01-01) (p never)"},
		{"a.tsv", "31.12.2025\n01.02.2026\n", "", "(p 2025-12-31) (p 2026-02-01)"},
		{"a.tsv", "12/31/2025\t2025/12/31\tDec 31, 2025\n1/2/2026\t2026/01/02\tJan 2, 2026\n", "", "(p 2025-12-31 2025-12-31 2025-12-31) (p 2026-01-02 2026-01-02 2026-01-02)"},
		{"a.json", `[{"version": "2023.11.17", "releaseDate": "2023.11.18"}]`, "", "(p 2023.11.17 2023-11-18)"},
		{"a.tsv", "2025-12-31 10:00:00\n2026-01-02\n", "", "(p 2025-12-31T10:00:00) (p 2026-01-02)"},
		{"a.tsv", "Jan 2026\t01/2026\nDecember 2025\t12/2025\n", "", "(p 2026-01 2026-01) (p 2025-12 2025-12)"},
		{"a.csv", "address1,user.name,size\n=\"007\",a.name,8GB\n=\"12\",b,16GB\n", "", "(p 007 a.name 8GB) (p |12| b 16GB)"},
		{"a.tsv", "31.12.2025\n", "--types symbol", "(p 31.12.2025)"},
		{"a.jsonl", `["3.10", "1001", "9.5%", "31.12.2025", true, ""]`, "", "(p |3.10| 1001 9.5% 2025-12-31 true ||)"},
		{"a.jsonl", "[9.5]\n[\"n/a\"]\n[12345678901234567890123]", "", "(p 9.5) (p n/a) (p 12345678901234567890123)"},
		{"a.jsonl", `[1.250, "1.250"]`, "--decimal comma --types number", "(p 1.25 1250)"},
		{"a.json", `["amy", "bob"]`, "", "(p amy) (p bob)"},
		{"a.yaml", "- [no, on, True, 0644, 0x1F, 12e345, 1_000, .5, '1.5', 2025-12-31, !Ref x]", "", "(p no on true 0644 0x1F 12e345 1_000 0.5 |1.5| 2025-12-31 x)"},
		{"a.yaml", "- 1.10\n- 1.9\n- 1.9.2\n", "", "(p |1.10|) (p |1.9|) (p 1.9.2)"},
		{"a.yaml", "- 0.5\n- 500m\n", "", "(p 0.5) (p 500m)"},
	} {
		t.Run(c.content, func(t *testing.T) { load(t, c.name, c.content, c.flags).isQuietly(t, c.want) })
	}
}

func TestWhatMaySurpriseGetsAWarning(t *testing.T) {
	for _, c := range []struct{ content, flags, want, warning string }{
		{"a\t1\nb\t\n", "--empty skip", "(p a 1)", "a.tsv:2: left out 1 of 2 rows"},
		{"a\t1.5\nb\t2\nc\tn/a\n", "", "(p a |1.5|) (p b 2) (p c n/a)", "--missing n/a"},
		{"a\t1.5\nb\t2\nc\tn/a\n", "--missing n/a --empty skip", "(p a 1.5) (p b 2)", "left out 1 of 3"},
		{"Ana\u00a0Díaz\n", "", `(p |Ana\u00a0Díaz|)`, "no-break space"},
		{"", "", "", "no rows"},
	} {
		got := load(t, "a.tsv", c.content, c.flags)
		if got.is(t, c.want); !strings.Contains(got.warnings, c.warning) {
			t.Errorf("%q warns %q, want %q", c.content, got.warnings, c.warning)
		}
	}
}

func TestRowsThatMakeOneFactAreTold(t *testing.T) {
	const content = "id,who,n\n1,amy,5\n2,amy,5.0\n"
	if got := load(t, "a.csv", content, "--columns who,n"); !strings.Contains(got.notes, "2 rows made 1 fact") || !strings.HasSuffix(got.notes, "--columns who,n,#") {
		t.Errorf("the notes are %q", got.notes)
	}
	got := load(t, "a.csv", content, "--columns 'who,n,#'")
	if got.is(t, "(p amy 5 1) (p amy 5 2)"); got.notes != "" {
		t.Errorf("the notes are %q", got.notes)
	}
}
