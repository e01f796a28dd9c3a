package draw

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxIndent is the depth at which a tree goes on from the margin, so that a long proof prints in linear space.
const maxIndent = 24

type tree struct {
	out       strings.Builder
	shown     map[*Node]bool
	continued []*Node
}

// Tree draws nodes for a terminal. A shared node is spelled out once.
func Tree(roots []*Node) string {
	t := tree{shown: map[*Node]bool{}}
	for _, root := range roots {
		t.node(root, "", "", 0)
	}
	for i := 0; i < len(t.continued); i++ { //nolint:intrange // The list grows meanwhile.
		t.shown[t.continued[i]] = false
		t.node(t.continued[i], fmt.Sprintf("#%d ", i+1), "", 0)
	}
	return t.out.String()
}

func (t *tree) node(n *Node, branch, indent string, depth int) {
	note, expand := n.Note, true
	switch {
	case len(n.Children) == 0:
	case t.shown[n]:
		note, expand = "proved elsewhere in this tree", false
	case depth == maxIndent:
		t.continued = append(t.continued, n)
		note, expand = fmt.Sprintf("continued at #%d", len(t.continued)), false
	}
	t.shown[n] = true
	t.out.WriteString(branch + Printable(n.Title))
	if note != "" {
		t.out.WriteString("  [" + Printable(note) + "]")
	}
	t.out.WriteByte('\n')
	if !expand {
		return
	}
	rail := "   "
	if len(n.Children) > 0 {
		rail = "│  "
	}
	for _, detail := range n.Details {
		t.out.WriteString(indent + rail + Printable(detail) + "\n")
	}
	for i, child := range n.Children {
		if i < len(n.Children)-1 {
			t.node(child, indent+"├─ ", indent+"│  ", depth+1)
		} else {
			t.node(child, indent+"└─ ", indent+"   ", depth+1)
		}
	}
}

// Printable escapes the characters that would steer a terminal.
func Printable(text string) string {
	steers := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if steers(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
