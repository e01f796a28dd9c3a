package form

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// node is a part of a rule's identity. Keys are stored, so the labels, the
// hashes and the search in numbering.go must never change.
type node struct {
	label     string // empty for a variable
	variable  int
	unordered bool
	children  []*node

	labelHash, hash uint64
}

// key prints r with its variables in canonical order and its goals sorted.
func key(r *Rule) (string, error) {
	t := tree{variables: map[string]int{}}
	root := t.rule(r)
	numbers, ok := number(root, len(t.variables), t.size)
	if !ok {
		return "", r.Written.Errorf(sentence.Limit, "this rule has too many interchangeable variables to tell it from others: split it")
	}
	return root.print(numbers), nil
}

func (n *node) print(numbers []int) string {
	if n.label == "" {
		return "?" + strconv.Itoa(numbers[n.variable])
	}
	if len(n.children) == 0 {
		return n.label
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		parts[i] = child.print(numbers)
	}
	if n.unordered {
		slices.Sort(parts)
	}
	if n.label == listLabel {
		return "(" + strings.Join(parts, " ") + ")"
	}
	return "(" + n.label + " " + strings.Join(parts, " ") + ")"
}

// listLabel marks a plain list. No term prints so.
const listLabel = "()"

type tree struct {
	variables map[string]int
	size      int
}

func (t *tree) node(label string, children ...*node) *node {
	t.size++
	h := fnv.New64a()
	_, _ = h.Write([]byte(label))
	return &node{label: label, children: children, labelHash: h.Sum64()}
}

func (t *tree) set(label string, children []*node) *node {
	n := t.node(label, children...)
	n.unordered = true
	return n
}

func each[T any](items []T, f func(T) *node) []*node {
	nodes := make([]*node, len(items))
	for i, item := range items {
		nodes[i] = f(item)
	}
	return nodes
}

func (t *tree) expr(e sentence.Expr) *node {
	if e.Kind() == sentence.KindList {
		return t.node(listLabel, each(e.Items(), t.expr)...)
	}
	if e.Equal(underscore) { // which had no bars when keys were first stored
		return t.node(e.Text())
	}
	if !isVariable(e) {
		return t.node(e.String())
	}
	if _, seen := t.variables[e.Text()]; !seen {
		t.variables[e.Text()] = len(t.variables)
	}
	n := t.node("")
	n.variable = t.variables[e.Text()]
	return n
}

func (t *tree) literal(l Literal) *node { return t.expr(l.Expr()) }

func (t *tree) and(parts []*node) *node {
	if len(parts) == 1 {
		return parts[0]
	}
	return t.set(vocab.And, parts)
}

func (t *tree) rule(r *Rule) *node {
	goals := []Goal{r.Body}
	if r.Body.Kind == And {
		goals = r.Body.Goals
	}
	own := len(goals) - r.exceptions
	n := t.and(each(goals[:own], t.goal))
	switch {
	case r.Inner != nil:
		n = t.node(vocab.Implies, n, t.rule(r.Inner))
	case r.Counted.IsZero():
		n = t.node(vocab.Implies, n, t.and(each(r.Heads, t.literal)))
	default:
		n = t.node(listLabel, t.expr(r.Counted), n)
	}
	if r.exceptions > 0 {
		n = t.node(vocab.ExceptWhen, t.and(each(goals[own:], t.goal)), n)
	}
	if r.Default {
		n = t.node(vocab.DefaultRule, n)
	}
	for word, mode := range modes {
		if mode == r.Mode {
			n = t.node(word, t.node(strconv.Itoa(r.Bound)), n)
		}
	}
	if r.Name != "" {
		n = t.node(vocab.Named, t.expr(sentence.Symbol(r.Name)), n)
	}
	return n
}

func (t *tree) goal(g Goal) *node {
	terms, goals := each(g.Terms, t.expr), each(g.Goals, t.goal)
	switch g.Kind {
	case And:
		return t.set(vocab.And, goals)
	case Or:
		return t.set(vocab.Or, goals)
	case Exists:
		return t.node(vocab.ThereExists, t.set(listLabel, terms), goals[0])
	case Aggregate:
		return t.node(g.Operator, t.expr(g.Result), t.node(listLabel, terms...), goals[0])
	case Evaluate:
		return t.node(vocab.Evaluate, t.expr(g.Result), terms[0])
	case Unknown, Different, Compare, Test:
		return t.node(g.Written.Head(), append(terms, goals...)...)
	default:
		return t.literal(g.Literal)
	}
}
