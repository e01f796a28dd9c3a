package tree

import "slices"

// Put sets the value at key.
func (t *Tree) Put(owner Owner, key []uint32, value uint32) {
	t.edit(owner, key, t.width+1, func(leaf *page, rightmost bool) *page {
		at, found := t.place(leaf, key)
		if found {
			leaf.words[at+t.width] = value
			return nil
		}
		var room [8]uint32
		return t.insertOrSplit(leaf, append(append(room[:0], key...), value), []arrival{{at: int32(at)}}, rightmost)
	})
}

// Append adds rows that are in order, and come after all that the tree has ever held.
func (t *Tree) Append(owner Owner, rows []uint32) {
	for t.size += len(rows) / (t.width + 1); len(rows) > 0; {
		t.edit(owner, rows[:t.width], len(rows), func(leaf *page, _ bool) (right *page) {
			if len(leaf.words) == t.full {
				right = newLeaf(owner, t.full)
				leaf = right
			}
			taken := min(len(rows), t.full-len(leaf.words))
			leaf.words, rows = append(leaf.words, rows[:taken]...), rows[taken:]
			return right
		})
	}
}

// own returns p, or a copy that the owner may write. A leaf has room for more words, unless that would overfill it.
func (t *Tree) own(p *page, owner Owner, more int) *page {
	if p.children != nil {
		if p.owner == owner && (len(p.children) < cap(p.children) || len(p.children) == maxChildren) {
			return p
		}
		return newBranch(owner, slices.Clip(p.words), p.children) // keys change only with a split or a merge, so they are shared until then
	}
	room := min(len(p.words)+more, t.full)
	if p.owner == owner {
		if room <= cap(p.words) {
			return p
		}
		room = min(2*room, t.full)
	}
	leaf := newLeaf(owner, room)
	leaf.words = append(leaf.words, p.words...)
	return leaf
}

// leafEdit changes an owned leaf. If that splits it, it returns the new right half.
type leafEdit func(leaf *page, rightmost bool) *page

// edit takes over the path to key's leaf, with room there for more words, and changes that leaf.
func (t *Tree) edit(owner Owner, key []uint32, more int, change leafEdit) {
	t.version++
	if t.root == nil {
		t.root = &noLeaf
	}
	t.root = t.own(t.root, owner, more)
	if least, right := t.editBelow(t.root, key, more, change, true); right != nil {
		t.root = newBranch(owner, slices.Clone(least), []*page{t.root, right})
		t.height++
	}
}

// editBelow takes an owned page. If that splits, it returns the new right half and its least key.
func (t *Tree) editBelow(p *page, key []uint32, more int, change leafEdit, rightmost bool) ([]uint32, *page) {
	if p.children == nil {
		if right := change(p, rightmost); right != nil {
			return right.words[:t.width], right
		}
		return nil, nil
	}
	i := t.childOf(p, key)
	p.children[i] = t.own(p.children[i], p.owner, more)
	least, right := t.editBelow(p.children[i], key, more, change, rightmost && i == len(p.children)-1)
	if right == nil {
		return nil, nil
	}
	keys := slices.Insert(p.words, i*t.width, least...)
	if len(p.children) < maxChildren {
		p.words, p.children = keys, slices.Insert(p.children, i+1, right)
		return nil, nil
	}
	const half = maxChildren / 2
	children := slices.Concat(p.children[:i+1], []*page{right}, p.children[i+1:])
	clear(p.children)
	p.words, p.children = keys[:(half-1)*t.width], append(p.children[:0], children[:half]...)
	return slices.Clone(keys[(half-1)*t.width : half*t.width]), newBranch(p.owner, slices.Clone(keys[half*t.width:]), children[half:])
}

// insertOrSplit is a leafEdit that adds up to a page of rows.
func (t *Tree) insertOrSplit(p *page, rows []uint32, arrivals []arrival, rightmost bool) *page {
	stride := t.width + 1
	total := len(p.words) + len(arrivals)*stride
	if total <= t.full {
		t.insert(p, rows, arrivals, 0)
		return nil
	}
	keep := total / stride / 2 * stride
	if rightmost && int(arrivals[0].at) == len(p.words) || len(arrivals)*stride == t.full {
		keep = t.full // rows that arrive in order, or by the page, leave full pages behind
	}
	left := 0 // of the arrivals
	for left < len(arrivals) && int(arrivals[left].at)+left*stride < keep {
		left++
	}
	cut, right := keep-left*stride, newLeaf(p.owner, t.full)
	p.words, right.words = p.words[:cut], append(right.words, p.words[cut:]...)
	t.insert(p, rows, arrivals[:left], 0)
	t.insert(right, rows, arrivals[left:], cut)
	return right
}

// insert adds rows to an owned leaf that can take them. Their places count from the offset base.
func (t *Tree) insert(p *page, rows []uint32, arrivals []arrival, base int) {
	stride, end := t.width+1, len(p.words)
	words := p.words[:end+len(arrivals)*stride]
	for i, a := range slices.Backward(arrivals) {
		at := int(a.at) - base
		to := at + i*stride
		if at < end {
			copy(words[to+stride:], words[at:end])
		}
		if row := rows[a.row:][:stride]; stride == 3 {
			words[to], words[to+1], words[to+2] = row[0], row[1], row[2]
		} else {
			copy(words[to:], row)
		}
		end = at
	}
	p.words = words
	t.size += len(arrivals)
}

// Delete removes key, which must be present.
func (t *Tree) Delete(owner Owner, key []uint32) {
	t.version++
	t.size--
	t.root = t.own(t.root, owner, 0)
	t.remove(t.root, key)
	for len(t.root.children) == 1 {
		t.root = t.root.children[0]
		t.height--
	}
	if t.size == 0 {
		t.root, t.height = nil, 0
	}
}

func (t *Tree) remove(p *page, key []uint32) {
	if p.children == nil {
		at, _ := t.place(p, key)
		p.words = slices.Delete(p.words, at, at+t.width+1)
		return
	}
	i := t.childOf(p, key)
	child := t.own(p.children[i], p.owner, 0)
	p.children[i] = child
	t.remove(child, key)
	switch fill, full := t.fill(child); {
	case fill == 0:
		t.dropChild(p, i)
	case fill < full/4 && len(p.children) > 1:
		t.mergeChildren(p, max(i, 1))
	}
}

func (t *Tree) fill(p *page) (fill, full int) {
	if p.children != nil {
		return len(p.children), maxChildren
	}
	return len(p.words), t.full
}

func (t *Tree) dropChild(p *page, i int) {
	p.children = slices.Delete(p.children, i, i+1)
	if len(p.children) > 0 {
		at := max(i-1, 0) * t.width
		p.words = slices.Concat(p.words[:at], p.words[at+t.width:])
	}
}

// mergeChildren moves child i into the one before it, if both fit with room to spare.
func (t *Tree) mergeChildren(p *page, i int) {
	left, right := p.children[i-1], p.children[i]
	fill, full := t.fill(left)
	if more, _ := t.fill(right); fill+more > full*3/4 {
		return
	}
	if left.children == nil {
		p.children[i-1] = t.own(left, p.owner, len(right.words))
		p.children[i-1].words = append(p.children[i-1].words, right.words...)
	} else {
		keys := slices.Concat(left.words, p.words[(i-1)*t.width:i*t.width], right.words)
		p.children[i-1] = newBranch(p.owner, keys, slices.Concat(left.children, right.children))
	}
	t.dropChild(p, i)
}
