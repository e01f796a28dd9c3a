package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// verdictOn is a query's answers, each marked if it is contested, or else "doubtful" and the kind of the first doubt.
func verdictOn(t *testing.T, r *engine.Reader, query string) string {
	t.Helper()
	answers, err := r.Query(mustParse(query))
	if doubtful, is := errors.AsType[*engine.DoubtError](err); is && codeOf(err) == sentence.Doubtful {
		return "doubtful " + doubtful.Doubts[0].Kind
	}
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	var all []string
	for i := range answers.Len() {
		all = append(all, answers.Sentence(i).String())
		if answers.At(i).Contested {
			all[i] += "?"
		}
	}
	return strings.Join(all, " ")
}

// playDoubts runs a script. A line is sentences to state, "- sentences" to retract, "? query => verdict",
// "! text" that some listed doubt must hold, or "# n" for the number of doubts.
func playDoubts(t *testing.T, v *engine.Value, script string) *engine.Value {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		line = strings.TrimSpace(line)
		switch rest := strings.TrimSpace(line[1:]); line[0] {
		case '-':
			v = retracting(t, v, rest)
		case '?':
			query, want, _ := strings.Cut(rest, "=>")
			if got := verdictOn(t, readerIn(t, v, ""), query); got != strings.TrimSpace(want) {
				t.Errorf("%s gives %q, want %q", query, got, strings.TrimSpace(want))
			}
		case '!':
			if listed := readerIn(t, v, "").Clashes().Violations; !slices.ContainsFunc(listed, func(d engine.Violation) bool { return d.Doubt && strings.Contains(d.String(), rest) }) {
				t.Errorf("no doubt says %q: %v", rest, listed)
			}
		case '#':
			if r := readerIn(t, v, ""); fmt.Sprint(r.DoubtCount()) != rest || len(r.Doubts(0)) != r.DoubtCount() {
				t.Errorf("%d doubts, want %s: %v", r.DoubtCount(), rest, r.Doubts(0))
			}
		default:
			v = stating(t, v, line)
		}
	}
	return v
}

var wideVariables = func() (all string) {
	for i := range 40 {
		all += fmt.Sprint(" ?v", i)
	}
	return all
}()

