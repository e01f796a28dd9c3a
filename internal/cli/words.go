package cli

import (
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// splitWords splits a command of the shell into arguments. A parenthesized sentence is one argument,
// exactly as typed; outside one, quotes group words and a semicolon starts a comment.
// whole is false if a sentence or a quote is still open.
func splitWords(text string) (words []string, whole bool) {
	var word strings.Builder
	inWord := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case ' ', '\t', '\n', '\r', ';':
			if c == ';' {
				i += strings.IndexByte(text[i:]+"\n", '\n')
			}
			if inWord {
				words, inWord = append(words, word.String()), false
				word.Reset()
			}
			continue
		case '(':
			length := sentenceLength(text[i:])
			if length < 0 {
				return nil, false
			}
			word.WriteString(text[i : i+length])
			i += length - 1
		case '\'', '"':
			length := strings.IndexByte(text[i+1:], c)
			if length < 0 {
				return nil, false
			}
			word.WriteString(text[i+1 : i+1+length])
			i += length + 1
		default:
			word.WriteByte(c)
		}
		inWord = true
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, true
}

// sentenceLength finds the parenthesis that closes the one that text starts with, or returns -1.
func sentenceLength(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '|':
			quote = c
		case c == ';':
			i += strings.IndexByte(text[i:]+"\n", '\n')
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// oneLine spells a command of several lines as one, which is what history holds.
func oneLine(text string, words []string) string {
	if !strings.Contains(text, "\n") {
		return text
	}
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = word
		if s, err := sentence.Parse(word); err == nil && s.Kind() == sentence.KindList {
			spelled[i] = s.String()
		} else if strings.ContainsAny(word, " \n") {
			spelled[i] = "'" + strings.ReplaceAll(word, "\n", " ") + "'"
		}
	}
	return strings.Join(spelled, " ")
}
