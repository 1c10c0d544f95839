package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Edit is assert.Edit: Old begins at Line, and with no Old, New goes below it. Line 0 adds a file.
type Edit struct {
	File     string
	Line     int
	Old, New []string
}

// span returns the lines that the edit replaces, counting from 0.
func (e Edit) span() (from, to int) {
	if len(e.Old) == 0 {
		return e.Line, e.Line
	}
	return e.Line - 1, e.Line - 1 + len(e.Old)
}

// Patch is a file's text before and after its edits.
type Patch struct{ File, Old, New string }

// Diff is the patch as git apply takes it, in a repository that has the chart in dir.
func (p Patch) Diff(dir string) string {
	name := path.Join(dir, p.File)
	if p.Old == "" {
		return udiff.Unified("/dev/null", "b/"+name, "", p.New)
	}
	return udiff.Unified("a/"+name, "b/"+name, p.Old, p.New)
}

// Folder reads the files of a chart, and none outside it.
type Folder interface {
	ReadFile(name string) ([]byte, error)
}

// FromDisk returns a copy of a recording that holds its files as they are in each
// release's folder, which open returns with the files that no object came from, such as
// values.yaml. A recording's own are masked, so only the edits that come of
// judging this copy are sure to fit. They may hold a Secret's value.
func FromDisk(rec *record.Recording, open func(*record.Release) (folder Folder, more []string)) *record.Recording {
	reread := func(release record.Release) record.Release {
		folder, more := open(&release)
		files := map[string]string{}
		maps.Copy(files, release.Files)
		for _, name := range slices.AppendSeq(slices.Clone(more), maps.Keys(release.Files)) {
			if text, err := folder.ReadFile(name); err == nil { // Apply refuses the others
				files[name] = string(text)
			}
		}
		release.Files = files
		return release
	}
	fresh := *rec
	fresh.Release, fresh.Stack, fresh.Probes = reread(rec.Release), nil, nil
	for _, release := range rec.Stack {
		fresh.Stack = append(fresh.Stack, reread(release))
	}
	for _, probe := range rec.Probes {
		fresh.Probes = append(fresh.Probes, FromDisk(probe, open))
	}
	return &fresh
}

// Apply works out what edits make of the files in a chart's folder, and writes
// nothing. Equal edits count once. It refuses those that overlap or don't fit.
func Apply(folder Folder, edits []Edit) ([]Patch, error) {
	byFile := map[string][]Edit{}
	for _, e := range edits {
		if !slices.ContainsFunc(byFile[e.File], func(other Edit) bool {
			return e.Line == other.Line && slices.Equal(e.Old, other.Old) && slices.Equal(e.New, other.New)
		}) {
			byFile[e.File] = append(byFile[e.File], e)
		}
	}
	var patches []Patch
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		text, err := folder.ReadFile(file)
		if first := byFile[file][0]; first.Line == 0 && len(byFile[file]) == 1 && errors.Is(err, fs.ErrNotExist) {
			patches = append(patches, Patch{file, "", strings.Join(first.New, "\n") + "\n"})
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s is not a file in the chart's folder, as those of a packaged or remote chart never are: %w", file, userfile.Cause(err))
		}
		edited, err := apply(string(text), byFile[file])
		if err != nil {
			return nil, fmt.Errorf("%s:%w", file, err)
		}
		patches = append(patches, Patch{file, string(text), edited})
	}
	return patches, nil
}

func apply(text string, edits []Edit) (string, error) {
	slices.SortStableFunc(edits, func(a, b Edit) int {
		fromA, toA := a.span()
		fromB, toB := b.span()
		return cmp.Or(fromA-fromB, toA-toB)
	})
	// A last line without an end has one meanwhile, so that it is like any other.
	unended := !strings.HasSuffix(text, "\n")
	if unended {
		text += lineEnd(text)
	}
	lines := slices.Collect(strings.Lines(text))
	var edited []string
	done := 0
	for _, e := range edits {
		from, to := e.span()
		if e.Line < 1 || to > len(lines) || !slices.EqualFunc(lines[from:to], e.Old, func(line, old string) bool { return bare(line) == old }) {
			return "", fmt.Errorf("%d: the file no longer says what the edit replaces", e.Line)
		} else if from < done {
			return "", fmt.Errorf("%d: two edits overlap", e.Line)
		}
		edited, done = append(edited, lines[done:from]...), to
		for _, line := range e.New {
			edited = append(edited, line+lineEnd(lines[e.Line-1]))
		}
	}
	text = strings.Join(append(edited, lines[done:]...), "")
	if unended {
		text = bare(text)
	}
	return text, nil
}

func bare(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

func lineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
