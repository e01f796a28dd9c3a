package tree

const (
	// leafWords fills 768 bytes: cheap to copy for one write, long enough to scan fast. Wide rows get more.
	leafWords   = 176
	leastRows   = 16
	maxChildren = 64
	maxHeight   = 7 // above the leaves; enough for 2^35 rows
)

// page is a leaf of rows, or, with children, the least key of every child but the first.
type page struct {
	owner    Owner
	words    []uint32
	children []*page
}

// pageWith keeps a page's contents behind it, which saves an allocation for each copy and a cache miss for each visit.
type pageWith[Room any] struct {
	page
	room Room
}

// newLeaf returns an empty leaf with room for that many words. The cases fill the allocator's size classes.
func newLeaf(owner Owner, words int) *page {
	var p *page
	switch {
	case words <= 18:
		whole := new(pageWith[[18]uint32])
		p, whole.words = &whole.page, whole.room[:0]
	case words <= 50:
		whole := new(pageWith[[50]uint32])
		p, whole.words = &whole.page, whole.room[:0]
	case words <= 114:
		whole := new(pageWith[[114]uint32])
		p, whole.words = &whole.page, whole.room[:0]
	case words <= leafWords:
		whole := new(pageWith[[leafWords]uint32])
		p, whole.words = &whole.page, whole.room[:0]
	default:
		p = &page{words: make([]uint32, 0, words)}
	}
	p.owner = owner
	return p
}

// newBranch returns a page with these keys, a copy of the children, and room for one more unless it is full.
func newBranch(owner Owner, keys []uint32, children []*page) *page {
	var p *page
	switch n := len(children); {
	case n < 9:
		whole := new(pageWith[[9]*page])
		p, whole.children = &whole.page, whole.room[:n]
	case n < 37:
		whole := new(pageWith[[37]*page])
		p, whole.children = &whole.page, whole.room[:n]
	case n < 49:
		whole := new(pageWith[[49]*page])
		p, whole.children = &whole.page, whole.room[:n]
	default:
		whole := new(pageWith[[maxChildren]*page])
		p, whole.children = &whole.page, whole.room[:n]
	}
	p.owner, p.words = owner, keys
	copy(p.children, children)
	return p
}

func (p *page) bytes() int64 {
	if p == nil {
		return 0
	}
	const header = 64
	total := int64(header + 4*cap(p.words) + 8*cap(p.children))
	for _, child := range p.children {
		total += child.bytes()
	}
	return total
}
