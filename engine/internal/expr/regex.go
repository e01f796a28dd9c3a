package expr

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// MaxRegexSteps bounds a compiled regex. A match costs at most this for each character of the text.
const MaxRegexSteps = 10_000

// compiled is a regex, or why there is none.
type compiled struct {
	anywhere *regexp.Regexp // prefers as Perl does
	longest  *regexp.Regexp // so it matches the whole text if it can
	problem  string
}

var regexes memo[compiled]

func regexOf(v Value) compiled { return regexes.get("", v.composed(), compile) }

func compile(pattern string) (compiled, int) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if refusal := (*syntax.Error)(nil); errors.As(err, &refusal) {
		return compiled{problem: string(refusal.Code)}, 0
	}
	code, err := syntax.Compile(parsed.Simplify())
	if err != nil || len(code.Inst) > MaxRegexSteps {
		return compiled{problem: fmt.Sprintf("it compiles to more than %d steps", MaxRegexSteps)}, 0
	}
	c := compiled{anywhere: regexp.MustCompile(pattern), longest: regexp.MustCompile(pattern)}
	c.longest.Longest()
	const regexBytes, stepBytes = 1024, 128
	return c, regexBytes + stepBytes*len(code.Inst)
}

func checkRegex(v Value) *Fault {
	if f := checkText(v); f != nil {
		return f
	}
	if problem := regexOf(v).problem; problem != "" {
		return fault(BadRegex, "%s is no regex: "+strings.ReplaceAll(problem, "%", "%%"),
			`write it in RE2 syntax, with \\ for each backslash between quotes, or use glob for a pattern of * and ?`, v)
	}
	return nil
}

func matches(x []Value) Value {
	text := x[0].composed()
	span := regexOf(x[1]).longest.FindStringIndex(text)
	return truth(span != nil && span[0] == 0 && span[1] == len(text))
}

func capture(x []Value) Value {
	text, group := x[0].composed(), x[2].integer()
	spans := regexOf(x[1]).anywhere.FindStringSubmatchIndex(text)
	if 2*group >= len(spans) || spans[2*group] < 0 {
		return Value{}
	}
	return cell(text[spans[2*group]:spans[2*group+1]])
}
