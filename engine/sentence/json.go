package sentence

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
)

// MarshalText is the printed text, which makes an Expr a string in JSON.
func (e Expr) MarshalText() ([]byte, error) { return e.Append(nil), nil }

// UnmarshalJSON reads a string of sentence text, or an array. Inside an array a
// string is always one symbol and is never parsed, {"text":…} is a string,
// {"var":…} a variable and {"vector":[…]} a vector. Null and the empty string
// give the zero Expr. It fails with an *Error.
func (e *Expr) UnmarshalJSON(data []byte) error {
	if !utf8.Valid(data) {
		return Expr{}.Errorf(Syntax, "the sentence is not valid UTF-8: send JSON in the UTF-8 encoding")
	}
	if n := len(data); n > 2 && data[0] == '"' && data[n-1] == '"' && !bytes.ContainsAny(data[1:n-1], `\"`) {
		return e.set(Parse(string(data[1 : n-1])))
	}
	if len(data) > MaxSentenceBytes {
		return new(parser).tooLong()
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return Expr{}.Errorf(Syntax, "the sentence is not valid JSON: %v", err)
	}
	if value == nil || value == "" {
		return e.set(Expr{}, nil)
	}
	if text, ok := value.(string); ok {
		return e.set(Parse(text))
	}
	return e.set(fromJSON(value, 0))
}

func (e *Expr) set(value Expr, err error) error {
	if err == nil {
		*e = value
	}
	return err
}

func fromJSON(value any, depth int) (Expr, error) {
	switch value := value.(type) {
	case string:
		return termFromJSON(KindSymbol, compose(value))
	case json.Number:
		return numberFromJSON(value.String())
	case []any:
		return listFromJSON(KindList, value, depth)
	case map[string]any:
		if text, ok := value["text"].(string); ok && len(value) == 1 {
			return termFromJSON(KindString, text)
		}
		if name, ok := value["var"].(string); ok && len(value) == 1 && name != "" {
			return termFromJSON(KindVariable, name)
		}
		if items, ok := value["vector"].([]any); ok && len(value) == 1 {
			return listFromJSON(KindVector, items, depth)
		}
		return Expr{}, Expr{}.Errorf(Syntax, `an object in a sentence must be {"text":"…"}, {"var":"name"} or {"vector":[…]}`)
	}
	return Expr{}, Expr{}.Errorf(Syntax, `true, false and null are not terms: write a symbol as a JSON string, such as "true"`)
}

func termFromJSON(kind Kind, text string) (Expr, error) {
	e := Expr{kind: kind, text: text}
	if len(text) > MaxTermBytes {
		return Expr{}, e.termTooLong()
	}
	return e, nil
}

func listFromJSON(kind Kind, values []any, depth int) (Expr, error) {
	if depth >= MaxDepth {
		return Expr{}, Expr{}.tooDeep()
	}
	items := make([]Expr, len(values))
	for i, value := range values {
		var err error
		if items[i], err = fromJSON(value, depth+1); err != nil {
			return Expr{}, err
		}
	}
	return Expr{kind: kind, items: items}, nil
}

// numberFromJSON also takes an exponent, which JSON encoders choose for large and small values.
func numberFromJSON(text string) (Expr, error) {
	if e, ok := Number(text); ok {
		return e, nil
	}
	if len(text) <= 2*MaxDigits {
		if d, _, err := apd.NewFromString(text); err == nil && max(d.Exponent, -d.Exponent) <= 2*MaxDigits {
			if e, ok := Number(d.Text('f')); ok {
				return e, nil
			}
			if d.IsZero() {
				return Int(0), nil
			}
		}
	}
	return Expr{}, Expr{}.Errorf(Limit, "a number has more than %d digits when written out: round it, or send it as a string to make it a symbol", MaxDigits)
}