var doubtScripts = map[string]string{
	"a bad operand taints its own conclusion, and the remedy ends it": `
		(cvss web1 9) (cvss web2 high) (cvss web3 2) (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))
		? (urgent web2) => doubtful comparison
		? (urgent ?h) => doubtful comparison
		? (urgent web1) => (urgent web1)
		? (urgent web3) =>
		? (cvss web2 ?s) => (cvss web2 high)
		? (unknown (urgent web2)) => doubtful comparison
		! given (cvss web2 high): 7 is a number and high is not
		! (test (isNumber ?s))
		- (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))
		(implies (and (cvss ?h ?s) (greaterThan ?s 7) (test (isNumber ?s))) (urgent ?h))
		# 0
		? (urgent ?h) => (urgent web1)`,
	"another goal is false, or another support is true": `
		(implies (and (cvss ?h ?s) (live ?h) (greaterThan ?s 7)) (urgent ?h)) (implies (urgent ?h) (paged ?h))
		(cvss web2 high)
		# 0
		(live web2)
		# 1
		? (paged web2) => doubtful comparison
		(urgent web2)
		? (paged ?h) => (paged web2)
		- (urgent web2) (cvss web2 high)
		# 0
		? (paged ?h) =>`,
	"taint follows absence and defeat": `
		(implies (and (risk ?u ?r) (greaterThan ?r 7)) (banned ?u)) (implies (and (user ?u) (unknown (banned ?u))) (allowed ?u))
		(implies (banned ?u) (not (badge ?u))) (badge amy) (badge bob)
		(user amy) (user bob) (set/monotonic (risk amy n/a)) (risk bob 1)
		? (allowed amy) => doubtful comparison
		? (allowed bob) => (allowed bob)
		? (badge amy) => doubtful comparison
		? (badge bob) => (badge bob)
		? (agg/count ?n ?u (allowed ?u)) => doubtful comparison`,
	"a whole that could hold of anything threatens the denial of each part": `
		(set/monotonic (implies (and (last ?n) (evaluate ?m (+ ?n 1))) (port ?m))) (set/monotonic (last NA))
		(covering port open shut) (not (open 80)) (set/monotonic (not (shut 80)))
		? (not (open 80)) => doubtful operand
		? (not (shut 80)) => (not (shut 80))`,
	"a pair that could be any threatens every converse": `
		(set/monotonic (implies (and (last ?n) (evaluate ?a (+ ?n 1)) (evaluate ?b (+ ?n 2))) (before ?a ?b))) (set/monotonic (last NA))
		(asymmetric before) (before 2 1) (set/monotonic (before 4 3))
		? (before 2 1) => doubtful operand
		? (before 4 3) => (before 4 3)`,
	"a tainted claim threatens what opposes its readings": `
		(set/monotonic (implies (and (risk ?g ?r) (greaterThan ?r 7)) (barred ?g vault))) (set/monotonic (risk staff high))
		(set/monotonic (transitiveInArgInverse barred 1 genl)) (set/monotonic (genl intern staff)) (not (barred intern vault)) (not (barred guest vault))
		? (not (barred intern vault)) => doubtful comparison
		? (not (barred guest vault)) => (not (barred guest vault))
		- (risk staff high)
		? (not (barred intern vault)) => (not (barred intern vault))
		(set/monotonic (risk staff 9))
		? (not (barred intern vault)) =>`,
	"a tainted step threatens what opposes the readings beyond it": `
		(set/monotonic (implies (and (risk ?g ?r) (greaterThan ?r 7)) (within ?g staff))) (set/monotonic (risk intern high))
		(set/monotonic (transitive within)) (set/monotonic (transitiveInArgInverse barred 1 within))
		(set/monotonic (barred staff vault)) (not (barred intern vault)) (not (barred guest vault))
		? (not (barred intern vault)) => doubtful comparison
		? (not (barred guest vault)) => (not (barred guest vault))
		- (risk intern high)
		(set/monotonic (risk intern 9))
		? (not (barred intern vault)) =>`,
	"a fact that could become monotonic threatens the rivals of what it concludes": `
		(implies (and (risk ?u ?r) (greaterThan ?r 7)) (banned ?u)) (implies (banned ?u) (not (badge ?u)))
		(banned amy) (badge amy) (set/monotonic (risk amy high)) (banned bob) (badge bob) (risk bob high)
		? (banned amy) => (banned amy)
		? (badge amy) => doubtful comparison
		? (badge bob) => (badge bob)?`,
	"a fact that could merge two symbols taints every read, and one that could not taints its own": `
		(implies (and (claims ?h ?o ?r) (greaterThan ?r 7)) (owner ?h ?o)) (functional owner) (set/monotonic (owner db1 amy)) (admin bob)
		(claims db1 bob high) (set/monotonic (claims db2 bob high))
		? (admin amy) =>
		(set/monotonic (claims db1 bob high))
		? (admin amy) => doubtful comparison`,
	"a merge that rests on a doubt taints every read": `
		(implies (and (claims ?h ?o ?v) (greaterThan ?v 2.0.0)) (owner ?h ?o)) (functional owner) (set/monotonic (owner db1 amy)) (admin bob)
		(set/monotonic (claims db1 bob 2.0.0-rc1))
		? (admin amy) => doubtful version-order`,
	"a defeat of its own grounds rests on a doubt": `
		(implies (and (release ?v) (greaterThan ?v 2.0.0)) (d A)) (set/monotonic (release 2.0.0-rc1))
		(a A) (disjoint d c) (implies (a A) (genl a c))
		? (a A) => doubtful version-order`,
	"a lookalike keeps a claim from its link": `
		(transitive within) (transitiveInArgInverse barred 1 within) (barred |7| vault) (barred 8 lab) (within amy 7) (within bob 8)
		# 1
		? (barred amy vault) => doubtful lookalike
		? (barred bob lab) => (barred bob lab)`,
	"a lookalike keeps a denial from undercutting a reading": `
		(transitiveInArgInverse may 1 genl) (genl intern staff) (may staff 101) (may staff 102) (not (may intern |101|))
		# 1
		? (may intern 101) => doubtful lookalike
		? (may intern 102) => (may intern 102)`,
	"a wide join has a term with a lookalike in every column": `
		(implies (and (p ` + wideVariables + `) (q ` + wideVariables + `)) (both ?v0))
		(p` + strings.Repeat(" 1", 40) + `) (q` + strings.Repeat(" 1", 39) + ` |1|)
		# 1
		? (both 1) => doubtful lookalike`,
	"a lookalike keeps a backward conclusion from its denial, and from its except": `
		(set/backwardRule (implies (member ?u) (allowed ?u))) (member 1001) (member 1002) (member 1003)
		(set/monotonic (not (allowed |1001|))) (except (allowed |1003|))
		? (allowed 1001) => doubtful lookalike
		? (allowed ?u) => doubtful lookalike
		? (allowed 1002) => (allowed 1002)
		? (allowed 1003) => doubtful lookalike
		- (not (allowed |1001|))
		(set/monotonic (not (allowed 1001)))
		? (allowed 1001) =>`,
	"lookalikes in several columns keep a backward conclusion from its denial": `
		(asks 1001 7) (asks 1002 7) (set/backwardRule (implies (asks ?u ?d) (opens ?u ?d))) (set/monotonic (not (opens |1001| |7|)))
		? (opens 1001 7) => doubtful lookalike
		? (opens 1002 7) => (opens 1002 7)
		(set/backwardRule (implies (asks ?u ?d) (wide ?d ?d ?d ?d ?d ?d ?d ?d ?u ?d ?d)))
		(set/monotonic (not (wide |7| 7 |7| |7| |7| |7| 7 |7| |1001| 7 |7|)))
		? (wide 7 7 7 7 7 7 7 7 1001 7 7) => doubtful lookalike
		? (wide 7 7 7 7 7 7 7 7 1002 7 7) => (wide 7 7 7 7 7 7 7 7 1002 7 7)`,
	"a tainted fact threatens a lookalike of its rival": `
		(implies (and (risk ?u ?r) (greaterThan ?r 7)) (not (badge ?u))) (set/monotonic (risk 1001 high)) (badge |1001|) (badge |1002|)
		? (badge |1001|) => doubtful comparison
		? (badge |1002|) => (badge |1002|)`,
	"a type may belong to a disjoint metatype": `
		(implies (and (rank ?t ?r) (greaterThan ?r 7)) (role ?t)) (rank admin high) (disjoint_metatype role) (role guest)
		(set/monotonic (admin amy)) (guest amy)
		? (guest amy) => doubtful comparison`,
	"a tainted edge would bring facts to a declaration that has none": `
		(implies (and (rank ?r) (greaterThan ?r 7)) (genl owns uses)) (rank high) (owns amy db1) (arg uses 1 person)
		? (person amy) => doubtful comparison`,
	"a backward conclusion has a tainted rival, and a rising one": `
		(set/backwardRule (implies (member ?u) (guest ?u))) (member amy) (member bob) (member cy) (disjoint guest admin) (not (guest bob))
		(implies (and (rank ?u ?r) (greaterThan ?r 7)) (admin ?u)) (set/monotonic (rank amy high))
		(implies (and (risk ?u ?r) (greaterThan ?r 7)) (not (guest ?u))) (set/monotonic (risk bob high))
		? (guest amy) => doubtful comparison
		? (guest bob) => doubtful comparison
		? (guest cy) => (guest cy)`,
	"a fact that taints everything at first has a true support after all": `
		(implies (and (release ?v) (greaterThan ?v 2.0.0)) (p A)) (release 2.0.0-rc1) (implies (p A) (role admin)) (role admin) (disjoint_metatype role)
		(implies (p A) (q A)) (implies (q A) (r A)) (implies (r A) (p A))
		? (p A) => doubtful version-order
		? (role admin) => (role admin)`,
	"a sum with a bad value is a blank": `
		(pays ops disk 300) (pays ops cpu NA) (pays dev cpu 500) (team ops) (team dev)
		(implies (and (team ?t) (agg/sum ?s [?x ?item] (pays ?t ?item ?x))) (total ?t ?s)) (implies (and (total ?t ?s) (greaterThan ?s 100)) (alarm ?t))
		? (alarm ops) => doubtful operand
		? (total ops 7) => doubtful operand
		? (alarm dev) => (alarm dev)
		? (total dev ?s) => (total dev 500)
		! given (team ops) (pays ops cpu NA)
		! (test (isNumber ?x)), within the aggregate
		- (implies (and (team ?t) (agg/sum ?s [?x ?item] (pays ?t ?item ?x))) (total ?t ?s))
		(implies (and (team ?t) (agg/sum ?s [?x ?item] (and (pays ?t ?item ?x) (test (isNumber ?x))))) (total ?t ?s))
		? (alarm ?t) => (alarm dev) (alarm ops)`,
	"a bad operand within a guard": `
		(implies (and (user ?u) (unknown (and (risk ?u ?r) (greaterThan ?r 7)))) (allowed ?u)) (implies (admin ?u) (allowed ?u)) (user amy) (admin amy)
		(risk amy n/a)
		# 1
		? (allowed amy) => (allowed amy)
		- (admin amy)
		? (allowed amy) => doubtful comparison
		(risk amy 9)
		# 0
		? (allowed amy) =>`,
	"an operand that a sum was solved for": `
		(implies (and (a ?r) (b ?x) (evaluate ?r (+ ?x 1))) (c ?r)) (b n/a) (b 1) (b 2) (b 3) (b 4) (b 5) (b 6) (a 9)
		? (c 9) => doubtful operand`,
	"versions": `
		(kernel a 5.15)
		? (and (kernel ?h ?v) (lessThan ?v 6.1.20)) => doubtful comparison
		- (kernel a 5.15)
		(kernel a |5.15|)
		? (and (kernel ?h ?v) (lessThan ?v 6.1.20)) => (and (kernel a |5.15|) (lessThan |5.15| 6.1.20))
		? (lessThan 1.6.0-rc.1 1.6.0) => doubtful version-order
		? (lessThan (version semver 1.6.0-rc.1) (version semver 1.6.0)) => (lessThan (version semver 1.6.0-rc.1) (version semver 1.6.0))
		(runs web 3.0.11-1~deb12u1) (fixed 3.0.11-1) (implies (and (runs ?h ?v) (fixed ?f) (lessThan ?v ?f)) (exposed ?h))
		? (exposed web) => doubtful version-order
		- (implies (and (runs ?h ?v) (fixed ?f) (lessThan ?v ?f)) (exposed ?h))
		(implies (and (runs ?h ?v) (fixed ?f) (lessThan (version deb ?v) (version deb ?f))) (exposed ?h))
		? (exposed web) => (exposed web)
		? (lessThan 6.1.9 6.1.100.2) => (lessThan 6.1.9 6.1.100.2)
		? (lessThan v1.9 v1.10) => (lessThan v1.9 v1.10)
		(runs db nightly)
		! (test (valid (version deb ?v)))`,
	"times": `
		(at 2026-03-01T10:00:00.5Z) (at 2026-03-01T10:00:00.25Z)
		? (agg/max ?m ?t (at ?t)) => (agg/max 2026-03-01T10:00:00.5Z ?t (at ?t))
		(at never)
		? (agg/max ?m ?t (at ?t)) => doubtful operand`,
	"the remedy names the expression": `
		(implies (and (addr ?h ?a) (test (inNetwork ?a 10.0.0.0/8))) (inside ?h)) (addr web unset)
		! (test (valid (inNetwork ?a 10.0.0.0/8)))
		- (implies (and (addr ?h ?a) (test (inNetwork ?a 10.0.0.0/8))) (inside ?h))
		(implies (and (addr ?h ?a) (test (inNetwork ?a 10.0.0.0/8)) (test (valid (inNetwork ?a 10.0.0.0/8)))) (inside ?h))
		# 0`,
	"the remedy for an unknown scheme": `
		(implies (and (uses ?e ?v) (lessThan (version ?e ?v) (version ?e 2.0.0))) (old ?v)) (uses cpan 1.0.0)
		! (test (valid (version ?e ?v)))
		- (implies (and (uses ?e ?v) (lessThan (version ?e ?v) (version ?e 2.0.0))) (old ?v))
		(implies (and (uses ?e ?v) (test (valid (version ?e ?v))) (lessThan (version ?e ?v) (version ?e 2.0.0))) (old ?v))
		# 0`,
	"isNumber does not drop a decimal that was read as text": `
		(cvss a |9.8|) (cvss b high) (cvss c 9) (implies (and (cvss ?h ?s) (test (isNumber ?s)) (greaterThan ?s 7)) (urgent ?h))
		# 1
		? (urgent a) => doubtful comparison
		? (urgent b) =>
		? (urgent c) => (urgent c)
		! read it as one with (number ?s); (test (valid (number ?s))) leaves out what spells none
		? (agg/sum ?t [?s ?h] (and (cvss ?h ?s) (test (isNumber ?s)))) => doubtful operand
		? (and (cvss a ?s) (test (isNumber ?s))) =>
		- (implies (and (cvss ?h ?s) (test (isNumber ?s)) (greaterThan ?s 7)) (urgent ?h))
		(implies (and (cvss ?h ?s) (test (valid (number ?s))) (greaterThan (number ?s) 7)) (urgent ?h))
		# 0
		? (urgent a) => (urgent a)`,
	"the remedy for a sum of text": `
		(cost a |9.8|) (cost b |7.25|) (implies (agg/sum ?t [?c ?k] (cost ?k ?c)) (total ?t))
		! with the goal (evaluate ?number (number ?c)), and reduce ?number
		- (implies (agg/sum ?t [?c ?k] (cost ?k ?c)) (total ?t))
		(implies (agg/sum ?t [?number ?k] (and (cost ?k ?c) (evaluate ?number (number ?c)))) (total ?t))
		? (total ?t) => (total 17.05)`,
	"quantities in different units": `
		(memory a 512Mi) (memory b 2Gi) (implies (and (memory ?h ?m) (greaterThan ?m 1Gi)) (large ?h))
		? (large a) => doubtful comparison
		? (large b) => (large b)
		? (agg/max ?most ?m (memory ?_ ?m)) => doubtful operand
		(waits a 90m) (waits b 12h) (implies (and (waits ?h ?d) (greaterThan ?d 2h)) (slow ?h))
		? (slow a) => doubtful comparison
		- (implies (and (waits ?h ?d) (greaterThan ?d 2h)) (slow ?h))
		(implies (and (waits ?h ?d) (greaterThan (duration ?d) (duration 2h))) (slow ?h))
		? (slow ?h) => (slow b)`,
	"a merge leaves the text of an expression alone": `
		(rewriteOf production prod) (rewriteOf golang go) (host prod-db v1.2.0) (host test-db v1.2.0)
		(implies (and (host ?h ?v) (test (not (startsWith ?h prod))) (lessThan (version go ?v) (version go v2.0.0))) (mayWipe ?h))
		? (mayWipe ?h) => (mayWipe test-db)
		(tier a prod) (tier b test) (implies (and (tier ?h ?t) (test (different ?t prod))) (spare ?h))
		? (spare ?h) => (spare b)`,
	"two tainted members of a nogood threaten the third": `
		(set/monotonic (score a high)) (anti_transitive q) (q D C) (q E F)
		(implies (and (score a ?s) (greaterThan ?s 7)) (and (q D B) (q C B) (not (cat Rex)) (not (dog Rex))))
		? (q D C) => doubtful comparison
		? (q E F) => (q E F)
		(covering pet cat dog) (pet Rex) (pet Tom)
		? (pet Rex) => doubtful comparison
		? (pet Tom) => (pet Tom)`,
	"a merge rests on a tainted fact by a firing that it has ended": `
		(set/monotonic (release A 2.0.0-rc1)) (anti_symmetric p) (set/monotonic (p A C)) (a A)
		(implies (and (release ?x ?v) (greaterThan ?v 2.0.0)) (q ?x C))
		(implies (and (q ?x ?y) (different ?x ?y)) (p ?y ?x))
		? (a C) => doubtful version-order`,
	"lookalikes in a guard": `
		(user |1001| amy) (user X7 bob) (implies (and (user ?id ?u) (unknown (banned ?id))) (allowed ?u))
		(banned 1001)
		? (allowed amy) => doubtful lookalike
		? (allowed bob) => (allowed bob)
		! given (user |1001| amy) (banned 1001): 1001 is a number and |1001| a symbol
		- (banned 1001)
		(banned |1001|)
		# 0
		? (allowed ?u) => (allowed bob)`,
	"a merge does not hide a lookalike": `
		(user amy) (user bob) (implies (and (user ?u) (unknown (banned ?u))) (allowed ?u))
		(banned 1001)
		# 0
		(rewriteOf amy |1001|)
		# 1
		? (allowed amy) => doubtful lookalike
		? (allowed |1001|) => doubtful lookalike
		? (banned amy) => doubtful lookalike
		? (user 1001) => doubtful lookalike
		? (allowed bob) => (allowed bob)
		! 1001 is a number and |1001| a symbol, so they look alike and are not one term (|1001| is merged with amy)
		(sameAs bob robert) (not (allowed "robert"))
		? (allowed bob) => doubtful lookalike
		- (sameAs bob robert)
		- (banned 1001)
		(banned |1001|)
		# 0
		? (allowed ?u) => (allowed bob)`,
	"lookalikes in joins and constants": `
		(runs a 3.1) (affected |3.10|) (affected |3.9|) (runs b |3.1|) (implies (and (runs ?h ?v) (affected ?v)) (exposed ?h))
		# 1
		? (exposed a) => doubtful lookalike
		? (exposed b) =>
		(down "db1") (up db2)
		? (down db1) => doubtful lookalike
		? (up "db2") => doubtful lookalike
		? (down "db1") => (down "db1")
		? (down ?x) => (down "db1")
		(pair 1 2) (other |1| |2|)
		? (and (pair ?x ?y) (other ?x ?y)) => doubtful lookalike
		(asked 7) (approved |7|)
		? (and (asked ?a) (approved ?b) (different ?a ?b)) => doubtful lookalike
		? (and (asked ?a) (approved ?b) (test (or (isNumber ?b) (different ?a ?b)))) => doubtful lookalike
		? (and (asked ?a) (approved ?b) (test (different (string ?a) (string ?b)))) =>
		(transitive in) (in a 5) (in |5| z) (in b c)
		? (in a z) => doubtful lookalike
		? (in b ?x) => (in b c)`,
	"a guard at another length": `
		(user amy) (implies (and (user ?u) (unknown (banned ?u))) (allowed ?u))
		# 0
		(banned amy spam)
		? (allowed amy) => doubtful length
		? (and (user ?u) (unknown (banned ?u))) => doubtful length
		! given (banned amy spam)
		! as in (banned ?u ?_)
		(variable_arity banned)
		? (allowed amy) => (allowed amy)
		- (variable_arity banned)
		# 1
		- (implies (and (user ?u) (unknown (banned ?u))) (allowed ?u))
		(implies (and (user ?u) (unknown (banned ?u ?_))) (allowed ?u))
		? (allowed amy) =>`,
	"a forward rule reads backward conclusions by way of genl": `
		(user amy) (flagged amy) (set/backwardRule (implies (flagged ?u) (spammer ?u))) (implies (and (user ?u) (unknown (banned ?u))) (allowed ?u))
		# 0
		(genl spammer banned)
		? (allowed amy) => doubtful backward
		- (set/backwardRule (implies (flagged ?u) (spammer ?u)))
		(implies (flagged ?u) (spammer ?u))
		? (allowed amy) =>`,
	"and by way of a merge or a generator": `
		(user amy) (flagged amy) (set/backwardRule (implies (flagged ?u) (spammer ?u))) (implies (and (user ?u) (unknown (banned ?u))) (allowed ?u))
		(sameAs spammer banned)
		? (allowed amy) => doubtful backward
		- (sameAs spammer banned)
		(implies (watch ?p) (implies (?p ?u) (watched ?u)))
		# 0
		(watch spammer)
		? (watched amy) => doubtful backward`,
	"backward rules": `
		(set/backwardRule (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))) (set/backwardRule (implies (urgent ?h) (paged ?h)))
		(cvss web1 9) (cvss web2 high) (cvss |3| 9)
		? (paged web1) => (paged web1)
		? (paged web2) => doubtful comparison
		? (paged 3) => doubtful lookalike
		(implies (and (load ?h ?l) (evaluate ?s (* ?l 2))) (cvss ?h ?s)) (load web4 n/a)
		? (paged web4) => doubtful operand
		? (paged web1) => (paged web1)`,
	"a tainted declaration or generator": `
		(implies (and (score ?t ?s) (greaterThan ?s 7)) (genl ?t risky)) (score beta n/a) (beta web) (other x)
		? (risky web) => doubtful comparison
		? (other ?x) => (other x)
		(implies (and (level ?p ?l) (greaterThan ?l 7)) (implies (other ?x) (?p ?x))) (level audited n/a)
		? (audited x) => doubtful comparison`,
	"a denial that looks like its fact": `
		(allowed 1001) (allowed 1002) (implies (allowed ?u) (mayDeploy ?u)) (set/monotonic (not (allowed |1001|)))
		! given (allowed 1001) (not (allowed |1001|)): 1001 is a number
		? (mayDeploy 1001) => doubtful lookalike
		? (mayDeploy 1002) => (mayDeploy 1002)
		(not (allowed "1002"))
		# 2
		- (not (allowed |1001|)) (not (allowed "1002"))
		(set/monotonic (not (allowed 1001)))
		# 0
		? (mayDeploy ?u) => (mayDeploy 1002)`,
	"a denial of a higher predicate": `
		(admin 1001) (admin 1002) (set/monotonic (not (staff |1001|))) (implies (admin ?u) (mayDeploy ?u))
		# 0
		(genl admin staff)
		! given (admin 1001) (not (staff |1001|)): 1001 is a number
		? (mayDeploy 1001) => doubtful lookalike
		? (mayDeploy 1002) => (mayDeploy 1002)
		- (genl admin staff)
		# 0
		(genl admin staff) (set/monotonic (not (staff 1001)))
		- (not (staff |1001|))
		? (mayDeploy ?u) => (mayDeploy 1002)`,
	"lookalikes under disjoint types": `
		(active 1001) (active 1002) (set/monotonic (fired |1001|)) (genl fired former) (implies (active ?u) (allowed ?u))
		# 0
		(disjoint active former)
		# 1
		! in the rule (disjoint active former), given (active 1001) (fired |1001|)
		? (allowed 1001) => doubtful lookalike
		? (allowed 1002) => (allowed 1002)
		- (disjoint active former)
		(disjoint_metatype status) (status active)
		# 0
		(status former)
		? (allowed 1001) => doubtful lookalike
		- (fired |1001|)
		(set/monotonic (fired 1001))
		? (allowed ?u) => (allowed 1002)`,
	"lookalikes as the key of a function": `
		(functional status) (status 1001 active) (status 1002 active) (status "1002" active) (implies (status ?u active) (allowed ?u))
		# 0
		(set/monotonic (status |1001| fired))
		# 1
		! in the rule (functional status), given (status 1001 active) (status |1001| fired)
		? (allowed 1001) => doubtful lookalike
		- (status |1001| fired) (status "1002" active)
		(set/monotonic (status 1001 fired))
		? (allowed ?u) => (allowed 1002)`,
	"lookalikes under the other marks": `
		(irreflexive approves) (approves 7 |7|) (approves 8 9) (implies (approves ?a ?b) (approved ?b))
		? (approved |7|) => doubtful lookalike
		? (approved 9) => (approved 9)
		(asymmetric boss) (boss 1 amy) (boss amy |1|)
		(anti_transitive parent) (parent amy 2) (parent |2| bob) (parent amy bob)
		(covering person adult child) (person 3) (not (adult 3)) (not (child |3|))
		# 4
		? (boss amy ?x) => doubtful lookalike
		? (parent amy bob) => doubtful lookalike
		? (person 3) => doubtful lookalike`,
	"a declaration would carry a backward conclusion": `
		(set/backwardRule (implies (flagged ?t) (blocked ?t))) (flagged tool) (genl scanner tool)
		(transitiveInArgInverse blocked 1 genl)
		# 1
		? (unknown (blocked scanner)) => doubtful backward
		? (blocked tool) => (blocked tool)
		- (set/backwardRule (implies (flagged ?t) (blocked ?t)))
		(implies (flagged ?t) (blocked ?t))
		? (blocked scanner) => (blocked scanner)`,
	"an except that looks like its fact": `
		(set/monotonic (allowed 1001)) (allowed 1002) (implies (allowed ?u) (mayDeploy ?u)) (except (allowed |1001|))
		! given (allowed 1001) (except (allowed |1001|))
		? (mayDeploy 1001) => doubtful lookalike
		? (mayDeploy 1002) => (mayDeploy 1002)
		(genl admin allowed) (admin 1001)
		? (allowed ?u) => (allowed 1001) (allowed 1002)
		- (admin 1001)
		(except (allowed 1001))
		# 0
		? (mayDeploy ?u) => (mayDeploy 1002)`,
	"a declaration derives from a backward rule's predicate": `
		(set/backwardRule (implies (edge ?a ?b) (reach ?a ?b))) (edge a b) (edge b c) (transitive reach)
		# 1
		? (reach a c) => doubtful backward
		? (reach a b) => (reach a b)
		- (transitive reach)
		(set/backwardRule (implies (and (reach ?a ?b) (reach ?b ?c)) (reach ?a ?c)))
		? (reach a c) => (reach a c)`,
	"a query's guard has a constant that its column never takes": `
		(user amy) (staff amy suspended)
		(set/table staff [id symbol] [status (oneOf active suspended)])
		? (and (user ?u) (unknown (staff ?u suspnded))) => doubtful misfit
		? (and (user ?u) (unknown (staff ?u suspended))) =>
		? (staff amy retired) =>
		# 0`,
	"these are no doubt": `
		(implies (and (n ?x) (evaluate ?y (/ 1 ?x))) (m ?y)) (implies (and (n ?x) (unknown (nothing ?x))) (k ?x)) (n 0) (name "0") (name zero) (label "zero")
		# 0
		? (m ?y) =>
		? (k ?x) => (k 0)`,
	"what is derived from a dilemma is contested": `
		(allowed amy) (not (allowed amy)) (allowed bob) (implies (allowed ?u) (mayDeploy ?u)) (implies (root ?u) (mayDeploy ?u))
		? (mayDeploy ?u) => (mayDeploy amy)? (mayDeploy bob)
		? (agg/count ?n ?u (allowed ?u)) => (agg/count 2 ?u (allowed ?u))?
		(root amy)
		? (mayDeploy ?u) => (mayDeploy amy) (mayDeploy bob)
		(except (except (allowed amy)))
		? (allowed amy) => (allowed amy)?
		- (not (allowed amy))
		? (allowed amy) => (allowed amy)`,
}

