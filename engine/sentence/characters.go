package sentence

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// plain marks the ASCII bytes that may stand in a symbol without bars.
var plain = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = true
	}
	for _, c := range `()[]";|` {
		table[c] = false
	}
	return table
}()

const byteOrderMark = '\uFEFF'

// isSpace includes the byte order mark, which joining two files leaves in the middle.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark }

// isHidden reports whether r moves the cursor, turns the text round, or cannot be seen.
func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z)
}

// isCurlyQuote leaves out the right single quote, which is also an apostrophe.
func isCurlyQuote(r rune) bool { return r == '“' || r == '”' || r == '„' || r == '‘' }

func isInvalid(r rune, size int) bool { return r == utf8.RuneError && size == 1 }

// bareLength is how many leading bytes of text may stand in a symbol without
// bars, and how many of those continue a character.
func bareLength(text string) (n, continuing int) {
	for n < len(text) {
		if plain[text[n]] {
			n++
			continue
		}
		if text[n] < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(text[n:])
		if isInvalid(r, size) || isHidden(r) || isCurlyQuote(r) {
			break
		}
		n += size
		continuing += size - 1
	}
	return n, continuing
}

// compose gives the one spelling of a name whose accents can be written in two ways.
func compose(name string) string {
	const firstCombining = 0xcc // the first byte of U+0300, below which nothing composes
	for i := range len(name) {
		if name[i] < firstCombining {
			continue
		}
		// A few characters grow, and a stored symbol must stay short enough to read.
		if composed := norm.NFC.String(name); len(composed) <= MaxTermBytes {
			return composed
		}
		break
	}
	return name
}
