package tree

import "runtime"

// lookahead is how many leaves a merge fetches at once. Their cache misses then overlap.
const lookahead = 16

// stop is a leaf, and how many words of a batch belong in it.
type stop struct {
	leaf  *page
	words int
}

// arrival is a new row of a batch, and the offset in its leaf at which it belongs.
type arrival struct{ row, at int32 }

// Merge offers a batch of rows, in order and distinct, a leaf at a time. choose is given each row and the
// value at its key, or None, and returns the value to have there. It may read the tree, and cannot remove a key.
// Merge returns the rows that it changed, with their new values, which it has moved to the front of the batch.
func (t *Tree) Merge(owner Owner, rows []uint32, choose func(row []uint32, was uint32) uint32) []uint32 {
	stride := t.width + 1
	changed := rows[:0]
	var stops [lookahead]stop
	var room [64]arrival
	for len(rows) > 0 {
		for _, s := range fetch(t.route(rows, stops[:0])) {
			arrivals, start, at := room[:0], len(changed), 0
			for end := len(rows) - s.words; len(rows) > end; rows = rows[stride:] {
				key, was := rows[:t.width], None
				var found bool
				if len(key) == 2 {
					at, found = walkPairs(s.leaf.words, at, twoWords(key))
				} else {
					at, found = placeFrom(s.leaf.words, at, key)
				}
				if found {
					was, at = s.leaf.words[at+t.width], at+stride
				}
				now := choose(rows[:stride:stride], was)
				if now == was {
					continue
				}
				if found {
					t.edit(owner, key, 0, func(leaf *page, _ bool) *page {
						leaf.words[at-1] = now
						return nil
					})
				} else {
					arrivals = append(arrivals, arrival{int32(len(changed) - start), int32(at)})
				}
				changed = changed[:len(changed)+stride]
				row := changed[len(changed)-stride:]
				for i, word := range key { //nolint:staticcheck // For so few words a call of copy costs more.
					row[i] = word
				}
				row[t.width] = now
			}
			t.admit(owner, s.leaf, changed[start:], arrivals)
		}
	}
	return changed
}

// placeFrom is place for a key that belongs at an offset or after it.
func placeFrom(words []uint32, at int, key []uint32) (int, bool) {
	if rest, stride := words[at:], len(key)+1; len(rest) > 0 && comparePrefix(rest, key) < 0 {
		at += rowsBelow(rest, countRows(rest, stride), stride, key) * stride
	}
	return at, at < len(words) && hasPrefix(words[at:], key)
}

// walkPairs is placeFrom for keys of two words. A batch passes each row of a leaf once, which costs less than a search for each of its own.
func walkPairs(words []uint32, at int, key uint64) (int, bool) {
	for ; at+1 < len(words); at += 3 {
		if has := uint64(words[at])<<32 | uint64(words[at+1]); has >= key {
			return at, has == key
		}
	}
	return at, false
}

var noLeaf page

// route lists the next leaves that a batch reaches, without reading them.
func (t *Tree) route(rows []uint32, stops []stop) []stop {
	stride := t.width + 1
	if t.height == 0 {
		leaf := t.root
		if leaf == nil {
			leaf = &noLeaf
		}
		return append(stops, stop{leaf, min(len(rows), t.full)})
	}
	var high []uint32
	parent := t.root
	for range t.height - 1 {
		i := t.childOf(parent, rows[:t.width])
		if i < len(parent.children)-1 {
			high = parent.words[i*t.width:][:t.width]
		}
		parent = parent.children[i]
	}
	for i := t.childOf(parent, rows[:t.width]); len(stops) < cap(stops); i++ {
		for i < len(parent.children)-1 && !precedes(rows, parent.words[i*t.width:][:t.width]) {
			i++
		}
		limit := high
		last := i == len(parent.children)-1
		if !last {
			limit = parent.words[i*t.width:][:t.width]
		}
		words, most := stride, min(len(rows), t.full)
		for words < most && (limit == nil || precedes(rows[words:], limit)) {
			words += stride
		}
		stops, rows = append(stops, stop{parent.children[i], words}), rows[words:]
		// After a full stop the next row may belong in a page that is yet to be split off.
		if last || words == most || high != nil && !precedes(rows, high) {
			break
		}
	}
	return stops
}

func fetch(stops []stop) []stop {
	var leaves [lookahead]*page
	for i, s := range stops {
		leaves[i] = s.leaf
	}
	fetchPages(leaves[:len(stops)])
	return stops
}

// fetchPages reads a word of each of their cache lines.
func fetchPages(pages []*page) {
	const lineWords = 16
	var sum int
	for _, p := range pages {
		sum += len(p.words)
	}
	for _, p := range pages {
		for words, at := p.words, 0; at < len(words); at += lineWords {
			sum += int(words[at])
		}
	}
	runtime.KeepAlive(sum)
}

// admit puts new rows, at most a page of them, in the leaf that they belong in.
func (t *Tree) admit(owner Owner, leaf *page, rows []uint32, arrivals []arrival) {
	switch stride := t.width + 1; {
	case len(arrivals) == 0:
	case leaf.owner == owner && len(leaf.words)+len(arrivals)*stride <= min(cap(leaf.words), t.full):
		t.version++
		t.insert(leaf, rows, arrivals, 0)
	default:
		t.edit(owner, rows[arrivals[0].row:][:t.width], len(arrivals)*stride, func(leaf *page, rightmost bool) *page {
			return t.insertOrSplit(leaf, rows, arrivals, rightmost)
		})
	}
}
