package tree

// Cursor remembers a place in a tree, so that a key near the last one is found
// without a descent. The zero Cursor is ready for any tree.
type Cursor struct {
	// Directories, if set, may make a run as long as the tree.
	Directories *Directories
	directory   *directory
	searches    int

	tree      *Tree
	version   uint64
	leaf      *page
	low, high []uint32 // the leaf holds the keys in [low, high); nil is no bound
	at        int      // an offset in the leaf
}

func (c *Cursor) isOn(t *Tree) bool { return c.tree == t && c.version == t.version }

// descend goes to the leaf that holds key or, if first, to the first one that can hold its extensions.
func (c *Cursor) descend(t *Tree, key []uint32, first bool) {
	var low, high []uint32
	p, width := t.root, t.width
	for range t.height {
		var i int
		if first {
			i = rowsBelow(p.words, len(p.children)-1, width, key)
		} else {
			i = t.childOf(p, key)
		}
		if i > 0 {
			low = p.words[(i-1)*width : i*width]
		}
		if i < len(p.children)-1 {
			high = p.words[i*width : (i+1)*width]
		}
		p = p.children[i]
	}
	c.tree, c.version, c.leaf, c.low, c.high, c.at = t, t.version, p, low, high, 0
}

// Find is Get.
func (c *Cursor) Find(t *Tree, key []uint32) (uint32, bool) {
	if t.root == nil {
		c.tree = nil
		return 0, false
	}
	if c.directory.isOf(t) {
		return c.directory.find(key)
	}
	if c.Directories != nil {
		c.searched(t)
	}
	if !c.isOn(t) || c.high != nil && comparePrefix(c.high, key) <= 0 || c.low != nil && comparePrefix(c.low, key) > 0 {
		c.descend(t, key, false)
	}
	at, found := t.place(c.leaf, key)
	if !found {
		return 0, false
	}
	return c.leaf.words[at+t.width], true
}

// Seek returns the first run of rows that start with prefix; More returns the later ones.
// A run is empty only when there are no more. The tree must not change in between.
func (c *Cursor) Seek(t *Tree, prefix []uint32) []uint32 {
	if t.root == nil {
		c.tree = nil
		return nil
	}
	if c.directory.isOf(t) && len(prefix) > 0 {
		c.tree = nil
		return c.directory.seek(prefix)
	}
	stride := t.width + 1
	if c.isOn(t) && c.at > 0 && c.at < len(c.leaf.words) && // prefixes that come in order mostly start where the last one ended
		comparePrefix(c.leaf.words[c.at:], prefix) >= 0 && comparePrefix(c.leaf.words[c.at-stride:], prefix) < 0 {
		return c.run(prefix)
	}
	if c.Directories != nil {
		c.searched(t)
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
	c.descend(c.tree, c.high, false)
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

// Sample returns a key that about this share of the rows lie before. The tree must not be empty.
func (t *Tree) Sample(share float64) []uint32 {
	p := t.root
	for p.children != nil {
		share *= float64(len(p.children))
		i := min(int(share), len(p.children)-1)
		p, share = p.children[i], share-float64(i)
	}
	n := countRows(p.words, t.width+1)
	return p.words[min(int(share*float64(n)), n-1)*(t.width+1):][:t.width]
}

// Skip is More for a caller that wants no row before key, which is a whole key that starts with prefix.
func (c *Cursor) Skip(prefix, key []uint32) []uint32 {
	if c.Done(prefix) {
		return nil
	}
	t := c.tree
	c.descend(t, key, false)
	c.at, _ = t.place(c.leaf, key)
	if c.at == len(c.leaf.words) {
		return c.More(prefix)
	}
	return c.run(prefix)
}
