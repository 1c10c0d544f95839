package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxSize is the size in bytes of the largest recording that Read accepts.
const maxSize = 256 << 20

// Write writes a recording as JSON.
func Write(w io.Writer, r *Recording) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// Read reads a recording that this or any earlier version of lifecycle wrote. It refuses a newer format, and a recording of
// more than 256 MiB.
func Read(from io.Reader) (*Recording, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("the recording is larger than the limit of %d MiB", maxSize>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff")) // a byte order mark, which some editors add

	// A newer format may not fit today's types. Unmarshal still fills in the
	// version then, and that explains the failure better than its error does.
	var r Recording
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("the recording has format version %d, and this lifecycle reads up to %d: upgrade lifecycle",
			r.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("not a recording: %w", withLineNumber(data, err))
	case r.Version < 1 || r.Scenario == "":
		return nil, errors.New(`not a recording: it lacks "version" or "scenario"`)
	case slices.Contains(r.Probes, nil):
		return nil, errors.New(`not a recording: "probes" holds a null`)
	case r.Search != nil && (slices.Contains(r.Search.Lifecycles, nil) || slices.Contains(r.Lifecycles(), nil)):
		return nil, errors.New(`not a recording: "search" holds a null`)
	}
	return &r, nil
}

// withLineNumber adds the line to a syntax error in JSON.
func withLineNumber(data []byte, err error) error {
	var syntax *json.SyntaxError
	if !errors.As(err, &syntax) {
		return err
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
}