func TestDoubts(t *testing.T) {
	for name, script := range doubtScripts {
		t.Run(name, func(t *testing.T) { playDoubts(t, engine.New(engine.Options{}), script) })
	}
}

func TestAStoredSlipIsADoubtUntilItIsRetracted(t *testing.T) {
	for _, rule := range []string{
		"(implies (and (user ?u) (unknown (banned ?u _))) (allowed ?u))",
		"(set/backwardRule (implies (and (user ?u) (unknown (banned ?u _))) (allowed ?u)))",
		"(implies (and (user ?u) (agg/sum ?s ?x (pays ?who ?x))) (allowed ?u))",
	} {
		v, err := knowing(t, "(user amy) (banned amy spam)").Replay(slices.Values([]engine.Edit{{Premise: engine.Premise{Sentence: mustParse(rule)}}}))
		if err != nil {
			t.Fatal(err)
		}
		playDoubts(t, v, "# 1\n? (allowed amy) => doubtful refused\n? (user amy) => (user amy)\n- "+rule+"\n# 0\n? (allowed amy) =>")
	}
}

func TestEveryReadRefusesUnlessLenient(t *testing.T) {
	before := knowing(t, "(set/named triage (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))) (cvss web1 9)")
	v := stating(t, before, "(cvss web2 high)")
	r, pattern := readerIn(t, v, ""), mustParse("(urgent ?h)")
	_, counting := r.Count(pattern)
	_, explaining := r.Why(mustParse("(urgent web2)"), 0)
	for _, err := range []error{counting, explaining} {
		if codeOf(err) != sentence.Doubtful || !strings.Contains(err.Error(), "in the rule triage, given (cvss web2 high)") {
			t.Errorf("got %v, want a doubt that names the rule and the fact", err)
		}
	}
	answers, err := r.Lenient().Query(pattern)
	if err != nil || answers.Len() != 1 || len(answers.Doubts()) != 1 {
		t.Errorf("a lenient query gives %v, %v", answers, err)
	}
	opened, err := v.OpenedDoubts(before, 0)
	if err != nil || len(opened) != 1 {
		t.Errorf("the write opened %v, %v", opened, err)
	}
	delta, err := readerIn(t, before, "").Changes(r, 0)
	if err != nil || len(delta.DoubtsClosed) != 1 || len(delta.DoubtsOpened) != 0 {
		t.Errorf("going back gives %+v, %v", delta, err)
	}
}

