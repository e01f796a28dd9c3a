package engine_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// features is a grammar of random sentences, in parts. A line gives a name and
// its alternatives, between bars; a feature adds to those of the others. Giving
// an alternative twice makes it twice as likely. The vocabulary is tiny so that
// sentences meet. A history starts with most of its $opening alternatives.
var features = map[string]string{
	"core": `
		$type     a | b | c | d
		$relation p | q
		$term     A | B
		$context  CxUniverse
		$atom     ($type $term) | ($type $term) | ($relation $term $term)
		$fact     $atom
		$x        ($type ?x) | ($type ?x) | ($type ?x) | ($relation ?x $term) | ($relation $term ?x) | ($relation ?x ?x)
		$xy       ($relation ?x ?y) | ($relation ?y ?x)
		$bodyX    $x | $x | (and $x $x) | $xy | (thereExists ?y $xy)
		$bodyXY   $xy | (and $x $xy) | (and ($type ?x) ($type ?y)) | (and ($relation ?x ?z) ($relation ?z ?y)) | (and $xy (different ?x ?y))
		$headX    $x
		$plain    (implies $bodyX $headX) | (implies $bodyX $headX) | (implies $bodyXY $xy) | (implies $atom $fact)
		$rule     $plain | $plain | $plain | (set/defaultRule $plain)
		$sentence $fact | $fact | $fact | $fact | $rule | $rule
		$query    $bodyX | $bodyXY | $fact | $x`,
	"wide": `
		$type     e | f
		$relation r
		$term     C | D`,
	"graph": `
		$term     C | D
		$sentence (p $term $term) | (p $term $term) | (p $term $term) | (p $term $term) | (q $term $term) | $recursive
		$recursive (implies (p ?x ?y) (q ?x ?y)) | (implies (and (q ?x ?z) ($relation ?z ?y)) (q ?x ?y)) | (implies (and (a ?x) $xy) (a ?y))`,
	"denials": `
		$fact     (not $atom)
		$x        (not ($type ?x)) | (not ($type ?x))
		$xy       (not ($relation ?x ?y))`,
	"guards": `
		$guard    (unknown $x) | (unknown $x) | (unknown $xy) | (unknown (thereExists ?y (and $xy ($type ?y)))) | (unknown (and $xy (unknown ($type ?y))))
		$bodyX    (and $x $guard) | (and $guard $x) | (and $guard $x $guard)
		$plain    (implies (unknown $fact) $fact)
		$rule     (exceptWhen $x (implies $x $headX))`,
	"or": `
		$bodyX    (or $x $x) | (and $x (or $x $fact))
		$guard    (unknown (or $x $xy))
		$headX    (and $x $x)`,
	"contexts": `
		$context  $below | $below | $below
		$below    CxA | CxB | CxC
		$opening  (genlCx $below $below) | (genlCx $below $below)
		$sentence (genlCx $below $below) | (genlCx $below $context) | (ist $context $fact)`,
	"excepts": `
		$sentence (except $earlier) | (except $earlier) | (except $fact)`,
	"taxonomy": `
		$edge     (genl $type $type) | (genl $type $type) | (genl $relation $relation)
		$sentence $edge | $edge | $edge
		$query    (genl ?x $type) | (genl $type ?x) | $edge`,
	"derived-edges": `
		$sentence (not $edge) | (implies $fact $edge) | (implies $fact $edge) | (implies $edge $fact)
		$sentence (implies (kind ?s ?t) (genl ?s ?t)) | (kind $type $type) | (genlArg kind 1 $type)
		$opening  (implies (and (a ?x) (unknown (b ?x))) (c ?x)) | (a A) | (implies ($type A) (genl c b)) | (implies (a A) (genl c $type)) | (implies (a A) $edge)`,
	"disjoint": `
		$sentence (disjoint $type $type) | (disjoint $type $type) | $apart | $apart
		$apart    (sibling_disjoint $type) | (separating $type $type $type) | (siblingDisjointException $type $type) | (orthogonal $type $type)`,
	"siblings": `
		$sentence (sibling_disjoint top) | (genl $type top) | (genl $type top) | (siblingDisjointException $type $type)`,
	"metatypes": `
		$sentence (disjoint_metatype m) | $member | $member | $member | (not (m $type)) | (genl n m)
		$member   (m $type) | (m $type) | (n $type) | (implies $fact (m $type))`,
	"covers": `
		$sentence (covering $type $type $type) | (partition $type $type $type) | (covering $type $type) | (not ($type A)) | (not ($type A)) | ($type A)`,
	"marks": `
		$sentence ($mark $relation) | ($mark $relation) | ($relation $term $term) | ($relation $term $term)
		$mark     asymmetric | irreflexive | anti_transitive`,
	"functional": `
		$sentence ($merging $relation) | (functionalInArg $relation $position) | (unique $relation $position) | ($relation $term $term) | ($relation $term $term) | ($relation $term $position)
		$opening  ($merging p) | (anti_symmetric $relation) | (p A B) | (p $term $term) | ($relation B A)
		$merging  functional | functional | anti_symmetric | anti_symmetric | injection | surjection | bijection
		$position 1 | 2`,
	"lengths": `
		$sentence (arity $any $length) | ($named $any) | (variable_arity $any) | (arityMin $any $length) | (genl $any $any)
		$atom     ($relation $term) | ($relation $term $term $term) | ($type)
		$any      $type | $relation | $relation
		$named    unary | binary_predicate | ternary_function
		$length   1 | 2 | 3`,
	"deriving": `
		$sentence $deriving | $deriving | $deriving | (not $deriving) | (implies $fact $deriving)
		$deriving (transitive $relation) | (symmetric $relation) | (inverse $relation $relation) | (arg $relation $position $type) | (interArg $relation 1 $type 2 $type)
		$position 1 | 2`,
	"closure": `
		$opening  (transitive p) | (transitive q) | (p A B) | (p B C)
		$sentence $switch | $switch | $switch
		$switch   (transitive $relation) | (implies (and (p ?z ?y) (p ?x ?z)) (p ?x ?y)) | (symmetric $relation) | (inverse p q) | (irreflexive $relation) | (genl $relation $relation) | (except (p A B)) | (implies (p A B) (genl a b))`,
	"roster": `
		$sentence (forced_monotonic_predicate $type) | (forced_monotonic_predicate $relation) | (implies $fact $rostered) | (implies $rostered $fact) | $rostered | (not $rostered)
		$opening  (forced_monotonic_predicate a) | (forced_monotonic_predicate b) | (implies $bodyX (b ?x)) | (a $term)
		$rostered (disjoint $type $type) | (irreflexive $relation) | (orthogonal a b)`,
	"equality": `
		$term     C
		$sentence (sameAs $term $term) | (rewriteOf $term $term) | $merge
		$merge    (equals $type $type) | (sameAs $relation $relation) | (implies (alias ?x ?y) (sameAs ?x ?y)) | (alias $term $term) | (forced_monotonic_predicate alias)`,
	"inheritance": `
		$sentence $carrier | $carrier | $claim | $claim | $claim | (not $claim) | (not $claim) | $link | $link | $link | $link | $aside
		$carrier  ($carry p $position genl) | ($carry p $position genl) | ($carry $claimed 1 genl) | ($carry $claimed 1 in)
		$carry    transitiveInArg | transitiveInArgInverse | transitiveInArgInverse
		$claimed  a | p | q
		$claim    (p $kind $kind) | (p $kind A) | ($relation $kind A) | (a $kind)
		$link     (genl $kind $kind) | (genl $kind $kind) | (genl $kind $kind) | (in $kind $kind)
		$aside    (transitive in) | (transitive in) | (asymmetric p)
		$kind     k | l | m
		$opening  ($carry p 1 genl) | $carrier | (genl k l) | (genl l m) | (p l A) | (not (p k A)) | (not (p m A))
		$position 1 | 2
		$query    $claim`,
	// A claim and where it is carried to are one row, which here has more columns than an index can.
	"long-claims": `
		$sentence $carrier | $carrier | $claim | $claim | $claim | (not $claim) | (not $claim) | $link | $link | $link | $scored | $concludes
		$carrier  ($carry long $position genl)
		$carry    transitiveInArg | transitiveInArgInverse
		$claim    (long $kind $padding $kind) | (long k $padding $kind)
		$padding  ` + strings.Repeat("A ", 31) + `
		$link     (genl $kind $kind)
		$kind     k | l | m
		$scored   (score $kind 9) | (score $kind high)
		$concludes (implies (and (score ?x ?n) (greaterThan ?n 7)) (long k $padding ?x))
		$opening  ($carry long 33 genl) | $carrier | (genl k l) | (genl l m) | (long k $padding l) | (not (long k $padding k)) | (not (long k $padding m))
		$position 1 | 33
		$query    $claim | $claim | (long ?x $padding ?y)`,
	"numbers": `
		$number   1 | 2 | 3 | 2.5
		$sentence $scored | $scored | $scored | (not $scored) | (implies $x (score ?x $number)) | (implies $sized (size ?x ?n)) | (implies $sized (size ?x ?n))
		$scored   (score $term $number) | (score $term $number) | (score $term $number) | (score $term $term)
		$order    lessThan | greaterThan | lessThanOrEqualTo | greaterThanOrEqualTo
		$sized    (and (score ?x ?m) (evaluate ?n (+ ?m 1))) | (and (evaluate ?n (/ 3 (- ?m 1))) (score ?x ?m))
		$bodyX    (and (score ?x ?n) ($order ?n $number)) | (and (size ?x ?n) ($order 1 ?n 3))
		$bodyXY   (and $xy ($order ?x ?y))
		$query    $sized`,
	"aggregates": `
		$opening  (implies $sized (size ?x ?n)) | $scored | $scored | ($type A) | ($type A)
		$reduce   agg/count | agg/sum | agg/min | agg/max | agg/avg
		$sized    (and $x (agg/count ?n ?y $xy)) | (and $x ($reduce ?n ?v (score ?x ?v))) | (and ($reduce ?n [?v ?k] (score ?k ?v)) $x)
		$bodyX    (and $x (agg/count ?n ?y $xy) ($order ?n 1))`,
	"expressions": `
		$opening  (name A $text) | (name B $text) | (release A $version) | (release B $version) | (implies $computed (label ?x ?n))
		$sentence (name $term $text) | (name $term $text) | (release $term $version) | (release $term $version) | (not (name $term $text))
		$sentence (implies $computed (label ?x ?n)) | (implies $computed (label ?x ?n)) | (implies (and (label ?x ?y) (name ?y ?_)) $xy)
		$text     A | B | a | A/B | B/1 | "A/B" | 1
		$version  v1.9.0 | v1.10.0 | 1.10.0-rc.1 | 0
		$function (upper ?t) | (field ?t / 2) | (concat ?t / ?x) | (length ?t) | (capture ?t "^(\\w)/" 1) | (substring ?t 1 1) | (symbol ?t)
		$test     (glob ?t A*) | (startsWith ?t B) | (not (startsWith ?t ?x)) | (or (isNumber ?t) (matches ?t "[A-Z]")) | (valid (field ?t / 2))
		$computed (and (name ?x ?t) (evaluate ?n $function)) | (and (evaluate ?n $function) (name ?x ?t))
		$computed (and $x (agg/max ?n (version go ?v) (release ?x ?v))) | (and $x (agg/min ?n (length ?t) (name ?x ?t)))
		$bodyX    (and (name ?x ?t) (test $test)) | (and (release ?x ?v) (lessThan (version go ?v) (version go $version))) | (label ?x $text)
		$bodyXY   (and (release ?x ?v) (release ?y ?w) (greaterThanOrEqualTo (version go ?v) (version go ?w))) | (and (name ?x ?t) (evaluate ?y $function) ($type ?y))
		$guard    (unknown (and (name ?x ?t) (test $test)))
		$query    $computed`,
	"bad-operands": `
		$opening  (implies (and (score ?x ?n) ($order ?n $number)) $headX) | (score A n/a) | (score B $number)
		$scored   (score $term n/a) | (score $term |2.5|) | (score $term 1.0.0-rc1) | (score $term v2.0.0)
		$bodyX    (and (score ?x ?n) (test (isNumber ?n)) ($order ?n $number)) | (and (score ?x ?n) (score B ?m) ($order ?n ?m))
		$guard    (unknown (and (score ?x ?k) ($order ?k $number)))
		$query    (size $term ?n) | (size $term $number) | $fact | $fact`,
	"lookalikes": `
		$term     A | B | "A" | 1 | |1|
		$query    $fact | $fact`,
	"merged-lookalikes": `
		$term     C | "B" | "C"
		$sentence (sameAs $symbol $symbol) | (rewriteOf $symbol $symbol)
		$symbol   A | B | C | |1|`,
	"misreadings": `
		$atom     ($type $term $term) | ($relation $term)
		$opening  (implies (and $x $guard) $headX) | ($type A) | ($type B)
		$sentence (variable_arity $type)
		$query    $fact | $fact`,
	"generators": `
		$sentence (kind $type $type) | (kind $type $type) | (not (kind $type $type)) | $generator | $generator | (set/defaultRule $generator)
		$generator (implies (kind ?s ?t) $generated) | (implies (kind ?s ?t) $generated) | (implies $bodyX (implies $xy ($type ?y))) | (implies $fact $rule)
		$generated (implies (?s ?x) (?t ?x)) | (implies (?s ?x) (not (?t ?x))) | (set/defaultRule (implies (?s ?x) $x)) | (implies (and $x (unknown (?s ?x))) (?t ?x))
		$opening  (kind $type $type) | $generator | ($type A)
		$generated (implies (?s ?y) (implies $xy (?t ?x)))`,
	"backward": `
		$rule     (set/backwardRule $plain) | (set/backwardRule $plain) | (set/backwardRule $plain) | (set/backwardRule (set/defaultRule $plain)) | (set/inertRule $plain)`,
	"loops": `
		$sentence (implies ($type $term) (genl $type $type)) | (implies ($type $term) (genl $type $type)) | (disjoint $type $type) | ($type $term) | ($type $term)
		$opening  (disjoint a b) | (a A) | (c A) | (d B) | (implies ($type $term) (genl c b)) | (implies ($type $term) (genl d b)) | (a B)`,
}

