package intern

import (
	"encoding/gob"
	"errors"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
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

// Use is the terms and rules that something still names.
type Use struct {
	dict  *Dictionary
	terms []bool
	// spellings has, for each spelling or identity in use, the spelling whose text stands for it.
	spellings map[uint32]uint32
}

// NoUse returns the Use of nothing. It can be told only of the terms that d has by now.
func (d *Dictionary) NoUse() *Use {
	return &Use{dict: d, terms: make([]bool, d.Len()+1), spellings: map[uint32]uint32{}}
}

// Terms notes some terms.
func (u *Use) Terms(terms ...Term) {
	for _, term := range terms {
		u.terms[term] = true
	}
}

// Rule notes a rule as it is spelled. Its identity may have been spelled otherwise, by a write that left nothing else.
func (u *Use) Rule(identity, spelling uint32) {
	if u.spellings[spelling] != spelling {
		u.spellings[spelling] = spelling
		u.sentence(u.dict.Spelled(spelling).Written)
	}
	if u.spellings[identity] == 0 {
		u.spellings[identity] = spelling
	}
}

func (u *Use) sentence(e sentence.Expr) {
	for _, item := range e.Items() {
		u.sentence(item)
	}
	if term := u.dict.Find(e); int(term) < len(u.terms) {
		u.terms[term] = true
	}
}

// Encode writes the dictionary with the text of only what is in use, and a gap for each other number.
// So nothing that was only previewed, refused or retracted is written down. Others may add to it meanwhile.
func (u *Use) Encode(out *gob.Encoder) error {
	d := u.dict
	// The lists only grow. Shapes name rules and terms, so they are taken first.
	d.Relations.mu.RLock()
	n := numbering{Shapes: d.shapes}
	d.Relations.mu.RUnlock()
	d.mu.RLock()
	n.Rules = make([]string, len(d.spellings))
	d.mu.RUnlock()
	n.Terms = d.Len()

	for number, spelling := range u.spellings {
		n.Rules[number-1] = d.Spelled(spelling).Written.String()
	}
	if err := out.Encode(n); err != nil {
		return err
	}
	var part termsPart
	for term := 1; term <= n.Terms; term++ {
		text, kind := d.entry(Term(term))
		if (term >= len(u.terms) || !u.terms[term]) && !vocab.Builtin(text) {
			text, kind = "", sentence.None
		}
		part.Texts, part.Kinds = append(part.Texts, text), append(part.Kinds, kind)
		if term%partTerms == 0 || term == n.Terms {
			if err := out.Encode(part); err != nil {
				return err
			}
			part = termsPart{part.Texts[:0], part.Kinds[:0]}
		}
	}
	return nil
}

// gap stands for a rule that nothing names.
var gap = &form.Rule{}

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
			if part.Kinds[i] == sentence.None {
				d.texts.add("", sentence.None)
				continue
			}
			faithful = faithful && d.number(part.Kinds[i], text) == Term(count)
		}
	}
	for i, shape := range n.Shapes {
		faithful = faithful && d.Relation(shape) == Relation(i+1)
	}
	for _, text := range n.Rules {
		if text == "" {
			d.spellings = append(d.spellings, gap)
			continue
		}
		e, err := sentence.Parse(text)
		if err != nil {
			return nil, err
		}
		st, err := form.Sentence(e)
		if err != nil {
			return nil, err
		}
		delete(d.byText, text) // an identity has the text of a later spelling
		_, spelling := d.Rule(st.Rule)
		faithful = faithful && int(spelling) == len(d.spellings)
	}
	if !faithful {
		return nil, errRenumbered
	}
	return d, nil
}
