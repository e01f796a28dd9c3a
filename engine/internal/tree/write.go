package tree

import "slices"

// Put sets the value at key.
func (t *Tree) Put(owner Owner, key []uint32, value uint32) {
	t.version++
	if t.root == nil {
		t.root = &page{owner: owner}
	}
	t.root = t.root.ownedBy(owner, t.width+1)
	if least, right := t.put(t.root, key, value, true); right != nil {
		t.root = &page{owner: owner, words: slices.Clone(least), children: []*page{t.root, right}}
		t.height++
	}
}

// put writes below p, which is owned. If p splits it returns the new right half and its least key.
func (t *Tree) put(p *page, key []uint32, value uint32, rightmost bool) ([]uint32, *page) {
	if p.children == nil {
		return t.putInLeaf(p, key, value, rightmost)
	}
	i := t.childOf(p, key)
	p.children[i] = p.children[i].ownedBy(p.owner, t.width+1)
	least, right := t.put(p.children[i], key, value, rightmost && i == len(p.children)-1)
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

func (t *Tree) putInLeaf(p *page, key []uint32, value uint32, rightmost bool) ([]uint32, *page) {
	at, found := t.place(p, key)
	if found {
		p.words[at+t.width] = value
		return nil, nil
	}
	stride := t.width + 1
	if len(p.words) < maxRows*stride {
		t.insert(p, at, key, value)
		return nil, nil
	}
	keep := maxRows / 2 * stride
	if rightmost && at == len(p.words) {
		keep = at // rows that arrive in order leave full pages behind
	}
	right := &page{owner: p.owner, words: append(make([]uint32, 0, maxRows*stride), p.words[keep:]...)}
	p.words = p.words[:keep]
	if at < keep {
		t.insert(p, at, key, value)
	} else {
		t.insert(right, at-keep, key, value)
	}
	return right.words[:t.width], right
}

func (t *Tree) insert(p *page, at int, key []uint32, value uint32) {
	stride, end := t.width+1, len(p.words)
	if end+stride > cap(p.words) {
		p.words = append(make([]uint32, 0, min(2*end+stride, maxRows*stride)), p.words...)
	}
	p.words = p.words[:end+stride]
	if at < end {
		copy(p.words[at+stride:], p.words[at:end])
	}
	for i, word := range key {
		p.words[at+i] = word
	}
	p.words[at+t.width] = value
	t.size++
}

// Delete removes key, which must be present.
func (t *Tree) Delete(owner Owner, key []uint32) {
	t.version++
	t.size--
	t.root = t.root.ownedBy(owner, 0)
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
	child := p.children[i].ownedBy(p.owner, 0)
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

// mergeChildren moves child i into the one before it, if both fit with room to spare.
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
