package edit

import (
	"maps"
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// FromDisk returns a copy of a recording with the files of each release as they are on disk. The files in a recording are
// masked, so only edits that come from judging this copy are sure to fit. The copy may hold the values of Secrets.
//
// The function open returns a release's folder, and the names of further files to read, such as values.yaml.
func FromDisk(rec *record.Recording, open func(*record.Release) (folder Folder, more []string)) *record.Recording {
	reread := func(release record.Release) record.Release {
		folder, more := open(&release)
		files := map[string]string{}
		maps.Copy(files, release.Files)
		for _, name := range slices.AppendSeq(slices.Clone(more), maps.Keys(release.Files)) {
			// A file that cannot be read keeps its recorded text, and Apply refuses to edit it.
			if text, err := folder.ReadFile(name); err == nil {
				files[name] = string(text)
			}
		}
		release.Files = files
		return release
	}
	copied := *rec
	copied.Release = reread(rec.Release)
	copied.Stack = nil
	for _, release := range rec.Stack {
		copied.Stack = append(copied.Stack, reread(release))
	}
	copied.Probes = nil
	for _, probe := range rec.Probes {
		copied.Probes = append(copied.Probes, FromDisk(probe, open))
	}
	if rec.Search != nil {
		copied.Search = new(*rec.Search)
		copied.Search.Base = reread(rec.Search.Base)
		copied.Search.Lifecycles = nil
		for _, variant := range rec.Search.Lifecycles {
			copied.Search.Lifecycles = append(copied.Search.Lifecycles, FromDisk(variant, open))
		}
	}
	return &copied
}
