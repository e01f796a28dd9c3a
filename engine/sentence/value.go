package sentence

import (
	"encoding/json"
	"slices"
)

// Value is a term that travels as an item of the array form, so that nobody need parse it:
// a symbol is a JSON string, a number a JSON number, and a string {"text":…}.
type Value struct{ Expr }

// Values gives each term as a Value. It never returns nil.
func Values(terms map[string]Expr) map[string]Value {
	values := make(map[string]Value, len(terms))
	for name, term := range terms {
		values[name] = Value{term}
	}
	return values
}

// MarshalJSON writes the term.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind {
	case KindNumber:
		return []byte(v.Text()), nil
	case KindSymbol:
		return json.Marshal(v.Text())
	case KindString:
		return json.Marshal(map[string]string{"text": v.Text()})
	}
	return nil, v.noTerm()
}

// UnmarshalJSON reads what MarshalJSON writes. It fails with an *Error.
func (v *Value) UnmarshalJSON(data []byte) error {
	var list Expr
	if err := list.UnmarshalJSON(slices.Concat([]byte("["), data, []byte("]"))); err != nil {
		return err
	}
	if len(list.items) != 1 || !slices.Contains([]Kind{KindSymbol, KindString, KindNumber}, list.items[0].kind) {
		return v.noTerm()
	}
	v.Expr = list.items[0]
	return nil
}

func (Value) noTerm() error {
	return Expr{}.Errorf(Malformed, `a value must be one term: a JSON string for a symbol, a number, or {"text":"…"} for a string`)
}
