package intern

import (
	"encoding/gob"
	"errors"
	"slices"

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
	d.Terms.mu.RLock()
	texts, kinds := d.texts, d.kinds
	d.Terms.mu.RUnlock()

	for _, rule := range rules {
		n.Rules = append(n.Rules, rule.Written.String())
	}
	n.Terms = len(texts)
	err := out.Encode(n)
	for part := range slices.Chunk(texts, partTerms) {
		if err == nil {
			err, kinds = out.Encode(termsPart{part, kinds[:len(part)]}), kinds[len(part):]
		}
	}
	return err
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
