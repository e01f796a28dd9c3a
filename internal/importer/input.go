package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = 1 << 30

// input is a file's bytes, which can be read any number of times.
type input struct {
	name     string
	open     func() (io.ReadCloser, error)
	encoding string
	// isData drops the byte-order marks that joining two files leaves in the middle.
	isData bool
}

// openInput keeps a copy of what can be read only once, such as a pipe.
func openInput(path string, stdin io.Reader) (input, error) {
	if path == Stdin {
		return spooledInput("<stdin>", stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return input{}, plainPathError(path, err)
	}
	if info.Mode().IsRegular() {
		return fileInput(path, info)
	}
	file, err := os.Open(path)
	if err != nil {
		return input{}, err
	}
	defer file.Close()
	return spooledInput(path, file)
}

// plainPathError leaves out the name of the system call.
func plainPathError(path string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, failed.Err)
	}
	return err
}

func fileInput(path string, first fs.FileInfo) (input, error) {
	if first.Size() > MaxFileBytes {
		return input{}, tooLarge(path)
	}
	return input{name: path, open: func() (io.ReadCloser, error) {
		file, err := os.Open(path)
		return steadyFile{file, first}, plainPathError(path, err)
	}}, nil
}

// steadyFile fails if the file has changed, since what is stated must be what was checked.
type steadyFile struct {
	file  *os.File
	first fs.FileInfo
}

func (f steadyFile) Close() error { return f.file.Close() }

func (f steadyFile) Read(b []byte) (int, error) {
	n, err := f.file.Read(b)
	if errors.Is(err, io.EOF) {
		if now, failed := f.file.Stat(); failed == nil && (now.Size() != f.first.Size() || !now.ModTime().Equal(f.first.ModTime())) {
			return n, &Error{Name: f.file.Name(), Code: sentence.Malformed, Message: "the file changed while it was read: load a copy of it"}
		}
	}
	return n, err
}

func spooledInput(name string, from io.Reader) (input, error) {
	kept := &spool{}
	size, err := io.Copy(kept, io.LimitReader(from, MaxFileBytes+1))
	if size > MaxFileBytes {
		return input{}, tooLarge(name)
	}
	return input{name: name, open: func() (io.ReadCloser, error) { return io.NopCloser(kept.reader()), nil }}, err
}

func memoryInput(name string, content []byte) input {
	return input{name: name, open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }}
}

func tooLarge(name string) error {
	return &Error{Name: name, Code: sentence.Limit, Message: "the file is larger than " + humanize.IBytes(MaxFileBytes) + ": split it"}
}

// textReader reads an input as UTF-8 whose lines end in \n.
type textReader struct {
	*bufio.Reader
	io.Closer
}

func (in input) text() (textReader, error) {
	from, err := in.open()
	if err != nil {
		return textReader{}, err
	}
	decoded, err := in.decode(from)
	if err != nil {
		return textReader{}, errors.Join(err, from.Close())
	}
	return textReader{bufio.NewReader(decoded), from}, nil
}

// skipLines stops early at the end of the text, or at an error that the next read meets again.
func (r textReader) skipLines(count int) {
	for count > 0 {
		switch _, err := r.ReadSlice('\n'); {
		case err == nil:
			count--
		case !errors.Is(err, bufio.ErrBufferFull):
			return
		}
	}
}

// wholeLines yields the text in pieces that end where lines do. It fails with errTooLong at a line of more than most bytes.
func (r textReader) wholeLines(most int) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var pending []byte
		for {
			window, err := r.Peek(r.Size())
			end := bytes.LastIndexByte(window, '\n') + 1
			if errors.Is(err, io.EOF) {
				yield(string(pending)+string(window), nil)
				return
			}
			if end > 0 {
				if !yield(string(pending)+string(window[:end]), nil) {
					return
				}
				pending = pending[:0]
			}
			if pending = append(pending, window[end:]...); err == nil {
				_, err = r.Discard(len(window))
			}
			if len(pending) > most {
				err = errTooLong
			}
			if err != nil {
				yield("", err)
				return
			}
		}
	}
}

// line returns the start of the line with this number, to show in a message.
func (in input) line(number int) string {
	from, err := in.text()
	if err != nil || number == 0 {
		return ""
	}
	defer from.Close()
	from.skipLines(number - 1)
	line, _ := bufio.NewReader(io.LimitReader(from, sentence.MaxSentenceBytes)).ReadString('\n')
	return strings.TrimSuffix(line, "\n")
}

// mentions is a quick way to learn that a file holds none of some short words.
func (in input) mentions(words ...string) (bool, error) {
	from, err := in.text()
	if err != nil {
		return false, err
	}
	defer from.Close()
	const overlap = 32
	for {
		window, err := from.Peek(from.Size())
		for _, word := range words {
			if bytes.Contains(window, []byte(word)) {
				return true, nil
			}
		}
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		if err == nil {
			_, err = from.Discard(len(window) - overlap)
		}
		if err != nil {
			return false, err
		}
	}
}

func (in input) refuse(line, column int, code sentence.Code, message string) *Error {
	return &Error{Name: in.name, Line: line, Column: column, Code: code, Message: message, Excerpt: in.line(line)}
}

func (in input) errorf(line int, format string, args ...any) *Error {
	return in.refuse(line, 0, sentence.Malformed, fmt.Sprintf(format, args...))
}

// errTooLong is what a meter fails with.
var errTooLong = errors.New("too long")

// meter stops a reader that takes too many bytes for one row or document.
type meter struct {
	from        io.Reader
	taken, most int
}

func (m *meter) Read(b []byte) (int, error) {
	if m.taken > m.most {
		return 0, errTooLong
	}
	n, err := m.from.Read(b)
	m.taken += n
	return n, err
}
