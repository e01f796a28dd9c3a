// Package sentence reads, builds and prints tenet's S-expressions.
//
// Printing an Expr and reading the text back gives an equal Expr, whatever its
// symbols and strings hold, so users' text can never become syntax.
package sentence

// Kind says what an Expr is.
type Kind uint8

// The kinds of Expr. The zero Expr has kind None.
const (
	None Kind = iota
	KindSymbol
	KindString
	KindNumber
	KindVariable
	KindList   // (a b)
	KindVector // [a b]
)

// Expr is a term, a variable, or a list of Exprs. It is immutable.
type Expr struct {
	text         string
	items        []Expr
	line, column int32
	kind         Kind
	blank        bool // a _ that was read without bars
	pointed      bool // a whole number that was read with a point, where text is wanted
}

// Symbol returns the symbol with this name, its accents composed (NFC). The name is never parsed.
func Symbol(name string) Expr { return Expr{kind: KindSymbol, text: compose(name)} }

// String returns a string term.
func String(text string) Expr { return Expr{kind: KindString, text: text} }

// Var returns the variable ?name.
func Var(name string) Expr { return Expr{kind: KindVariable, text: name} }

// List returns (items…). It keeps the slice, which must not change afterwards.
func List(items ...Expr) Expr { return Expr{kind: KindList, items: items} }

// Vector returns [items…]. It keeps the slice, which must not change afterwards.
func Vector(items ...Expr) Expr { return Expr{kind: KindVector, items: items} }

// Not returns the denial (not literal).
func Not(literal Expr) Expr { return List(Symbol("not"), literal) }

// Kind says what e is.
func (e Expr) Kind() Kind { return e.kind }

// Text is a symbol's name, a string's content, a variable's name without its
// question mark, or a number's one canonical spelling.
func (e Expr) Text() string { return e.text }

// Items are the members of a list or vector. The caller must not change them.
func (e Expr) Items() []Expr { return e.items }

// Position is where e began in the text it was read from, counting from 1.
// It is 0, 0 for an Expr that was built.
func (e Expr) Position() (line, column int) { return int(e.line), int(e.column) }

// IsZero reports whether e is the zero Expr.
func (e Expr) IsZero() bool { return e.kind == None }

// IsBlank reports whether e was read as a bare _, which in a rule is a slip for ?_.
// It equals the symbol |_|, and prints as it was read.
func (e Expr) IsBlank() bool { return e.blank }

// At returns e with the position of place, so that a refusal of what was built points at what was written.
func (e Expr) At(place Expr) Expr {
	e.line, e.column = place.line, place.column
	return e
}
