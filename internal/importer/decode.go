package importer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func (in input) decode(from io.Reader) (io.Reader, error) {
	decoder, check := transform.Transformer(transform.Nop), &cleaner{input: in, line: 1}
	if in.encoding != "" {
		named, err := htmlindex.Get(in.encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is unknown: try windows-1252, utf-16le or shift_jis", in.encoding)
		}
		if named != unicode.UTF8 {
			decoder, check.decoded = named.NewDecoder(), true
		}
	}
	buffered := bufio.NewReaderSize(from, 32<<10)
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0xfe { // UTF-16's mark
		check.decoded = true
	}
	return transform.NewReader(buffered, transform.Chain(unicode.BOMOverride(decoder), check)), nil
}

// cleaner ends every line in \n, and refuses what is not text.
type cleaner struct {
	transform.NopResetter
	input input
	// decoded says that a decoder came first, which leaves U+FFFD for a bad byte.
	decoded bool
	line    int
	afterCR bool
}

func (c *cleaner) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	defer func() { c.line += bytes.Count(dst[:written], []byte{'\n'}) }()
	for read < len(src) {
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		if c.afterCR && src[read] == '\n' {
			read, c.afterCR = read+1, false
			continue
		}
		c.afterCR = src[read] == '\r'
		if plain := plainPrefix(src[read:min(len(src), read+len(dst)-written)]); plain > 0 {
			written += copy(dst[written:], src[read:read+plain])
			read += plain
			continue
		}
		b := src[read]
		switch {
		case b == '\r':
			b = '\n'
		case b == 0 || b >= utf8.RuneSelf:
			if !atEOF && !utf8.FullRune(src[read:]) {
				return written, read, transform.ErrShortSrc
			}
			r, size := utf8.DecodeRune(src[read:])
			if r == 0 || r == utf8.RuneError && (size == 1 || c.decoded) {
				return written, read, c.refusal(r, c.line+bytes.Count(dst[:written], []byte{'\n'}))
			}
			if r != '\ufeff' || !c.input.isData {
				written += copy(dst[written:], src[read:read+size])
			}
			read += size
			continue
		}
		dst[written] = b
		written, read = written+1, read+1
	}
	return written, read, nil
}

// plainPrefix counts the first bytes that need no care.
func plainPrefix(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 { // Taking 1 from a byte of 0 sets its high bit.
		if word := binary.LittleEndian.Uint64(text[n:]); (word|(word-ones)|((word^'\r'*ones)-ones))&highs != 0 {
			break
		}
	}
	for n < len(text) && text[n]-1 < utf8.RuneSelf-1 && text[n] != '\r' {
		n++
	}
	return n
}

func (c *cleaner) refusal(r rune, line int) error {
	message := "this line is not UTF-8 text: save the file as UTF-8, or name its encoding, as in --encoding windows-1252"
	switch {
	case r == 0:
		message = "this line has a NUL, so it is not UTF-8 text: remove it, or name the file's encoding, as in --encoding utf-16le"
	case c.decoded:
		message = "this line has a byte that is no character in its encoding: mend it, or name the right one with --encoding"
	}
	return &Error{Name: c.input.name, Line: line, Code: sentence.Malformed, Message: message}
}
