package draw

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Graphviz reads entities in labels, and gives a backslash its own meanings.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

// Graphviz draws nodes in the DOT language, with arrows from supports to what they hold up.
func Graphviz(roots []*Node) string {
	var out strings.Builder
	out.WriteString("digraph tenet {\n  rankdir=BT;\n  node [shape=box];\n")
	walk(roots, func(id int, n *Node) {
		fmt.Fprintf(&out, "  n%d [label=\"%s\"];\n", id, label(n, dotEscapes.Replace, `\n`))
	}, func(child, parent int) {
		fmt.Fprintf(&out, "  n%d -> n%d;\n", child, parent)
	})
	return out.String() + "}\n"
}

// Mermaid draws nodes as a Mermaid flowchart.
func Mermaid(roots []*Node) string {
	var out strings.Builder
	out.WriteString("flowchart BT\n")
	walk(roots, func(id int, n *Node) {
		fmt.Fprintf(&out, "  n%d[\"%s\"]\n", id, label(n, mermaidText, "<br>"))
	}, func(child, parent int) {
		fmt.Fprintf(&out, "  n%d --> n%d\n", child, parent)
	})
	return out.String()
}

// mermaidText writes as an entity whatever Mermaid, Markdown or HTML might act on.
func mermaidText(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ()?,./-+", r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	return safe.String()
}

func label(n *Node, escape func(string) string, lineBreak string) string {
	var lines []string
	for _, line := range append([]string{n.Title, n.Note}, n.Details...) {
		if line != "" {
			lines = append(lines, escape(Printable(line)))
		}
	}
	return strings.Join(lines, lineBreak)
}

// walk visits each node and edge once, breadth first, so that no depth of proof needs a deep stack.
func walk(roots []*Node, node func(id int, n *Node), edge func(child, parent int)) {
	queue, ids := slices.Clone(roots), map[*Node]int{}
	for id, root := range roots {
		ids[root] = id
	}
	for id := 0; id < len(queue); id++ {
		node(id, queue[id])
		for _, child := range queue[id].Children {
			if _, seen := ids[child]; !seen {
				ids[child] = len(queue)
				queue = append(queue, child)
			}
			edge(ids[child], id)
		}
	}
}