// mix is a set of features, with what its histories must bring about for a pass to mean anything.
type mix struct {
	name, features, reaches string
}

var mixes = []mix{
	{"recursion", "graph", ""},
	{"closure", "graph closure", "defeat"},
	{"defeats", "denials", "defeat negation conflict"},
	{"guards", "denials guards or wide", "refusal defeat"},
	{"contexts", "denials guards contexts excepts", "defeat hidden"},
	{"taxonomy", "denials guards taxonomy disjoint", "defeat disjoint declaration"},
	{"siblings", "taxonomy siblings metatypes", "defeat disjoint"},
	{"covers", "denials taxonomy covers", "cover"},
	{"marks", "graph taxonomy marks deriving", "asymmetric irreflexive anti_transitive"},
	{"lengths", "denials taxonomy lengths", "defeat arity"},
	{"deriving", "denials guards taxonomy deriving", "defeat"},
	{"roster", "denials guards taxonomy roster excepts", "void"},
	{"equality", "denials guards taxonomy equality functional excepts", "merge functional anti_symmetric"},
	{"inheritance", "denials inheritance", "inherited"},
	{"long-claims", "long-claims", "inherited doubt"},
	{"numbers", "denials guards numbers aggregates", "defeat"},
	{"expressions", "denials guards equality expressions", "defeat merge"},
	{"bad-operands", "guards or numbers aggregates bad-operands contexts", "doubt doubtful spared"},
	{"lookalikes", "guards taxonomy lookalikes excepts", "doubt doubtful spared"},
	{"merged-lookalikes", "guards lookalikes merged-lookalikes excepts", "doubt doubtful spared merge"},
	{"misreadings", "guards taxonomy backward numbers bad-operands misreadings", "misread doubtful spared"},
	{"doubtful-defeats", "denials guards taxonomy disjoint marks backward numbers bad-operands lookalikes", "doubt defeat"},
	{"doubtful-marks", "denials taxonomy siblings covers functional marks lookalikes", "doubt defeat"},
	{"generators", "denials guards generators excepts", "defeat"},
	{"backward", "graph denials guards taxonomy backward", "defeat"},
	{"loops", "loops", "forced"},
	{"cycles", "denials guards taxonomy derived-edges", "undecided"},
	{"merges", "taxonomy equality functional roster generators deriving", "merge void"},
	{"readings", "denials guards taxonomy derived-edges inheritance deriving backward", "defeat"},
	{"all", "", "defeat merge"},
}

