package reads_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/transport"
)

func TestParamsAreNeverParsedAndValuesNeedNoParsing(t *testing.T) {
	s := newShard(t, `(owns |Ana Díaz| 5 "a box") (owns |?who| 2.5 |7|) (owns |1| 1 x)`)
	for params, want := range map[string]string{
		`{"who": "Ana Díaz"}`:         `{"n":5,"what":{"text":"a box"}}`,
		`{"who": "?who"}`:             `{"n":2.5,"what":"7"}`,
		`{"what": {"text": "a box"}}`: `{"n":5,"who":"Ana Díaz"}`,
		`{"who": "1", "n": 1}`:        `{"what":"x"}`,
		`{"who": 2}`:                  ``,
	} {
		got := ""
		for _, a := range ask[struct {
			Answers []struct{ Values json.RawMessage }
		}](s, s.Query, `{"query": "(owns ?who ?n ?what)", "typed": true, "params": %s}`, params).Answers {
			got += string(a.Values)
		}
		if got != want {
			t.Errorf("with %s the values are %s, want %s", params, got, want)
		}
	}
	for _, value := range []string{`["a"]`, `{"var": "x"}`} {
		refused(s, transport.CodeMalformed, "term", s.Query, `{"query": "(owns ?who ?n ?what)", "params": {"who": %s}}`, value)
	}
	refused(s, transport.CodeSyntax, "not terms", s.Query, `{"query": "(owns ?who ?n ?what)", "params": {"who": null}}`)
	refused(s, transport.CodeMalformed, "whom", s.Query, `{"query": "(owns ?who ?n ?what)", "params": {"whom": "Bo"}}`)
}

func TestAnOrderHoldsAcrossPagesAndItsCursorFitsNoOther(t *testing.T) {
	s := newShard(t, "(load a 9) (load b 10) (load c 9) (load d 2) (load d 1)")
	const query = `"query": "(load ?h ?n)", "order": ["-n", "h"],`
	var got []string
	for _, item := range listed(s, s.Query, query, 2, true) {
		got = append(got, strings.Split(item, `"`)[3])
	}
	if want := "[(load b 10) (load a 9) (load c 9) (load d 2) (load d 1)]"; fmt.Sprint(got) != want {
		t.Errorf("the pages give %v, want %s", got, want)
	}
	cursor := ask[transport.QueryReply](s, s.Query, `{%s "limit": 1}`, query).Cursor
	refused(s, transport.CodeMalformed, "another request", s.Query, `{"order": ["n"], "cursor": %q}`, cursor)
	if total := ask[transport.QueryReply](s, s.Query, `{"query": "(load ?h ?n)", "select": ["h"], "count": true}`).Total; total != 4 {
		t.Errorf("%d hosts are counted, want 4", total)
	}
}

const scores = `(cvss web1 9) (cvss web2 high) (cvss web3 8) (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h)) (up web1) (not (up web1))`

func TestLenientAnswersWithAWarningAndStrictMakesThatAnError(t *testing.T) {
	s := newShard(t, scores)
	first := ask[transport.QueryReply](s, s.Query, `{"query": "(urgent ?h)", "lenient": true, "limit": 1}`)
	second := ask[transport.QueryReply](s, s.Query, `{"cursor": %q}`, first.Cursor)
	counted := ask[transport.QueryReply](s, s.Query, `{"query": "(urgent ?h)", "lenient": true, "count": true}`)
	if len(first.Warnings) != 1 || len(second.Answers) != 1 || counted.Total != 2 || len(counted.Warnings) != 1 {
		t.Errorf("lenient reads give %+v, %+v and %+v", first, second, counted)
	}
	refused(s, transport.CodeDoubtful, "high", s.Query, `{"query": "(urgent ?h)", "limit": 1}`)
	refused(s, transport.CodeDoubtful, "high", s.Query, `{"query": "(urgent ?h)", "lenient": true, "strict": true}`)
	refused(s, transport.CodeDoubtful, "high", s.Why, `{"sentence": "(urgent web2)", "lenient": true, "strict": true}`)
	refused(s, transport.CodeCondition, "urgent", s.Decide, `{"sentences": ["(urgnet web1)"], "strict": true}`)
	refused(s, transport.CodeCondition, "CxNone", s.Clashes, `{"context": "CxNone", "strict": true}`)
}

func TestDecideGivesAVerdictForEachSentence(t *testing.T) {
	s := newShard(t, scores)
	const sentences = `"sentences": ["(urgent ?h)", ["urgent", "web2"], "(urgent web4)", "(up web1)"], "params": {"h": "web1"}`
	for more, want := range map[string]string{"": "[yes doubtful no contested]", `, "lenient": true`: "[yes no no contested]"} {
		if reply := ask[transport.DecideReply](s, s.Decide, "{%s}", sentences+more); fmt.Sprint(reply.Verdicts) != want || len(reply.Warnings) != 1 {
			t.Errorf("got %+v, want %s and one warning", reply, want)
		}
	}
	refused(s, transport.CodeMalformed, "missing", s.Decide, `{}`)
	refused(s, transport.CodeMalformed, `"host"`, s.Decide, `{"sentences": ["(urgent ?h)"], "params": {"host": "web1"}}`)
}

func TestAProofTooLargeForAMessageIsCutAndCanBeOpened(t *testing.T) {
	var text strings.Builder
	for i := range 400 {
		fmt.Fprintf(&text, "(next %d %d)", i, i+1)
	}
	s := newShard(t, text.String()+"(at 0) (implies (and (at ?a) (next ?a ?b)) (at ?b))")
	asked, requests := "(at 400)", 0
	for ; asked != ""; requests++ {
		proof := ask[transport.WhyReply](s, s.Why, `{"sentence": %q}`, asked).Proof
		asked = ""
		for _, step := range proof {
			if step.Cut {
				asked = step.Sentence.String()
			}
		}
	}
	if requests < 2 || requests > 20 {
		t.Errorf("the proof came in %d parts", requests)
	}
}

func TestAProfileNamesRulesAndColumns(t *testing.T) {
	s := newShard(t, "(set/table staff [id symbol] [team symbol]) (staff amy ops) (set/named teams (implies (staff ?i ?t) (team ?t)))")
	profile, err := s.Profile(t.Context(), "", &transport.ProfileRequest{})
	if err != nil || profile.Rules[0].Name != "teams" || fmt.Sprint(profile.Columns) != "map[staff:[id team]]" {
		t.Errorf("got %+v: %v", profile, err)
	}
}
