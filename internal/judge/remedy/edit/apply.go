package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Edit replaces whole lines of a file. It has the fields of a finding's edit, so one converts to the other.
type Edit struct {
	File string
	// Line counts from 1. It is 0 if the edit adds the file.
	Line int
	// Old holds the lines from Line on that New replaces. If Old is empty, New goes below Line.
	Old, New []string
}

// span returns the range of lines that the edit replaces, counting from 0.
func (e Edit) span() (from, to int) {
	if len(e.Old) == 0 {
		return e.Line, e.Line
	}
	return e.Line - 1, e.Line - 1 + len(e.Old)
}

func (e Edit) equal(other Edit) bool {
	return e.File == other.File && e.Line == other.Line && slices.Equal(e.Old, other.Old) && slices.Equal(e.New, other.New)
}

// fits reports whether a file has the edit's old lines. The file's lines are given with their line endings.
func (e Edit) fits(lines []string) bool {
	from, to := e.span()
	sameText := func(line, old string) bool { return withoutLineEnding(line) == old }
	return e.Line >= 1 && to <= len(lines) && slices.EqualFunc(lines[from:to], e.Old, sameText)
}

// Patch is a file's text before and after its edits.
type Patch struct{ File, Old, New string }

// Diff returns the patch in the form of a unified diff, for git apply in the folder that File is relative to.
func (p Patch) Diff() string {
	name := p.File
	if p.Old == "" {
		return udiff.Unified("/dev/null", "b/"+name, "", p.New)
	}
	return udiff.Unified("a/"+name, "b/"+name, p.Old, p.New)
}

// Folder reads the files of a chart, and none outside it.
type Folder interface {
	ReadFile(name string) ([]byte, error)
}

// Apply returns a patch for each file of a chart that the edits change. It writes no file. Identical edits are applied once. It
// returns an error if edits overlap, or if a file does not have the lines that an edit replaces.
func Apply(folder Folder, edits []Edit) ([]Patch, error) {
	byFile := map[string][]Edit{}
	for _, e := range edits {
		if !slices.ContainsFunc(byFile[e.File], e.equal) {
			byFile[e.File] = append(byFile[e.File], e)
		}
	}
	var patches []Patch
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		patch, err := patchFile(folder, file, byFile[file])
		if err != nil {
			return nil, err
		}
		patches = append(patches, patch)
	}
	return patches, nil
}

func patchFile(folder Folder, file string, edits []Edit) (Patch, error) {
	text, err := folder.ReadFile(file)
	addsFile := len(edits) == 1 && edits[0].Line == 0
	if addsFile && errors.Is(err, fs.ErrNotExist) {
		return Patch{File: file, New: strings.Join(edits[0].New, "\n") + "\n"}, nil
	}
	if err != nil {
		return Patch{}, fmt.Errorf("%s is not a file in the chart's folder, as those of a packaged or remote chart never are: %w",
			file, userfile.Cause(err))
	}
	edited, err := applyToText(string(text), edits)
	if err != nil {
		return Patch{}, fmt.Errorf("%s:%w", file, err)
	}
	return Patch{File: file, Old: string(text), New: edited}, nil
}

// applyToText makes the edits of one file, and keeps its line endings. An error begins with the number of a line.
func applyToText(text string, edits []Edit) (string, error) {
	slices.SortStableFunc(edits, func(a, b Edit) int {
		fromA, toA := a.span()
		fromB, toB := b.span()
		return cmp.Or(fromA-fromB, toA-toB)
	})
	// A last line without a line ending gets one while the edits are made, so that it is like any other.
	lacksLastEnding := !strings.HasSuffix(text, "\n")
	if lacksLastEnding {
		text += lineEnding(text)
	}
	lines := slices.Collect(strings.Lines(text))
	var edited []string
	copied := 0
	for _, e := range edits {
		from, to := e.span()
		if !e.fits(lines) {
			return "", fmt.Errorf("%d: the file no longer says what the edit replaces", e.Line)
		}
		if from < copied {
			return "", fmt.Errorf("%d: two edits overlap", e.Line)
		}
		edited = append(edited, lines[copied:from]...)
		copied = to
		for _, line := range e.New {
			edited = append(edited, line+lineEnding(lines[e.Line-1]))
		}
	}
	text = strings.Join(append(edited, lines[copied:]...), "")
	if lacksLastEnding {
		text = withoutLineEnding(text)
	}
	return text, nil
}

func withoutLineEnding(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

// lineEnding returns the line ending that a text uses.
func lineEnding(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
