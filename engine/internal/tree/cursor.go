package tree

// Cursor remembers a place in a tree, so that a key near the last one is found
// without a descent. The zero Cursor is ready for any tree.
type Cursor struct {
	tree      *Tree
	version   uint64
	leaf      *page
	low, high []uint32 // the leaf holds the keys in [low, high); nil is no bound
	at        int      // an offset in the leaf
	found     bool
	depth     int
	path      [maxHeight]turn
}

type turn struct {
	page  *page
	child int
}

func (c *Cursor) isOn(t *Tree) bool { return c.tree == t && c.version == t.version }

// descend goes to the leaf that holds key or, if first, to the first one that can hold its extensions.
func (c *Cursor) descend(t *Tree, key []uint32, first bool) {
	c.tree, c.version, c.low, c.high, c.depth = t, t.version, nil, nil, 0
	p := t.root
	for p.children != nil {
		var i int
		if first {
			i = rowsBelow(p.words, len(p.children)-1, t.width, key)
		} else {
			i = t.childOf(p, key)
		}
		p = c.enter(p, i)
	}
	c.leaf = p
}

func (c *Cursor) enter(p *page, i int) *page {
	c.path[c.depth] = turn{p, i}
	c.depth++
	width := c.tree.width
	if i > 0 {
		c.low = p.words[(i-1)*width : i*width]
	}
	if i < len(p.children)-1 {
		c.high = p.words[i*width : (i+1)*width]
	}
	return p.children[i]
}

// Find is Get, and leaves the cursor where Put needs it.
func (c *Cursor) Find(t *Tree, key []uint32) (uint32, bool) {
	if t.root == nil {
		c.tree = nil
		return 0, false
	}
	if !c.isOn(t) || c.high != nil && comparePrefix(c.high, key) <= 0 || c.low != nil && comparePrefix(c.low, key) > 0 {
		c.descend(t, key, false)
	}
	if c.at, c.found = t.place(c.leaf, key); !c.found {
		return 0, false
	}
	return c.leaf.words[c.at+t.width], true
}

// Put sets the value at the key that Find was last given.
func (c *Cursor) Put(t *Tree, owner Owner, key []uint32, value uint32) {
	switch {
	case !c.isOn(t) || c.leaf.owner != owner:
		t.Put(owner, key, value)
	case c.found:
		c.leaf.words[c.at+t.width] = value
	case len(c.leaf.words) < maxRows*(t.width+1):
		var room [8]uint32
		t.insert(c.leaf, append(append(room[:0], key...), value), []arrival{{at: int32(c.at)}}, 0)
		t.version++
		c.version++
	default:
		t.Put(owner, key, value)
	}
}

// Seek returns the first run of rows that start with prefix; More returns the later ones.
// A run is empty only when there are no more. The tree must not change in between.
func (c *Cursor) Seek(t *Tree, prefix []uint32) []uint32 {
	if t.root == nil {
		c.tree = nil
		return nil
	}
	stride := t.width + 1
	if c.isOn(t) && c.at > 0 && c.at < len(c.leaf.words) && // prefixes that come in order mostly start where the last one ended
		comparePrefix(c.leaf.words[c.at:], prefix) >= 0 && comparePrefix(c.leaf.words[c.at-stride:], prefix) < 0 {
		return c.run(prefix)
	}
	if !c.isOn(t) || c.high != nil && comparePrefix(c.high, prefix) < 0 || c.low != nil && comparePrefix(c.low, prefix) >= 0 {
		c.descend(t, prefix, true)
	}
	words := c.leaf.words
	c.at = rowsBelow(words, countRows(words, stride), stride, prefix) * stride
	if c.at == len(words) {
		return c.More(prefix)
	}
	return c.run(prefix)
}

// run returns the leaf's rows from c.at on that start with prefix, and moves past them.
func (c *Cursor) run(prefix []uint32) []uint32 {
	stride := c.tree.width + 1
	rest := c.leaf.words[c.at:]
	switch {
	case !hasPrefix(rest, prefix):
		return nil
	case hasPrefix(rest[len(rest)-stride:], prefix):
	case !hasPrefix(rest[stride:], prefix):
		rest = rest[:stride]
	default:
		rest = rest[:rowsAtMost(rest, countRows(rest, stride), stride, prefix)*stride]
	}
	c.at += len(rest)
	return rest
}

// Done reports whether More would surely return nothing.
func (c *Cursor) Done(prefix []uint32) bool {
	return c.tree == nil || c.at < len(c.leaf.words) || c.high == nil || !hasPrefix(c.high, prefix)
}

// More returns the next run of the rows that Seek began.
func (c *Cursor) More(prefix []uint32) []uint32 {
	if c.Done(prefix) {
		return nil
	}
	for c.depth--; c.path[c.depth].child == len(c.path[c.depth].page.children)-1; {
		c.depth--
	}
	next := c.path[c.depth]
	c.high = nil
	for _, above := range c.path[:c.depth] {
		if above.child < len(above.page.children)-1 {
			c.high = above.page.words[above.child*c.tree.width:][:c.tree.width]
		}
	}
	p := c.enter(next.page, next.child+1)
	for p.children != nil {
		p = c.enter(p, 0)
	}
	c.leaf, c.at = p, 0
	return c.run(prefix)
}

// Estimate guesses how many rows start with prefix, from where they begin and end.
func (t *Tree) Estimate(prefix []uint32) int {
	if len(prefix) == 0 || t.root == nil {
		return t.size
	}
	return int((t.share(prefix, rowsAtMost) - t.share(prefix, rowsBelow)) * float64(t.size))
}

// share is the part of the tree that lies before a place, taking siblings to be of one size.
func (t *Tree) share(key []uint32, search func([]uint32, int, int, []uint32) int) float64 {
	before, whole := 0.0, 1.0
	p := t.root
	for p.children != nil {
		i := search(p.words, len(p.children)-1, t.width, key)
		whole /= float64(len(p.children))
		before += whole * float64(i)
		p = p.children[i]
	}
	n := countRows(p.words, t.width+1)
	return before + whole*float64(search(p.words, n, t.width+1, key))/float64(n)
}
