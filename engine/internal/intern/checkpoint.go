package intern

import (
	"encoding/gob"
	"errors"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// partTerms is how many terms are encoded at a time.
const partTerms = 4096

// numbering is a dictionary but for its terms, which follow in parts.
type numbering struct {
	Shapes []Shape
	Rules  []string
	Terms  int
}

type termsPart struct {
	Texts []string
	Kinds []sentence.Kind
}

// Encode writes all that the dictionary holds. Others may add to it meanwhile.
func (d *Dictionary) Encode(out *gob.Encoder) error {
	// The lists only grow. Shapes name rules and terms, so they are taken first.
	d.Relations.mu.RLock()
	n := numbering{Shapes: d.shapes}
	d.Relations.mu.RUnlock()
	d.mu.RLock()
	rules := d.spellings
	d.mu.RUnlock()
	n.Terms = d.Len()

	for _, rule := range rules {
		n.Rules = append(n.Rules, rule.Written.String())
	}
	if err := out.Encode(n); err != nil {
		return err
	}
	var part termsPart
	for term := 1; term <= n.Terms; term++ {
		text, kind := d.entry(Term(term))
		if part.Texts, part.Kinds = append(part.Texts, text), append(part.Kinds, kind); term%partTerms == 0 || term == n.Terms {
			if err := out.Encode(part); err != nil {
				return err
			}
			part = termsPart{part.Texts[:0], part.Kinds[:0]}
		}
	}
	return nil
}

var errRenumbered = errors.New("its terms, relations or rules do not get the numbers that they had")

// Decode is the inverse of Encode.
func Decode(in *gob.Decoder) (*Dictionary, error) {
	var n numbering
	if err := in.Decode(&n); err != nil {
		return nil, err
	}
	d, faithful := NewDictionary(), true
	for count := 0; count < n.Terms; {
		var part termsPart
		if err := in.Decode(&part); err != nil {
			return nil, err
		}
		for i, text := range part.Texts {
			count++
			faithful = faithful && d.number(part.Kinds[i], text) == Term(count)
		}
	}
	for i, shape := range n.Shapes {
		faithful = faithful && d.Relation(shape) == Relation(i+1)
	}
	for i, text := range n.Rules {
		e, err := sentence.Parse(text)
		if err != nil {
			return nil, err
		}
		st, err := form.Sentence(e)
		if err != nil {
			return nil, err
		}
		_, spelling := d.Rule(st.Rule)
		faithful = faithful && spelling == uint32(i+1)
	}
	if !faithful {
		return nil, errRenumbered
	}
	return d, nil
}
