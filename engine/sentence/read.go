package sentence

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const chunkBytes = 4 << 10

// Read yields the expressions of a file as they arrive, and stops after the
// first error. The file is UTF-8, or UTF-16 with a byte order mark.
//
// A term shares memory with a few kilobytes of the text round it, so clone the
// text of one that is kept for long.
func Read(r io.Reader) iter.Seq2[Expr, error] {
	return func(yield func(Expr, error) bool) {
		s := stream{
			parser: parser{line: 1, partial: true},
			source: transform.NewReader(r, unicode.BOMOverride(transform.Nop)),
		}
		for {
			e, err := s.next()
			if errors.Is(err, errShort) {
				if err = s.refill(); err == nil {
					continue
				}
			}
			if err == io.EOF || !yield(e, err) || err != nil { //nolint:errorlint // a wrapped EOF is a failed read
				return
			}
		}
	}
}

type stream struct {
	parser
	source io.Reader
	buffer []byte // text, then the start of a character that the last read cut
}

// refill drops what has been parsed and reads more.
func (s *stream) refill() error {
	s.buffer = s.buffer[:copy(s.buffer, s.buffer[s.at:])]
	s.at, s.margin = 0, s.margin-s.at
	kept := len(s.buffer)
	if kept > MaxSentenceBytes {
		s.start = s.here()
		return s.tooLong()
	}
	// An unfinished sentence is parsed again from its start, so a long one must double each time.
	least := 1
	if kept > chunkBytes {
		least = kept
	}
	s.buffer = append(s.buffer, make([]byte, max(least, chunkBytes))...)
	n := kept
	for n < kept+least && s.partial {
		read, err := s.source.Read(s.buffer[n:])
		n += read
		if err != nil && err != io.EOF {
			return fmt.Errorf("read sentences after line %d: %w", s.line, err)
		}
		s.partial = err == nil
	}
	s.buffer = s.buffer[:n]
	if s.partial {
		n = wholeCharacters(s.buffer)
	}
	s.text = string(s.buffer[:n])
	return nil
}

// wholeCharacters is the length of b without a character that its end cuts short.
func wholeCharacters(b []byte) int {
	for i := len(b) - 1; i >= max(0, len(b)-utf8.UTFMax); i-- {
		if utf8.RuneStart(b[i]) && !utf8.FullRune(b[i:]) {
			return i
		}
	}
	return len(b)
}