type grammar map[string][]string

// grammar joins the features of m. A mix that names none has them all; some
// histories of it then keep a random few, so that any two features meet densely.
func (m mix) grammar(random *rand.Rand) grammar {
	names := strings.Fields("core " + m.features)
	if m.features == "" {
		all := random.IntN(4) == 0
		for _, group := range strings.Split("wide,graph,denials,denials,guards,guards or,contexts,excepts,taxonomy,taxonomy derived-edges,disjoint,siblings,"+
			"metatypes,covers,marks,functional,lengths,deriving,roster,equality,inheritance,numbers,numbers aggregates,generators,backward,loops", ",") {
			if all || random.IntN(4) == 0 {
				names = append(names, strings.Fields(group)...)
			}
		}
	}
	g := grammar{}
	for _, name := range names {
		for line := range strings.Lines(strings.TrimSpace(features[name])) {
			symbol, alternatives, _ := strings.Cut(strings.TrimSpace(line), " ")
			g[symbol] = append(g[symbol], strings.Split(strings.TrimSpace(alternatives), " | ")...)
		}
	}
	return g
}

var grammarName = regexp.MustCompile(`\$\w+`)

func (g grammar) expand(random *rand.Rand, text string) string {
	return grammarName.ReplaceAllStringFunc(text, func(name string) string { return g.expand(random, pick(random, g[name])) })
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
