package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/pflag"
)

// load reads content as the source p=name, or as a .kb file, under flags.
func load(t *testing.T, name, content, flags string) (facts, warnings string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(name, ".kb") {
		path = "p=" + path
	}
	var options Options
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(set)
	args, err := shlex.Split(flags)
	if err != nil {
		t.Fatal(err)
	}
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	sources, err := Open([]string{path}, nil, options)
	if err != nil {
		return "", "", err
	}
	var printed []string
	for s, err := range sources[0].Sentences() {
		if err != nil {
			return "", "", err
		}
		printed = append(printed, s.String())
	}
	return strings.Join(printed, " "), strings.Join(sources[0].Warnings, "\n"), nil
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = "(p Zoë 12.5) (p |New York| 1200)"
	for _, c := range []struct{ what, name, content, flags string }{
		{"clean", "a.csv", "who,n\nZoë,12.50\nNew York,1200\n", "--types auto,number"},
		{"byte-order mark and CRLF", "a.CSV", "\ufeffwho,n\r\nZoë,12.5\r\nNew York,1200", ""},
		{"CR", "a.csv", "who,n\rZoë,12.5\rNew York,1200\r", ""},
		{"UTF-16", "a.tsv", utf16("Zoë\t12.5\nNew York\t1200\n"), ""},
		{"windows-1252", "a.tsv", "Zo\xeb\t12.5\nNew York\t1200\n", "--encoding windows-1252"},
		{"decomposed accent", "a.tsv", "Zoe\u0308\t12.5\nNew York\t1200\n", ""},
		{"quotes and padding", "a.csv", "\"who\", \"n\"\n\"Zoë\", \"12.5\"\n New York , 1200 \n", ""},
		{"blank rows and an empty last column", "a.csv", "who,n,\n\nZoë,12.5,\n  \n,,\nNew York,1200,\n,,\n", ""},
		{"semicolons", "a.csv", "who;n\nZoë;12.5\nNew York;1200\n", ""},
		{"decimal comma", "a.csv", "who;n\nZoë;12,5\nNew York;1.200\n", "--decimal comma"},
		{"thousands", "a.csv", "who,n\nZoë,12.5\nNew York,\"1,200\"\n", "--decimal point"},
		{"exponents", "a.csv", "who,n\nZoë,1.25E+01\nNew York,1.2E+03\n", ""},
		{"Excel's separator line", "a.csv", "sep=|\nwho|n\nZoë|12.5\nNew York|1200\n", ""},
		{"title and totals", "a.csv", "Report,\n,\nwho,n\nZoë,12.5\nNew York,1200\nTotal,1212.5\n", "--skip 2 --footer 1"},
		{"no header", "a.csv", "Zoë,12.5\nNew York,1200\n", "--no-header"},
		{"header", "a.tsv", "who\tn\nZoë\t12.5\nNew York\t1200\n", "--header"},
		{"columns", "a.csv", "N ,note,who\n12.5,,Zoë\n1200,x,New York\n", "--columns p:3,n"},
		{"objects", "a.jsonl", `{"who":"Zoë","n":12.5}` + "\n\n" + `{"n":12e2,"who":"New York"}`, "--columns who,n"},
		{"chosen keys", "a.jsonl", `{"n":12.5,"x":{},"who":"Zoë"}` + "\n" + `{"y":1,"n":1200,"who":"New York"}`, "--columns who,n"},
		{"arrays", "a.txt", `["Zoë",12.5]` + "\n" + `["New York",1200]`, ""},
		{"sentences", "a.kb", "\ufeff; note\r(p Zoë 12.5)\r\n(p |New York| 1200)", ""},
	} {
		t.Run(c.what, func(t *testing.T) {
			got, warnings, err := load(t, c.name, c.content, c.flags)
			if err != nil || got != want || warnings != "" {
				t.Errorf("got %s, warnings %q, error %v; want %s", got, warnings, err, want)
			}
		})
	}
}

func TestKeysInNoStatedOrderGetAWarning(t *testing.T) {
	got, warnings, err := load(t, "a.jsonl", `{"to":"b","from":"a"}`+"\n"+`{"from":"c","to":"d"}`, "")
	if err != nil || got != "(p b a) (p d c)" || !strings.Contains(warnings, "--columns to,from") {
		t.Errorf("got %s, warnings %q, error %v", got, warnings, err)
	}
}

func utf16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, r := range text {
		encoded = append(encoded, byte(r&0xff), byte(r>>8&0xff))
	}
	return string(encoded)
}

