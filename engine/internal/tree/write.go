package tree

import "slices"

// Put sets the value at key.
func (t *Tree) Put(owner Owner, key []uint32, value uint32) {
	t.edit(owner, key, 1, func(leaf *page, rightmost bool) *page {
		at, found := t.place(leaf, key)
		if found {
			leaf.words[at+t.width] = value
			return nil
		}
		var room [8]uint32
		return t.insertOrSplit(leaf, append(append(room[:0], key...), value), []arrival{{at: int32(at)}}, rightmost)
	})
}

// leafEdit changes an owned leaf. If that splits it, it returns the new right half.
type leafEdit func(leaf *page, rightmost bool) *page

// edit takes over the path to key's leaf, with room there for more rows, and changes that leaf.
func (t *Tree) edit(owner Owner, key []uint32, more int, change leafEdit) {
	t.version++
	if t.root == nil {
		t.root = &page{owner: owner}
	}
	t.root = t.own(t.root, owner, more)
	if least, right := t.editBelow(t.root, key, more, change, true); right != nil {
		t.root = &page{owner: owner, words: slices.Clone(least), children: []*page{t.root, right}}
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
	p.words = slices.Insert(p.words, i*t.width, least...)
	p.children = slices.Insert(p.children, i+1, right)
	if len(p.children) <= maxChildren {
		return nil, nil
	}
	half := len(p.children) / 2
	least = slices.Clone(p.words[(half-1)*t.width : half*t.width])
	right = &page{owner: p.owner, words: slices.Clone(p.words[half*t.width:]), children: slices.Clone(p.children[half:])}
	clear(p.children[half:])
	p.words, p.children = p.words[:(half-1)*t.width], p.children[:half]
	return least, right
}

// insertOrSplit is a leafEdit that adds up to a page of rows.
func (t *Tree) insertOrSplit(p *page, rows []uint32, arrivals []arrival, rightmost bool) *page {
	stride := t.width + 1
	total := countRows(p.words, stride) + len(arrivals)
	if total <= maxRows {
		t.insert(p, rows, arrivals, 0)
		return nil
	}
	keep := total / 2
	if rightmost && int(arrivals[0].at) == len(p.words) {
		keep = maxRows // rows that arrive in order leave full pages behind
	}
	left := 0 // of the arrivals
	for left < len(arrivals) && int(arrivals[left].at)+left*stride < keep*stride {
		left++
	}
	cut := (keep - left) * stride
	right := &page{owner: p.owner, words: append(make([]uint32, 0, maxRows*stride), p.words[cut:]...)}
	p.words = p.words[:cut]
	t.insert(p, rows, arrivals[:left], 0)
	t.insert(right, rows, arrivals[left:], cut)
	return right
}

// insert adds rows to an owned leaf that can take them. Their places count from the offset base.
func (t *Tree) insert(p *page, rows []uint32, arrivals []arrival, base int) {
	stride, end := t.width+1, len(p.words)
	size := end + len(arrivals)*stride
	if size > cap(p.words) {
		p.words = append(make([]uint32, 0, min(end+size, maxRows*stride)), p.words...)
	}
	words := p.words[:size]
	for i, a := range slices.Backward(arrivals) {
		at := int(a.at) - base
		to := at + i*stride
		if at < end {
			copy(words[to+stride:], words[at:end])
		}
		for j, word := range rows[a.row:][:stride] {
			words[to+j] = word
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
	switch fill := t.fill(child); {
	case fill == 0:
		t.dropChild(p, i)
	case fill < maxRows/4 && len(p.children) > 1:
		t.mergeChildren(p, max(i, 1))
	}
}

func (t *Tree) fill(p *page) int {
	if p.children != nil {
		return len(p.children)
	}
	return countRows(p.words, t.width+1)
}

func (t *Tree) dropChild(p *page, i int) {
	p.children = slices.Delete(p.children, i, i+1)
	if len(p.children) > 0 {
		at := max(i-1, 0) * t.width
		p.words = slices.Concat(p.words[:at], p.words[at+t.width:])
	}
}

// mergeChildren moves child i into the one before it, if both fit with room to more.
func (t *Tree) mergeChildren(p *page, i int) {
	left, right := p.children[i-1], p.children[i]
	if t.fill(left)+t.fill(right) > maxRows*3/4 {
		return
	}
	merged := &page{owner: p.owner}
	if left.children == nil {
		merged.words = slices.Concat(left.words, right.words)
	} else {
		merged.words = slices.Concat(left.words, p.words[(i-1)*t.width:i*t.width], right.words)
		merged.children = slices.Concat(left.children, right.children)
	}
	p.children[i-1] = merged
	t.dropChild(p, i)
}
