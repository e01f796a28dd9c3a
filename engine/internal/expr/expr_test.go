package expr_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func parse(t *testing.T, text string) []sentence.Expr {
	t.Helper()
	all, err := sentence.ParseAll(text)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// spell writes a value as the tables below do.
func spell(v expr.Value) string {
	if f := v.Fault(); f != nil {
		return [...]string{"!kind", "!version", "!regex", "!address", "!time", "!order", "!alike", "!long"}[f.Kind]
	}
	if term, ok := v.Term(); ok {
		return term.String()
	}
	return "!none"
}

// Each expression is followed by its value.
const values = `
(+ 0.1 0.2) 0.3   (/ 1 0) !none   (mod 1 0) !none   (+ 1 n/a) !kind   (+ (/ 1 0) n/a) !none
(* (number 1e60) (number 1e60)) !long
(floor 2.7) 2   (floor -0.001) -1   (ceiling 0.001) 1   (ceiling -2.7) -2   (ceiling -0.5) 0   (floor 3) 3
(round 2.5) 3   (round -2.5) -3   (round 2.49) 2   (round 1.005 2) 1.01   (round 1250 -2) 1300   (round 7 3) 7   (round 1 0.5) !kind

(concat web - 1) web-1   (concat 10 "01") 1001   (concat 0 7) |07|   (concat 1 . 5) |1.5|   (concat - 0) |-0|   (concat a 1.5) !kind
(lower "ÉCOLE") école   (upper a1) A1   (trim " 12 ") 12   (replace a.b.c . /) a/b/c   (replace abc "" x) abc
(substring héllo 2 3) éll   (substring abc 2) bc   (substring abc 9) ||   (substring abc 2 9) bc   (substring abc 0) !kind
(field a/b/c / 2) b   (field a//c / 2) ||   (field a/b / 3) !none   (field host:8080 : 2) 8080   (field a "" 1) !kind
(capture web-12.eu "-(\\d+)" 1) 12   (capture web "-(\\d+)" 1) !none   (capture ab "(x)?b" 1) !none   (capture ab b 0) b
(length héllo) 5   (length 1001) 4   (length "e\u0301") 1
(number |1001|) 1001   (number 007) 7   (number .5) 0.5   (number "1e3") 1000   (number +1) 1   (number 1,000) !kind   (number NaN) !kind
(symbol 1001) |1001|   (symbol "db1") db1   (string db1) "db1"   (string 1.5) "1.5"

(startsWith s3:GetObject s3:) true   (endsWith a.kb ".go") false   (contains 1001 00) true
(matches ab "a|ab") true   (matches abc b) false   (matches "a\n" a) false   (matches a "(") !regex   (matches a "a)(b") !regex
(glob s3:GetObject s3:Get*) true   (glob a/b:c a*c) true   (glob é "?") true   (glob ab "?") false   (glob a "[a]") false   (glob || *) true
(inNetwork 10.1.2.3 10.0.0.0/8) true   (inNetwork 10.0.0.0/7 10.0.0.0/8) false   (inNetwork 10.1.0.0/16 10.9.9.9/8) true
(inNetwork ::ffff:10.0.0.1 10.0.0.0/8) true   (inNetwork fe80::1%eth0 fe80::/10) true   (inNetwork 10.0.0.1 ::/0) false
(inNetwork 10.0.0.256 10.0.0.0/8) !address   (inNetwork 10.0.0.1 10.0.0.0/33) !address

(not false) true   (not maybe) !kind   (not (lessThan 1 a)) !kind   (not (startsWith (field a / 2) x)) !none
(and (lessThan a 1) (isNumber a)) false   (or (lessThan a 1) true) true   (or (lessThan a 1) false) !kind   (and true true) true
(isNumber |1|) false   (isNumber (number a)) false   (valid (number a)) false   (valid (/ 1 0)) false   (valid (time 2026-03-01)) true
(different 1 |1|) !alike   (different 1 |2|) true   (different (version go v1.0.0) (version go 1.0.0+incompatible)) false

(lessThan 1 2 3) true   (lessThan 2 1 a) !kind   (lessThan 5.15 6.1.20) !kind   (lessThan 6.1.9 6.1.100.2) true   (lessThan v1.9 v1.10) true
(lessThan 1.6.0-rc.1 1.6.0) !order   (lessThan v1.9.0 2.0.0) !order   (lessThan 1:2.0 2.0.1) !order   (lessThan 3.0.11-1~deb12u1 3.0.11-1) !order
(lessThan 1.0.0-rc.2 1.0.0-rc.10) true   (lessThan (string 1.6.0) 1.6.0-rc.1) true   (lessThan 1.6.0 latest) true
(lessThan 2026-03-01T10:00:00.25Z 2026-03-01T10:00:00.5Z) true   (lessThan 2026-03-01T12:00+03:00 2026-03-01T10:00:00Z) true
(lessThanOrEqualTo 2026-03-01T00:00:00Z 2026-03-01 20260301T0000Z) true   (lessThan 2026-03 2026-03-02) true   (lessThan 2026-03 2026-14) true
(lessThan 2026-03-01 never) !time   (lessThan 2026-02-30 2026-03-01) !time   (lessThan 2026-03-01 "never") true

(lessThan (version semver 1.6.0-rc.1) (version npm v1.6.0)) true   (lessThan (version Debian:12 3.0.11-1~deb12u1) 3.0.11-1) true
(lessThan (version go 0) (version go 0.0.0-20180816102801-aaf60122140d)) true   (lessThan (version deb 0) (version deb 0~1)) true
(lessThan (version pypi 0) (version pypi |0|)) false   (lessThan (version go 1.0.0) (version deb 1.0.1)) !version
(lessThan (version apk 1.2_rc1-r0) (version Alpine:v3.19 1.2-r0) (version apk 1.2-r10)) true
(lessThan (version nuget 1.0.0-Beta) (version nuget 1.0.0) (version NuGet 1.0.0.1)) true
(lessThan (version rubygems 1.0.0-1) (version rubygems 1.0.0.rc1) (version RubyGems 1.0.0)) true
(lessThan (version cargo 1.0.0-alpha) (version crates.io 1.0.0)) true
(version pypi |3.10|) |3.10|   (version pypi 3.10) !version   (version cobol 1.0.0) !version   (version go 1.2.3.4) !version
(version semver latest) !version   (version pypi latest) !version   (version maven latest) !version   (version nuget latest) !version
(version rubygems latest) !version   (version deb latest) !version   (version rpm latest) !version   (version apk latest) !version

(time 1970-01-02) 86400   (time "1970-01-01 01:00:00+0100") 0   (time 1969-12-31T23:59:59.75Z) -0.25   (time 01/02/2026) !time
(duration 90s) 90   (duration 2w) 1209600   (duration 1h30m) 5400   (duration 500ms) 0.5   (duration 90) !time
(formatTime (+ (time 2026-02-27) (duration 2d))) 2026-03-01T00:00:00Z   (formatTime -0.25) 1969-12-31T23:59:59.75Z   (formatTime 1772323200000) !time
`

func TestValues(t *testing.T) {
	for pair := range slices.Chunk(parse(t, values), 2) {
		if err := expr.Check(pair[0]); err != nil {
			t.Fatal(err)
		}
		if got := spell(expr.Eval(pair[0])); got != pair[1].String() {
			t.Errorf("%s is %s, want %s", pair[0], got, pair[1])
		}
	}
}

func TestTextPastTheLimitOfATermIsAFault(t *testing.T) {
	long := expr.Of(sentence.Symbol(strings.Repeat("a", sentence.MaxTermBytes)))
	for _, v := range []expr.Value{expr.Apply("concat", long, long), expr.Apply("replace", long, expr.Of(sentence.Symbol("a")), long)} {
		if got := spell(v); got != "!long" {
			t.Errorf("got %.20s", got)
		}
	}
}

func TestReduceIgnoresOrder(t *testing.T) {
	// An aggregate, its values, what it gives, and what it gives leniently.
	for row := range slices.Chunk(parse(t, `
		agg/sum [1 2.5] 3.5 3.5   agg/sum [] 0 0   agg/avg [1 2] 1.5 1.5   agg/avg [] !none !none   agg/sum [300 NA none] !kind !none
		agg/max [9 high] !kind !none   agg/min [b "a"] "a" "a"   agg/max [(field a / 2) 1] 1 1
		agg/max [2026-03-01T10:00:00.5Z 2026-03-01T10:00:00.25Z] 2026-03-01T10:00:00.5Z 2026-03-01T10:00:00.5Z
		agg/min [2026-03-01T00:00:00Z 2026-03-01] 2026-03-01 2026-03-01   agg/max [2026-03-01 never] !time never
		agg/max [1.0.0 2.0.0 2.0.0-rc1] !order 2.0.0-rc1
		agg/max [(version go 1.0.0) (version go 2.0.0) (version go 2.0.0-rc1)] 2.0.0 2.0.0
		agg/max [(version go 1.0.0) (version go next)] !version !none`), 4) {
		var first *expr.Fault
		for turn := range max(1, len(row[1].Items())) {
			var all []expr.Value
			for _, e := range slices.Concat(row[1].Items()[turn:], row[1].Items()[:turn]) {
				all = append(all, expr.Eval(e))
			}
			v := expr.Reduce(row[0].Text(), all)
			if turn == 0 {
				first = v.Fault()
			}
			if spell(v) != row[2].String() || spell(v.Lenient()) != row[3].String() || first != nil && first.Cause != v.Fault().Cause {
				t.Errorf("%v, turned %d: got %s, leniently %s, %v", row, turn, spell(v), spell(v.Lenient()), v.Fault())
			}
		}
	}
}

func TestSortKeys(t *testing.T) {
	sorted := parse(t, `-1 2 10 2026-03-01 2026-03-01T00:00:00Z 2026-03-01T12:00+03:00 2026-03-01T10:00Z "2026-03-01" a01 a1 "a1" a2 a10`)
	for i, a := range sorted {
		for j, b := range sorted {
			if order := expr.KeyOf(a).Compare(expr.KeyOf(b)); (order < 0) != (i < j) || (order == 0) != (i == j) {
				t.Errorf("%s against %s is %d", a, b, order)
			}
		}
	}
}

func TestHopeless(t *testing.T) {
	for want, text := range map[bool]string{
		true: `(+ ?x a) (matches ?s "(") (version cobol ?v) (version go next) (version ?s 1.10) (inNetwork ?x 10.0.0.0/40) (field ?s / 0)
			(capture ?s "(a)" 2) (+ ?x (duration 3x)) (not (length ?s)) (+ 1 (glob ?s a)) (valid (version cobol ?v))
			(lessThan (time ?t) 2026-03-01) (lessThan (version go ?v) 1.10) (lessThan (version go ?v) (version deb 1.0.0))`,
		false: `(/ 1 0) (field a / 2) (valid (version go next)) (lessThan 1.6.0-rc.1 1.6.0) (lessThan ?x a) (version ?scheme ?v) (not ?flag)
			(lessThan (version go ?v) 1.2.3) (capture ?s (field a / 2) 1) (lessThan (version go ?v) (version go 0))`,
	} {
		for _, e := range parse(t, text) {
			if err := expr.Hopeless(e); (err != nil) != want {
				t.Errorf("%s: got %v", e, err)
			}
		}
	}
}

func TestGlobAgreesWithARegex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			text, pattern := rapid.StringMatching(`[ab/é*]{0,6}`).Draw(t, "text"), rapid.StringMatching(`[abé*?]{0,5}`).Draw(t, "pattern")
			want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$").MatchString(text)
			if expr.Apply("glob", expr.Of(sentence.String(text)), expr.Of(sentence.String(pattern))).True() != want {
				t.Fatalf("%q against %q: want %v", text, pattern, want)
			}
		}
	})
}

