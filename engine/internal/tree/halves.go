package tree

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/pair"
)

// MergeHalves is Merge by two goroutines, each with a range of keys and one of the functions. Those must not read the tree.
func (t *Tree) MergeHalves(owner Owner, rows []uint32, choose [2]func(row []uint32, was uint32) uint32) []uint32 {
	const enoughPages = 48
	if t.height == 0 {
		return t.Merge(owner, rows, choose[0])
	}
	stride, all := t.width+1, t.tier(t.height-1)
	for len(all.pages) < enoughPages && all.height > 0 {
		all = t.tier(all.height - 1)
	}
	middle := rows[countRows(rows, stride)/2*stride:][:t.width]
	cut := max(rowsAtMost(all.keys, len(all.pages)-1, t.width, middle), 2)
	if cut > len(all.pages)-2 {
		return t.Merge(owner, rows, choose[0])
	}
	border := all.keys[(cut-1)*t.width:][:t.width]
	var halves [2]struct {
		Tree
		_ [128]byte // keeps them on different cache lines
	}
	low, high := &halves[0].Tree, &halves[1].Tree
	*low = t.over(owner, tier{all.pages[:cut], all.keys[:(cut-1)*t.width], all.height})
	*high = t.over(owner, tier{all.pages[cut:], all.keys[cut*t.width:], all.height})
	at := rowsBelow(rows, countRows(rows, stride), stride, border) * stride
	changed, more := rows[:at:at], rows[at:]
	pair.Do(func() { changed = low.Merge(owner, changed, choose[0]) }, func() { more = high.Merge(owner, more, choose[1]) })

	first, second := low.tier(all.height), high.tier(all.height)
	whole := t.over(owner, tier{slices.Concat(first.pages, second.pages), slices.Concat(first.keys, border, second.keys), all.height})
	t.root, t.height, t.size = whole.root, whole.height, t.size+low.size+high.size
	t.version++
	return append(rows[:len(changed)], more...)
}

// tier is all the pages at one height, and the keys between them.
type tier struct {
	pages  []*page
	keys   []uint32
	height int
}

func (t *Tree) tier(height int) tier {
	found := tier{height: height}
	var collect func(p *page, at int)
	collect = func(p *page, at int) {
		if at == height {
			found.pages = append(found.pages, p)
			return
		}
		for i, child := range p.children {
			if i > 0 {
				found.keys = append(found.keys, p.words[(i-1)*t.width:][:t.width]...)
			}
			collect(child, at-1)
		}
	}
	collect(t.root, t.height)
	return found
}

// over returns a tree of new branches over two or more pages. Its size counts from 0.
func (t *Tree) over(owner Owner, below tier) Tree {
	for len(below.pages) > 1 {
		above, count := tier{height: below.height + 1}, len(below.pages)
		branches := (count + maxChildren - 1) / maxChildren
		for i := range branches {
			from, to := i*count/branches, (i+1)*count/branches
			if i > 0 {
				above.keys = append(above.keys, below.keys[(from-1)*t.width:][:t.width]...)
			}
			above.pages = append(above.pages, newBranch(owner, slices.Clone(below.keys[from*t.width:(to-1)*t.width]), below.pages[from:to]))
		}
		below = above
	}
	return Tree{root: below.pages[0], height: below.height, width: t.width, full: t.full}
}
