package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// spoolBytes is how much a spool holds in memory.
const spoolBytes = 4 << 20

// spool keeps bytes to be read again: the first in a temporary file, and the last in memory.
// The file has no name, so it goes with the spool or the process.
type spool struct {
	inMemory bool // never make the file
	file     *os.File
	filed    int64
	rest     []byte
}

func (s *spool) Write(b []byte) (int, error) {
	s.rest = append(s.rest, b...)
	if len(s.rest) < spoolBytes || s.inMemory {
		return len(b), nil
	}
	var err error
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tenet-load-"); err == nil {
			err = os.Remove(s.file.Name())
		}
	}
	if err == nil {
		_, err = s.file.Write(s.rest)
	}
	if err != nil {
		return 0, fmt.Errorf("a large load needs a temporary file, so set TMPDIR to a folder with room: %w", errors.Unwrap(err))
	}
	s.filed, s.rest = s.size(), s.rest[:0]
	return len(b), nil
}

func (s *spool) size() int64 { return s.filed + int64(len(s.rest)) }

func (s *spool) reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.rest)
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.filed), bytes.NewReader(s.rest))
}