func TestCellsBecomeTerms(t *testing.T) {
	for _, c := range []struct{ content, flags, want, warning string }{
		{"007\n42\n", "", "(p 007) (p |42|)", `"007", is not a number`},
		{"007\n42\n", "--types number", "(p 7) (p 42)", ""},
		{"a\t1\n", "--types string,symbol", `(p "a" |1|)`, ""},
		{"a\t1\n", "--types 2=symbol", `(p a |1|)`, ""},
		{"?x\t) (admin Eve\n", "", "(p |?x| |) (admin Eve|)", ""},
		{"5\" disk\tb\n", "", `(p |5" disk| b)`, ""},
		{"\"a\tb\n", "--no-quotes", `(p |"a| b)`, ""},
		{"a\t1\nb\t\n", "--empty keep", "(p a 1) (p b ||)", ""},
		{"a\t1\nb\t\n", "--empty skip", "(p a 1)", "a.tsv:2: left out 1 of 2 rows"},
		{"a\t1\nb\t2\nc\tn/a\n", "", "(p a |1|) (p b |2|) (p c n/a)", `a.tsv:3: column 2 is read as symbols because "n/a"`},
		{"who\tn\nb\t2\n", "", "(p who n) (p b |2|)", "--header"},
		{"1.9\n1.10\n", "", "(p 1.9) (p 1.1)", "--types 1=symbol"},
		{"31/01/2024\n", "", "(p 31/01/2024)", "will not compare in order of time"},
		{"", "", "", "no rows"},
	} {
		got, warnings, err := load(t, "a.tsv", c.content, c.flags)
		if err != nil || got != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%q %s: got %s, warnings %q, error %v; want %s, warning %q", c.content, c.flags, got, warnings, err, c.want, c.warning)
		}
	}
}

func TestAmbiguousFilesAreRefusedWithLineAndFlag(t *testing.T) {
	for _, c := range []struct{ name, content, flags, place, remedy string }{
		{"a.csv", "Report\n\nwho,n\na,1\n", "", "a.csv:1:", "--skip 2"},
		{"a.csv", "Report;\n;\nwho;n\na;1\n", "", "a.csv:1:", "--skip 2"},
		{"a.tsv", "# Exported\na\t1\n", "", "a.tsv:1:", "--skip 1"},
		{"a.csv", "who,n\na,1\nb,2,3\n", "", "a.csv:3:", "3 cells"},
		{"a.csv", "who,n\na,1\nb\n", "--empty keep", "a.csv:3:", "1 cells"},
		{"a.csv", "who,n\na,1\nb,\n", "", "a.csv:3:", "--empty skip"},
		{"a.csv", "who,n\na,1\nTotal,1\n", "", "a.csv:3:", "--footer 1"},
		{"a.csv", "who,n\na,1\nwho,n\n", "", "a.csv:3:", "repeats the header"},
		{"a.csv", "who;n\na;1,5\n", "", "a.csv:2:", "--decimal comma"},
		{"a.csv", "a,1\nb,2\n", "", "a.csv:1:", "--no-header"},
		{"a.csv", "a,b;c\nd,e;f\n", "", "a.csv:1:", "--delimiter"},
		{"a.tsv", "a,1\nb,2\n", "", "a.tsv:1:", "--delimiter ','"},
		{"a.tsv", "a\t1\n\"b\t2\nc\t3\n", "", "a.tsv:2:", "--no-quotes"},
		{"a.tsv", "a\t1\nZo\xeb\t2\n", "", "a.tsv:2:", "--encoding"},
		{"a.tsv", "a\t1\nb\tx\n", "--types symbol,number", "a.tsv:2:", "not a number"},
		{"a.tsv", "a\t1\n", "--types symbol,number,number", "a.tsv:", "3 types for 2 columns"},
		{"a.csv", "who,n\na,1\n", "--columns whom", "a.csv:1:", `["who" "n"]`},
		{"a.txt", "who,n\na,1\n", "", "a.txt:", "--from csv"},
		{"a.jsonl", "{\"a\":1}\n{\"a\":1,\"b\":2}\n", "", "a.jsonl:2:", "--columns"},
		{"a.jsonl", "{\"a\":1}\n{\"a\":null}\n", "", "a.jsonl:2:", "--empty"},
		{"a.jsonl", "{\"a\":[1]}\n", "", "a.jsonl:1:", "do not nest"},
		{"a.jsonl", "[{\"a\":1}]\n", "", "a.jsonl:1:", "jq -c"},
		{"a.kb", "(p a)\n(p\n", "", "a.kb:2:1:", "syntax"},
	} {
		_, _, err := load(t, c.name, c.content, c.flags)
		if err == nil || !strings.Contains(err.Error(), c.place) || !strings.Contains(err.Error(), c.remedy) {
			t.Errorf("%q: got %v; want an error at %s that says %s", c.content, err, c.place, c.remedy)
		}
	}
}
