package composite_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestDIMACSAsPeopleSaveIt(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/packages.cnf")))
	want := must(composite.ReadDIMACS(strings.NewReader(clean)))
	if len(want.Clauses) != 6 || !cmp.Equal(want.Clauses[3], composite.Clause{If: []int{5, 1}, Then: 6}) || want.Names[4].String() != "(installed libc6)" {
		t.Fatalf("read %+v", want)
	}
	for name, text := range map[string]string{
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark":      "\ufeff" + clean,
		"UTF-16":               must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no last newline":      strings.TrimSpace(clean),
		"tabs and blank lines": strings.NewReplacer(" -", "\t-", "c var ", "  c\tvar  ", "\n", " \n\n").Replace(clean),
		"clauses on one line":  strings.ReplaceAll(clean, " 0\n", " 0 "),
		"a clause on two":      strings.ReplaceAll(clean, " 0\n", "\n0\n"),
		"a SATLIB ending":      clean + "%\n0\n",
		"other comments":       clean + "c var names are above\nc\n",
	} {
		got, err := composite.ReadDIMACS(strings.NewReader(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

var badDIMACS = []struct {
	text    string
	code    sentence.Code
	mention string
}{
	{"c var 2 (installed b)\np cnf 3 2\n1 0\n-1 2 3 0\n", sentence.NotHorn, "4:1: not-horn: clause 2 has two positive literals, 2 (installed b) and 3"},
	{"", sentence.Syntax, "no problem line"},
	{"1 0\n", sentence.Syntax, "before the problem line"},
	{"p wcnf 1 1\n", sentence.Syntax, "p cnf"},
	{"p cnf 1 1\np cnf 1 1\n", sentence.Syntax, "second problem line"},
	{"p cnf 1 1\n1 x 0\n", sentence.Syntax, `2:1: syntax: found "x"`},
	{"p cnf 1 1\n-2 0\n", sentence.Malformed, "literal -2"},
	{"p cnf 2 1\n-2 1", sentence.Syntax, "cut short"},
	{"p cnf 2 2\n-2 1 0\n", sentence.Malformed, "declares 2 clauses and there are 1"},
	{"c var 3 (a b)\np cnf 2 0\n", sentence.Malformed, "1:1: malformed: variable 3"},
	{"c var 1 (a b\n", sentence.Syntax, "variable 1"},
	{"c var 1 (a ?x)\n", sentence.Malformed, "no variables"},
	{"c var 1 libc6\n", sentence.Malformed, "such as (installed libc6)"},
	{"c var 0 (a b)\n", sentence.Malformed, "from 1"},
	{"c var 1 (a b)\nc var 1 (a c)\n", sentence.Malformed, "already named (a b) on line 1"},
}

func TestDIMACSRefusals(t *testing.T) {
	for _, bad := range badDIMACS {
		_, err := composite.ReadDIMACS(strings.NewReader(bad.text))
		wantRefusal(t, err, bad.code, bad.mention)
	}
}

func FuzzDIMACS(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/packages.cnf")))
	f.Add([]byte("c var 1 (not (a b))\nc var 2 (a b)\nc var 3 (genl a installed)\np cnf 9000000000 3\n1 0 -1 9000000000 0 -2 -2 -3 0"))
	for _, bad := range badDIMACS {
		f.Add([]byte(bad.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		program, err := composite.ReadDIMACS(bytes.NewReader(text))
		var s *composite.State
		if err == nil {
			s, err = must(composite.NewBoundary("installed", "a")).Prepare("fuzz", program)
		}
		if err != nil {
			if _, ok := errors.AsType[*sentence.Error](err); !ok {
				t.Fatalf("%v is not a refusal", err)
			}
			return
		}
		if proof := must(s.Refutation(t.Context())); s.Refuted() {
			if err := checkProof(proof); err != nil {
				t.Fatal(err)
			}
		}
	})
}
