package engine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/tenet-kb/tenet/engine/internal/model"
)

// checkpointVersion covers the header. What follows it may differ in every build.
const checkpointVersion = 1

type checkpointHeader struct {
	Version int
	Build   string
}

// ErrOtherBuild refuses a checkpoint that another build wrote. That one may have reasoned otherwise.
var ErrOtherBuild = errors.New("the checkpoint is from another build of tenet")

// Checkpoint writes the model of Universe, so that Resume need not derive it again.
// build must differ whenever the engine's code does: a hash of the executable will do.
func (v *Value) Checkpoint(w io.Writer, build string) error {
	r, err := v.Reader(Universe)
	if err != nil {
		return err
	}
	out := gob.NewEncoder(w)
	if err := out.Encode(checkpointHeader{checkpointVersion, build}); err != nil {
		return err
	}
	return r.model.Encode(out)
}

// Resume is New with a head start. The value has no premises, and whichever it is given, its beliefs are
// those that New would come to. But its first settle costs only their difference from those of the checkpoint.
// The bytes are trusted to be those that Checkpoint wrote, so keep them under a checksum.
func Resume(checkpoint io.Reader, build string, options Options) (*Value, error) {
	in := gob.NewDecoder(checkpoint)
	var header checkpointHeader
	if err := in.Decode(&header); err != nil {
		return nil, fmt.Errorf("the checkpoint cannot be read: %w", err)
	}
	if header != (checkpointHeader{checkpointVersion, build}) {
		return nil, ErrOtherBuild
	}
	m, err := model.Decode(in, options.maxFacts())
	if err != nil {
		return nil, fmt.Errorf("the checkpoint cannot be used: %w", err)
	}
	v := emptyValue(m.Dict, options)
	v.latest.Add(v.universe, m)
	v.noteSize(m.Rows)
	return v, nil
}
