package report

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/lifecycle/lifecycle/internal/index"
	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var aboutAnObject = regexp.MustCompile(`^([A-Z]\w*)/([^\s,]+),? `)

// complete adds what the first release's reports lack: identities, and the objects of gaps.
func (s *Scenario) complete() {
	lifecycle := index.New(cmp.Or(s.Recording, &record.Recording{}))
	ids := map[string]assert.ID{}
	for i := range s.Findings {
		if f := &s.Findings[i]; f.ID.Check == "" {
			f.ID, f.Cause = assert.ID{Check: f.Check, Release: lifecycle.Release.Name, Object: lifecycle.PortableRef(f.Object)}, ids[f.CausedBy]
			ids[f.Check+" "+f.Object.String()], s.Namespace = f.ID, lifecycle.Release.Namespace
		}
	}
	for _, line := range s.Unchecked[min(len(s.Gaps), len(s.Unchecked)):] {
		gap := record.Gap{Message: line, Blocking: slices.Contains(s.Reasons, line)}
		if m := aboutAnObject.FindStringSubmatch(line); m != nil {
			gap.Object = record.Ref{Kind: m[1], Name: m[2]}
		}
		s.Gaps = append(s.Gaps, gap)
	}
}
