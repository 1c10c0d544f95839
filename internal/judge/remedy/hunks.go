package remedy

import (
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
)

// Hunks yields each file of the chart that the edits change, with the hunks of its unified diff. It leaves out added files.
func Hunks(rel *index.Release, edits []edit.Edit) iter.Seq2[string, []string] {
	const headerLines = 2
	return func(yield func(string, []string) bool) {
		ofExistingFiles := slices.DeleteFunc(slices.Clone(edits), func(e edit.Edit) bool { return e.Line == 0 })
		if len(ofExistingFiles) == 0 {
			return
		}
		// Edits that cannot be applied have no diff. "lifecycle fix" reports why.
		patches, _ := edit.Apply(recordedFiles(rel.Files), ofExistingFiles)
		for _, patch := range patches {
			diff := strings.TrimSuffix(strings.ReplaceAll(patch.Diff(), "\r\n", "\n"), "\n")
			lines := strings.Split(diff, "\n")
			if len(lines) > headerLines && !yield(patch.File, lines[headerLines:]) {
				return
			}
		}
	}
}

// recordedFiles holds the text of a chart's files by their paths, as a recording has it.
type recordedFiles map[string]string

func (files recordedFiles) ReadFile(name string) ([]byte, error) {
	text, found := files[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}
