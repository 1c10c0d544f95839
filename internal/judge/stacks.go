package judge

import (
	"cmp"
	"path"
	"path/filepath"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// finishInScenario finishes a draft for a scenario whose file names are relative to dir.
// If the scenario has several releases, the finding names its release, and its files begin with that chart's folder.
func finishInScenario(draft *finding.Draft, rec *record.Recording, dir string) Finding {
	found := draft.Finish()
	release := draft.Release.Release
	if len(rec.Stack) == 0 && release.Dir == rec.Release.Dir && release.Chart == rec.Release.Chart {
		return found
	}
	found.Release = found.ID.Release

	chartDir, err := filepath.Rel(cmp.Or(dir, "."), index.FilePrefix(release))
	if err != nil {
		chartDir = index.FilePrefix(release)
	}
	chartDir = filepath.ToSlash(chartDir)
	if found.Source.File != "" {
		found.Source.File = path.Join(chartDir, found.Source.File)
	}
	for i := range found.Edits {
		found.Edits[i].File = path.Join(chartDir, found.Edits[i].File)
	}
	for i := range found.KeepingEdits {
		found.KeepingEdits[i].File = path.Join(chartDir, found.KeepingEdits[i].File)
	}
	for i := range found.Diffs {
		found.Diffs[i].File = path.Join(chartDir, found.Diffs[i].File)
	}
	if release.Dir == "" && len(found.Edits) > 0 {
		found.Withheld = cmp.Or(found.Withheld, "its chart is packaged or remote")
		found.KeepingEdits = nil
	}
	return found
}
