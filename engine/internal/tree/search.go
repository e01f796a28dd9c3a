package tree

import "math/bits"

// The searches below are the engine's inner loop. They compare only the first
// len(key) words of a row, and avoid branches that a processor cannot predict.

func countRows(words []uint32, stride int) int {
	switch stride {
	case 2:
		return len(words) / 2
	case 3:
		return len(words) / 3
	}
	return int(uint32(len(words)) / uint32(stride))
}

// rowsBelow counts the rows, among the first n, that come before key.
func rowsBelow(words []uint32, n, stride int, key []uint32) int {
	switch len(key) {
	case 0:
		return 0
	case 1:
		return searchOne(words, n, stride, uint64(key[0]))
	case 2:
		return searchTwo(words, n, stride, twoWords(key), 0)
	}
	return searchMany(words, n, stride, key, 0)
}

// rowsAtMost counts the rows, among the first n, that come before key or start with it.
func rowsAtMost(words []uint32, n, stride int, key []uint32) int {
	switch len(key) {
	case 0:
		return n
	case 1:
		return searchOne(words, n, stride, uint64(key[0])+1)
	case 2:
		return searchTwo(words, n, stride, twoWords(key), 1)
	}
	return searchMany(words, n, stride, key, 1)
}

func twoWords(words []uint32) uint64 { return uint64(words[0])<<32 | uint64(words[1]) }

// group is how many rows a search strides over at first. It counts whole groups, then rows within
// one. Unlike those of a bisection, the loads do not wait for each other, so cache misses overlap.
const group = 8

func searchOne(words []uint32, n, stride int, key uint64) int {
	var count uint64
	end := n * stride
	for at := (group - 1) * stride; at < end; at += group * stride {
		count += (uint64(words[at]) - key) >> 63
	}
	count *= group
	at := int(count) * stride
	for end = min(end, at+(group-1)*stride); at < end; at += stride {
		count += (uint64(words[at]) - key) >> 63
	}
	return int(count)
}

func searchTwo(words []uint32, n, stride int, key, orEqual uint64) int {
	var count uint64
	end := n * stride
	for at := (group - 1) * stride; at < end; at += group * stride {
		_, below := bits.Sub64(uint64(words[at+1])|uint64(words[at])<<32, key, orEqual)
		count += below
	}
	count *= group
	at := int(count) * stride
	for end = min(end, at+(group-1)*stride); at < end; at += stride {
		_, below := bits.Sub64(uint64(words[at+1])|uint64(words[at])<<32, key, orEqual)
		count += below
	}
	return int(count)
}

func searchMany(words []uint32, n, stride int, key []uint32, orEqual int) int {
	low := 0
	for n > 0 {
		half := n >> 1
		if comparePrefix(words[(low+half)*stride:], key) < orEqual {
			low += n - half
		}
		n = half
	}
	return low
}

func comparePrefix(row, key []uint32) int {
	for i, word := range key {
		if row[i] != word {
			if row[i] < word {
				return -1
			}
			return 1
		}
	}
	return 0
}

// precedes is comparePrefix(row, key) < 0, with no branch on the words of a pair.
func precedes(row, key []uint32) bool {
	if len(key) == 2 {
		return twoWords(row) < twoWords(key)
	}
	return comparePrefix(row, key) < 0
}

func hasPrefix(row, key []uint32) bool {
	for i, word := range key {
		if row[i] != word {
			return false
		}
	}
	return true
}
