package table

// Sink is a batch that firings are added to. Where they mostly repeat recent ones, it drops those before they are sorted.
type Sink struct {
	Rows
	// Least is the least depth of a row.
	Least Label

	recent []tile // nil until there have been many offers
	shift  uint
	// A trial of some offers decides whether the next are looked for.
	looking                      bool
	left, misses, evicted, pause int
	dropped                      int
}

// tile has a bit for each of 8×8 tuples that differ only in the low bits of their first and last terms.
// Terms that arrived together tend to meet, so a dense relation takes few tiles, and they stay in the cache.
type tile struct {
	ends, rest uint64 // rest is never 0
	offered    uint64
}

const (
	sinkTrial   = 1 << 13
	widestTiled = 3
	// The tiles take from 24 KiB to 1.5 MiB.
	leastTileBits, mostTileBits = 10, 16
)

// Offer adds the tuple made of those places in values, unless it is known to have been offered in that class.
func (s *Sink) Offer(values []uint32, places []int, label Label) {
	s.left--
	if s.left < 0 {
		s.review()
	}
	if s.looking {
		first, last := values[places[0]], values[places[len(places)-1]]
		ends, rest := uint64(first>>3)<<32|uint64(last>>3), uint64(Standing(label)+1)
		if len(places) == widestTiled {
			rest |= uint64(values[places[1]]) << 32
		}
		t, bit := &s.recent[(ends+rest*0xC2B2AE3D27D4EB4F>>8)*0x9E3779B97F4A7C15>>(s.shift&63)], uint64(1)<<(first&7<<3|last&7)
		if t.ends != ends || t.rest != rest {
			*t = tile{ends: ends, rest: rest}
			s.evicted++
		} else if t.offered&bit != 0 {
			return
		}
		t.offered |= bit
		s.misses++
	}
	s.Gather(values, places, max(label, Standing(label)+s.Least))
}

// OfferPairs is Offer for a pair with each row of a group, at no better a label than least, and one deeper than the row.
// One term of the pair is fixed, and a column of the row goes in the other place. If the sink is to look for repeats it does nothing, and returns false.
func (s *Sink) OfferPairs(fixed uint32, place int, group *Rows, column int, least Label) bool {
	count := group.Len()
	if s.looking || s.left < count {
		return false
	}
	s.left -= count
	s.reserve(3 * count)
	end := len(s.words)
	s.words = s.words[:end+3*count]
	pairs, width, depth := s.words[end:], group.Width, s.Least
	for rows := group.words; len(pairs) >= 3; rows, pairs = rows[width+1:], pairs[3:] {
		label := max(least, rows[width]+1)
		pairs[place&1], pairs[place&1^1], pairs[2] = rows[column], fixed, max(label, Standing(label)+depth)
	}
	return true
}

func (s *Sink) review() {
	first := s.pause == 0
	s.left, s.pause = sinkTrial, max(s.pause, sinkTrial)
	switch {
	case first || s.Width == 0 || s.Width > widestTiled:
	case !s.looking:
		s.looking = true
	case s.misses > sinkTrial*5/8:
		s.looking, s.left, s.pause = false, s.pause, min(2*s.pause, 32*sinkTrial)
	default:
		s.pause, s.dropped = sinkTrial, s.dropped+sinkTrial-s.misses
	}
	s.misses = 0
	if s.looking && s.recent == nil {
		s.recent, s.shift = make([]tile, 1<<leastTileBits), 64-leastTileBits
	} else if s.looking && s.evicted > len(s.recent) && len(s.recent) < 1<<mostTileBits {
		s.recent, s.shift, s.evicted = make([]tile, 4*len(s.recent)), s.shift-2, 0
	}
}

// Load is Words, and one more for each offer that was dropped. So even firings that mostly repeat come to be flushed.
func (s *Sink) Load() int { return len(s.words) + s.dropped }

// Take moves another sink's rows into this one.
func (s *Sink) Take(other *Sink) {
	s.Append(&other.Rows)
	s.dropped += other.dropped
	other.Clear()
}

// Clear empties the batch. What it held is still known to have been offered.
func (s *Sink) Clear() {
	s.Rows.Clear()
	s.dropped = 0
}

// Forget is for when rows that were offered may have to be offered again.
func (s *Sink) Forget() { *s = Sink{Rows: s.Rows, Least: s.Least} }