func TestTaintCrossesABoundary(t *testing.T) {
	boundary, _ := engine.NewBoundary("banned", "allowed")
	open := func(text string) *engine.Leaf {
		leaf, err := knowing(t, text).Leaf("", boundary)
		if err != nil {
			t.Fatal(err)
		}
		return leaf
	}
	hr := open("(implies (and (risk ?u ?r) (greaterThan ?r 7)) (banned ?u)) (risk amy n/a)")
	gate := open("(implies (and (user ?u) (unknown (banned ?u))) (allowed ?u)) (user amy) (user bob)")
	taints, err := hr.Taints(nil)
	if err == nil {
		taints, err = gate.Taints(taints)
	}
	if err != nil || len(taints) != 2 || taints[0].Literal.String() != "(allowed amy)" || !taints[0].Held || taints[1].Held {
		t.Fatalf("got %v, %v", taints, err)
	}
	root := readerIn(t, knowing(t, "(allowed amy) (allowed bob)"), "").Under(taints)
	for query, want := range map[string]string{"(allowed amy)": "doubtful comparison", "(banned ?u)": "doubtful comparison", "(allowed bob)": "(allowed bob)"} {
		if got := verdictOn(t, root, query); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}

func TestAFactThatCouldBecomeMonotonicThreatensBeyondItsLeaf(t *testing.T) {
	boundary, _ := engine.NewBoundary("banned")
	hr, err := knowing(t, "(implies (and (risk ?u ?r) (greaterThan ?r 7)) (banned ?u)) (set/monotonic (risk amy n/a)) (banned amy)").Leaf("", boundary)
	if err != nil {
		t.Fatal(err)
	}
	taints, err := hr.Taints(nil)
	if err != nil {
		t.Fatal(err)
	}
	gate := readerIn(t, knowing(t, "(banned amy) (implies (banned ?u) (not (badge ?u))) (badge amy)"), "").Under(taints)
	for query, want := range map[string]string{"(banned amy)": "(banned amy)", "(badge amy)": "doubtful comparison"} {
		if got := verdictOn(t, gate, query); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}

func TestALeafWithholdsFactsThroughItsSteps(t *testing.T) {
	boundary, _ := engine.NewBoundary("allowed", "mayDeploy")
	v := knowing(t, "(allowed amy) (not (allowed amy)) (allowed bob) (implies (allowed ?u) (mayDeploy ?u))")
	whole, err := v.Leaf("", boundary)
	if err != nil {
		t.Fatal(err)
	}
	sure, err := whole.Withholding(whole.Reader().Members())
	for _, next := range []*engine.Value{stating(t, v, "(user cy)"), knowing(t, "(allowed amy) (allowed bob) (implies (allowed ?u) (mayDeploy ?u))")} {
		if err == nil {
			sure, err = sure.Advance(next)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, want := verdictOn(t, whole.Reader().Beside(sure.Reader()), "(mayDeploy ?u)"), "(mayDeploy amy)? (mayDeploy bob)"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if sure, err = sure.Withholding(nil); err != nil || verdictOn(t, sure.Reader(), "(mayDeploy amy)") == "" {
		t.Errorf("it is still withheld: %v", err)
	}
}

func TestWhatALeafCannotSeeTaintsOnlyTheGoalsThatMissIt(t *testing.T) {
	r := readerIn(t, knowing(t, `(user amy) (implies (and (user ?u) (unknown (suspended ?u))) (allowed ?u)) (implies (suspended ?u) (listed ?u))
		(set/backwardRule (implies (and (user ?u) (unknown (suspended ?u))) (welcome ?u)))`), "")
	for by, want := range map[engine.Readers][3]string{
		engine.Guards:       {"doubtful outside", "", "doubtful outside"},
		engine.ForwardRules: {"doubtful outside", "doubtful outside", "(welcome amy)"},
	} {
		under := r.Under([]engine.Taint{{Literal: mustParse("(suspended ?_)"), UnseenBy: by, Doubt: engine.Violation{Kind: "outside"}}})
		got := [3]string{verdictOn(t, under, "(allowed amy)"), verdictOn(t, under, "(listed amy)"), verdictOn(t, under, "(welcome amy)")}
		if got != want || verdictOn(t, under, "(suspended ?u)") != "" {
			t.Errorf("unseen by %s: got %q, want %q, and no doubt about the predicate itself", by, got, want)
		}
	}
}