// The tables hold the orders that each scheme's own tool gives.
func TestVersionsAgreeWithTheirTools(t *testing.T) {
	data := os.Getenv("TENET_DATA")
	if data == "" {
		t.Skip("TENET_DATA is not set")
	}
	for scheme, share := range map[string]float64{"deb": 1, "go": 1, "maven": 0.95, "pypi": 1, "rpm": 1, "semver": 1} {
		text, err := os.ReadFile(filepath.Join(data, "versions", scheme+".tsv"))
		if err != nil {
			t.Fatal(err)
		}
		reader := csv.NewReader(strings.NewReader(string(text)))
		reader.Comma = '\t'
		rows, err := reader.ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		var wrong [][]string
		for _, row := range rows[1:] {
			a := expr.Apply("version", expr.Of(sentence.Symbol(scheme)), expr.Of(sentence.Symbol(row[0])))
			b := expr.Apply("version", expr.Of(sentence.Symbol(scheme)), expr.Of(sentence.Symbol(row[1])))
			order, _ := strconv.Atoi(row[2])
			if spell(expr.Apply("lessThan", a, b)) != strconv.FormatBool(order < 0) || spell(expr.Apply("greaterThan", a, b)) != strconv.FormatBool(order > 0) {
				wrong = append(wrong, row)
			}
		}
		t.Logf("%s: %d of %d differ: %v", scheme, len(wrong), len(rows)-1, wrong)
		if float64(len(wrong)) > (1-share)*float64(len(rows)-1) {
			t.Errorf("%s: too many differ", scheme)
		}
	}
}
