package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

// expect returns nil if the expectation is met, and an error if it could not be tried.
func (r *runner) expect(ctx context.Context, form sentence.Expr) (*Finding, error) {
	if err := checkShape(form); err != nil {
		return nil, err
	}
	if form.Head() == "expect/refused" {
		return r.expectRefused(ctx, form)
	}
	reader, err := r.reader(ctx)
	if err != nil {
		return nil, err
	}
	if form.Head() == "expect/doubtful" {
		return expectDoubtful(ctx, reader, form.Items()[1])
	}
	if r.options.Lenient {
		reader = reader.Lenient()
	}
	switch form.Head() {
	case "expect/believed", "expect/unbelieved":
		return expectBelief(ctx, reader, form)
	case "expect/answers":
		return expectAnswers(ctx, reader, form)
	case "expect/satisfiable":
		return expectSatisfiable(ctx, reader, form)
	default:
		return expectClashes(ctx, reader, form)
	}
}

func expectBelief(ctx context.Context, reader client.Reader, form sentence.Expr) (*Finding, error) {
	args := form.Items()[1:]
	expected := strings.TrimPrefix(form.Head(), "expect/")
	detail, ok := namesOf(args[1:])
	if !ok || expected == "believed" && len(detail) == 1 && detail[0] != "monotonic" && detail[0] != "default" {
		return nil, misuse(form)
	}
	why, err := believes(ctx, reader, args[0])
	if err != nil {
		return nil, err
	}
	found, foundDetail := "unbelieved", string(why.Reason)
	if why.Believed {
		found, foundDetail = "believed", why.Strength.String()
	}
	if found == expected && (len(detail) == 0 || detail[0] == foundDetail) {
		return nil, nil
	}
	if found = strings.TrimSuffix(found+", "+foundDetail, ", "); why.Cause != nil {
		found += ": " + why.Cause.Message
	}
	return &Finding{Expected: strings.Join(append([]string{expected}, detail...), ", "), Found: found}, nil
}

// believes asks why or, of a cautiously or bravely goal, which has no proof, whether it has an answer.
func believes(ctx context.Context, reader client.Reader, s sentence.Expr) (why client.Explanation, err error) {
	if !engine.NeedsSolver(s) {
		// A goal that is no sentence, such as (different A B), has no explanation, but can be asked.
		if why, err = reader.Why(ctx, s, 0); !transport.HasCode(err, transport.CodeMalformed) {
			return why, err
		}
	}
	for answer, err := range reader.Query(ctx, s) {
		why.Believed, why.Strength = err == nil, answer.Strength
		return why, err
	}
	return why, nil
}

func expectAnswers(ctx context.Context, reader client.Reader, form sentence.Expr) (*Finding, error) {
	var expected, found []string
	for _, answer := range form.Items()[2:] {
		expected = append(expected, plain(answer).String())
	}
	for answer, err := range reader.Query(ctx, form.Items()[1]) {
		if err != nil {
			return nil, err
		}
		if answer.Strength == engine.Monotonic {
			answer.Sentence = client.Monotonic(answer.Sentence)
		}
		found = append(found, plain(answer.Sentence).String())
	}
	return compareSets(expected, found), nil
}

func expectDoubtful(ctx context.Context, reader client.Reader, query sentence.Expr) (*Finding, error) {
	page, err := reader.Count(ctx, query)
	if transport.HasCode(err, transport.CodeDoubtful) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &Finding{Expected: "doubtful", Found: fmt.Sprintf("no doubt, and answers: %d", page.Total)}, nil
}

func expectClashes(ctx context.Context, reader client.Reader, form sentence.Expr) (*Finding, error) {
	var expected, found []string
	for _, set := range form.Items()[1:] {
		if len(set.Items()) == 0 || slices.ContainsFunc(set.Items(), func(m sentence.Expr) bool { return m.Kind() != sentence.KindList }) {
			return nil, misuse(form)
		}
		expected = append(expected, memberSet(set.Items()))
	}
	report, err := reader.Clashes(ctx, false)
	if err != nil {
		return nil, err
	}
	clashes := report.Dilemmas
	if form.Head() == "expect/conflicts" {
		clashes = report.Conflicts
	}
	for _, clash := range clashes {
		found = append(found, memberSet(clash.Members))
	}
	return compareSets(expected, found), nil
}

func expectSatisfiable(ctx context.Context, reader client.Reader, form sentence.Expr) (*Finding, error) {
	expected := form.Items()[1].String()
	if expected != "true" && expected != "false" {
		return nil, misuse(form)
	}
	report, err := reader.Clashes(ctx, false)
	found := fmt.Sprint(report.Satisfiable())
	if err != nil || found == expected {
		return nil, err
	}
	if len(report.Conflicts) > 0 {
		found += ", by the conflict " + memberSet(report.Conflicts[0].Members)
	}
	return &Finding{Expected: expected, Found: found}, nil
}

// expectRefused takes a sentence or a do/ form, or, for not-on-boundary, a bare term.
func (r *runner) expectRefused(ctx context.Context, form sentence.Expr) (*Finding, error) {
	code, refused := form.Items()[1], form.Items()[2]
	if code.Kind() != sentence.KindSymbol || isExpectation(refused) {
		return nil, misuse(form)
	}
	var err error
	if head := refused.Head(); code.Text() == string(transport.CodeNotOnBoundary) && (head == "pin" || head == "join") {
		_, err = r.freeze(ctx, refused)
	} else {
		err = r.do(ctx, refused)
	}
	switch {
	case err == nil:
		return &Finding{Expected: "refused, " + code.Text(), Found: "accepted"}, nil
	case !transport.HasCode(err, transport.Code(code.Text())) && !isRefusedFile(err, code.Text()):
		return &Finding{Expected: "refused, " + code.Text(), Found: "refused, " + withoutPlace(err)}, nil
	}
	return nil, nil
}

func isRefusedFile(err error, code string) bool {
	refusal, ok := errors.AsType[*importer.Error](err)
	return ok && string(refusal.Code) == code
}

// plain cancels double negation, so that two spellings of a literal compare equal.
func plain(s sentence.Expr) sentence.Expr {
	isDenial := func(e sentence.Expr) bool { return e.Head() == "not" && len(e.Items()) == 2 }
	for isDenial(s) && isDenial(s.Items()[1]) {
		s = s.Items()[1].Items()[1]
	}
	if s.Head() == "set/monotonic" && len(s.Items()) == 2 {
		return client.Monotonic(plain(s.Items()[1]))
	}
	return s
}

func memberSet(members []sentence.Expr) string {
	printed := make([]string, len(members))
	for i, member := range members {
		printed[i] = plain(member).String()
	}
	return "(" + strings.Join(asSet(printed), " ") + ")"
}

func asSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

func compareSets(expected, found []string) *Finding {
	if expected, found = asSet(expected), asSet(found); slices.Equal(expected, found) {
		return nil
	}
	return &Finding{Expected: listed(expected), Found: listed(found), Missing: without(expected, found), Unexpected: without(found, expected)}
}

func without(items, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		_, there := slices.BinarySearch(sorted, item)
		return there
	})
}

func listed(items []string) string {
	const most = 10
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], " "), len(items)-most)
	}
	return strings.Join(items, " ")
}
