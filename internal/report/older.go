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

// This file fills in the fields that reports from older versions of this program lack.
// It is the only code in the report packages that takes facts from the text of a finding or a gap.

// migrate completes a report that was read from a file. It changes nothing in a report that this version wrote.
func (r *Report) migrate() {
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if s.Recording != nil {
			s.Probes = ordered.Add(s.Probes, probesThatRan(s.Recording)...)
		}
		if s.lacksIDs() {
			s.addIDs()
		}
		s.addGaps()
		completeFixes(s.Findings)
		if s.Change != nil {
			completeFixes(s.Change.Gone)
			completeFixes(s.Change.Unconfirmed)
		}
	}
	for _, absent := range r.Absent {
		completeFixes(absent.Findings)
	}
}

// completeFixes gives each finding the Advice and the Diffs that an older version stored only as the text of Fix.
func completeFixes(findings []judge.Finding) {
	for i := range findings {
		f := &findings[i]
		advice, preview, _ := strings.Cut(strings.TrimRight(f.Fix, "\n"), "\n")
		f.Advice = cmp.Or(f.Advice, advice)
		if len(f.Diffs) == 0 && preview != "" {
			f.Diffs = []judge.Diff{{File: f.Source.File, Lines: strings.Split(preview, "\n")}}
		}
	}
}

// lacksIDs reports whether the scenario's findings were stored by the program's first version, which gave them no IDs.
func (s *Scenario) lacksIDs() bool {
	return slices.ContainsFunc(s.Findings, func(f judge.Finding) bool { return f.ID.Check == "" })
}

// addIDs computes the ID of each finding and of its cause.
func (s *Scenario) addIDs() {
	recording := s.Recording
	if recording == nil {
		recording = s.guessRecording()
	}
	lifecycle := index.New(recording)
	s.Namespace = lifecycle.Release.Namespace
	// The keys have the form of Finding.CausedBy. A cause always comes before its consequences.
	idsByName := map[string]judge.ID{}
	for i := range s.Findings {
		f := &s.Findings[i]
		if f.ID.Check != "" {
			continue
		}
		f.ID = judge.ID{Check: f.Check, Release: lifecycle.Release.Name, Object: lifecycle.PortableRef(f.Object)}
		f.Cause = idsByName[f.CausedBy]
		idsByName[f.Check+" "+f.Object.String()] = f.ID
	}
}

// The program's first version ended each namespace that it generated with six random characters.
const firstVersionSuffix = `-[bcdfghjklmnpqrstvwxz2456789]{6}`

var (
	// generatedNamespace matches a whole namespace that the first version generated from any pattern.
	generatedNamespace = regexp.MustCompile(firstVersionSuffix + `$`)
	// defaultNamespace matches, within a name, a namespace that the first version generated from its default pattern.
	defaultNamespace = regexp.MustCompile(`lifecycle` + firstVersionSuffix)
)

// guessRecording returns a substitute for a recording that was not kept. It holds only the random namespaces that the findings
// show.
func (s *Scenario) guessRecording() *record.Recording {
	var namespaces []string
	for _, f := range s.Findings {
		if generatedNamespace.MatchString(f.Object.Namespace) {
			namespaces = ordered.Add(namespaces, f.Object.Namespace)
		}
		namespaces = ordered.Add(namespaces, defaultNamespace.FindAllString(f.Object.Namespace+"/"+f.Object.Name, -1)...)
	}
	guess := &record.Recording{RandomNamespaces: namespaces}
	// Without this, the index would take the recording for an old one and replace the namespaces with its own guess.
	guess.Environment.Capabilities.Known = true
	return guess
}

// leadingObject matches the "Kind/name" at the start of a gap's message.
var leadingObject = regexp.MustCompile(`^([A-Z]\w*)/([^\s,]+),? `)

// addGaps adds a gap for each line of Unchecked that has none. The program's first version stored only those lines.
func (s *Scenario) addGaps() {
	for _, line := range s.Unchecked[min(len(s.Gaps), len(s.Unchecked)):] {
		gap := record.Gap{Message: line, Blocking: slices.Contains(s.Reasons, line)}
		if match := leadingObject.FindStringSubmatch(line); match != nil {
			gap.Object = record.Ref{Kind: match[1], Name: match[2]}
		}
		s.Gaps = append(s.Gaps, gap)
	}
}
