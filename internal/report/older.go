package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var aboutAnObject = regexp.MustCompile(`^([A-Z]\w*)/([^\s,]+),? `)

// randomNamespace matches one that the first release made up: alone, or by its default pattern within a name.
var randomNamespace = regexp.MustCompile(`^/.*-[bcdfghjklmnpqrstvwxz2456789]{6}/|lifecycle-[bcdfghjklmnpqrstvwxz2456789]{6}`)

// lacksIdentities reports whether the first release wrote a scenario's findings.
func (s *Scenario) lacksIdentities() bool {
	return slices.ContainsFunc(s.Findings, func(f judge.Finding) bool { return f.ID.Check == "" })
}

// guessRecording stands in for a recording that was not kept, with the random namespaces that the findings show.
func (s *Scenario) guessRecording() *record.Recording {
	guess := &record.Recording{}
	guess.Environment.Capabilities.Known = true // or else the index would guess anew
	for _, f := range s.Findings {
		for _, match := range randomNamespace.FindAllString("/"+f.Object.Namespace+"/"+f.Object.Name, -1) {
			guess.RandomNamespaces = ordered.Add(guess.RandomNamespaces, strings.Trim(match, "/"))
		}
	}
	return guess
}

// complete adds what the first release's reports lack: identities, probes, and the objects of gaps.
func (s *Scenario) complete() {
	recording := cmp.Or(s.Recording, s.guessRecording())
	s.Probes = ordered.Add(s.Probes, probesOf(recording)...)
	lifecycle := index.New(recording)
	ids := map[string]judge.ID{}
	for i := range s.Findings {
		if f := &s.Findings[i]; f.ID.Check == "" {
			f.ID, f.Cause = judge.ID{Check: f.Check, Release: lifecycle.Release.Name, Object: lifecycle.PortableRef(f.Object)}, ids[f.CausedBy]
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
