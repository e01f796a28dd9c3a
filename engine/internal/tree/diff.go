package tree

// None is the value that Diff gives for a key that one side lacks.
const None = ^uint32(0)

// Diff visits, in order, each key whose value differs between two trees.
// It skips the pages that they share, so between versions it costs what changed.
func Diff(before, after *Tree, visit func(key []uint32, was, now uint32)) {
	if before.root == after.root {
		return
	}
	width := max(before.width, after.width)
	stride := width + 1
	a, b := walk{root: before.root, height: before.height}, walk{root: after.root, height: after.height}
	for {
		refill(&a, &b)
		switch {
		case len(a.rows) == 0 && len(b.rows) == 0:
			return
		case len(a.rows) == 0:
			for ; len(b.rows) > 0; b.rows = b.rows[stride:] {
				visit(b.rows[:width], None, b.rows[width])
			}
		case len(b.rows) == 0:
			for ; len(a.rows) > 0; a.rows = a.rows[stride:] {
				visit(a.rows[:width], a.rows[width], None)
			}
		default:
			a.rows, b.rows = diffRows(a.rows, b.rows, width, visit)
		}
	}
}

// diffRows merges two runs until one is used up, and returns what is left of them.
func diffRows(a, b []uint32, width int, visit func(key []uint32, was, now uint32)) (restA, restB []uint32) {
	for len(a) > 0 && len(b) > 0 {
		switch comparePrefix(a, b[:width]) {
		case -1:
			visit(a[:width], a[width], None)
			a = a[width+1:]
		case 1:
			visit(b[:width], None, b[width])
			b = b[width+1:]
		default:
			if a[width] != b[width] {
				visit(a[:width], a[width], b[width])
			}
			a, b = a[width+1:], b[width+1:]
		}
	}
	return a, b
}

// walk is what is left of one tree: some rows, then the root or the pages at each open level.
type walk struct {
	rows   []uint32
	root   *page // until it is opened
	levels [maxHeight][]*page
	depth  int // levels that are open
	height int
}

// next returns the next page and its height, or nil.
func (w *walk) next() (*page, int) {
	if w.root != nil {
		return w.root, w.height
	}
	for w.depth > 0 && len(w.levels[w.depth-1]) == 0 {
		w.depth--
	}
	if w.depth == 0 {
		return nil, -1
	}
	return w.levels[w.depth-1][0], w.height - w.depth
}

func (w *walk) skip() {
	if w.root != nil {
		w.root = nil
		return
	}
	w.levels[w.depth-1] = w.levels[w.depth-1][1:]
}

func (w *walk) open(p *page) {
	w.skip()
	if p.children == nil {
		w.rows = p.words
		return
	}
	w.levels[w.depth] = p.children
	w.depth++
}

// skipShared moves past the next page, which the walks share, and past the siblings that they share after it.
func skipShared(a, b *walk) {
	a.skip()
	if b.skip(); a.depth == 0 || b.depth == 0 {
		return
	}
	x, y := a.levels[a.depth-1], b.levels[b.depth-1]
	n := 0
	for n < min(len(x), len(y)) && x[n] == y[n] {
		n++
	}
	a.levels[a.depth-1], b.levels[b.depth-1] = x[n:], y[n:]
}

// refill gives each walk rows to compare, unless it has ended.
func refill(a, b *walk) {
	for len(a.rows) == 0 && len(b.rows) == 0 {
		pageA, heightA := a.next()
		pageB, heightB := b.next()
		switch {
		case pageA == nil && pageB == nil:
			return
		case pageA == pageB:
			skipShared(a, b)
		case heightA > heightB:
			a.open(pageA)
		default:
			b.open(pageB)
		}
	}
	for _, w := range [...]*walk{a, b} {
		for len(w.rows) == 0 {
			p, _ := w.next()
			if p == nil {
				break
			}
			w.open(p)
		}
	}
}
