package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	homepage    = "https://github.com/lifecycle/lifecycle"
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []*sarifResult    `json:"results"`
}

type sarifDriver struct {
	Name  string      `json:"name"`
	URI   string      `json:"informationUri"`
	Rules []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID    string    `json:"id"`
	Short sarifText `json:"shortDescription"`
	Full  sarifText `json:"fullDescription"`
	Help  sarifText `json:"help"`
}

type sarifText struct {
	Text     string `json:"text"`
	Markdown string `json:"markdown,omitempty"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

type sarifNotification struct {
	Level   judge.Severity `json:"level"`
	Message sarifText      `json:"message"`
}

type sarifResult struct {
	Rule         string             `json:"ruleId"`
	Level        judge.Severity     `json:"level"`
	Message      sarifText          `json:"message"`
	Locations    []sarifLocation    `json:"locations"`
	Fingerprints map[string]string  `json:"partialFingerprints"`
	Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	Fixes        []sarifFix         `json:"fixes,omitempty"`
	Properties   struct {
		Scenarios []string `json:"scenarios"`
	} `json:"properties"`
}

type sarifLocation struct {
	Physical sarifPhysical  `json:"physicalLocation"`
	Logical  []sarifLogical `json:"logicalLocations"`
}

type sarifPhysical struct {
	Artifact sarifArtifact `json:"artifactLocation"`
	Region   struct {
		StartLine int `json:"startLine"`
	} `json:"region"`
}

type sarifArtifact struct {
	URI string `json:"uri"`
}

func artifactAt(file string) sarifArtifact {
	uri := url.URL{Path: file}
	if path.IsAbs(file) {
		uri.Scheme = "file"
	}
	return sarifArtifact{uri.String()}
}

type sarifLogical struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}

// writeSARIF writes one result for each fault, however many values files and versions showed it.
func (r *Report) writeSARIF(w io.Writer) error {
	run := sarifRun{Results: []*sarifResult{}, Invocations: []sarifInvocation{r.sarifInvocation()}}
	run.Tool.Driver = sarifDriver{Name: "lifecycle", URI: homepage, Rules: []sarifRule{}}
	for _, check := range judge.Checks() {
		meaning, _, _ := strings.Cut(strings.TrimSpace(check.Doc), "\n\n")
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{
			ID: check.Name, Short: sarifText{Text: check.Summary}, Full: sarifText{Text: meaning}, Help: sarifText{check.Doc, check.Doc},
		})
	}
	for _, fault := range r.faults() {
		run.Results = append(run.Results, fault.sarifResult())
	}
	return terminal.WriteJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

func (r *Report) sarifInvocation() sarifInvocation {
	invocation := sarifInvocation{Successful: len(r.gaps()) == 0}
	notify := func(level judge.Severity, prefix string, texts ...string) {
		for _, text := range texts {
			invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifMessage(prefix + text)})
		}
	}
	notify(judge.Error, "", r.gaps()...)
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		prefix := s.Name + ": " + s.word() + ": "
		switch {
		case s.Error != "":
			invocation.Successful = false
			notify(judge.Error, prefix, s.Error)
		case s.Verdict == judge.Skipped:
			notify(judge.Note, prefix, s.Reasons...)
		default:
			invocation.Successful = invocation.Successful && s.Verdict != judge.Inconclusive
			notify(judge.Error, prefix, s.Reasons...)
		}
		notify(judge.Note, s.Name+": unchecked: ", ordered.Without(s.Unchecked, s.Reasons)...)
	}
	return invocation
}

func (fault *fault) sarifResult() *sarifResult {
	f := fault.finding()
	location := sarifLocation{Logical: []sarifLogical{{f.Object.String(), "resource"}}}
	at := fault.scenario.sarifPlace(f)
	location.Physical.Artifact, location.Physical.Region.StartLine = artifactAt(at.File), max(at.Line, 1)
	result := &sarifResult{
		Rule: f.Check, Level: f.Severity, Message: sarifMessage(fault.scenario.fullText(fault.index)),
		Locations:    []sarifLocation{location},
		Fingerprints: map[string]string{"lifecycle/v1": fmt.Sprintf("%x", sha256.Sum256([]byte(fault.key)))[:32]},
	}
	result.Fixes = fault.scenario.sarifFixes(f)
	result.Properties.Scenarios = slices.Clone(fault.names)
	if f.Allowed != "" || f.Expected {
		reason := cmp.Or(f.Allowed, "The scenario expects it.")
		// Not every viewer honours a suppression, and none blocks a merge for a note.
		result.Level, result.Suppressions = judge.Note, []sarifSuppression{{"external", reason}}
	}
	return result
}

var notInName = regexp.MustCompile(`[^\w-]+`)

// sarifPlace always has a relative file, since GitHub refuses the whole report over one result without.
func (s *Scenario) sarifPlace(f judge.Finding) record.Source {
	name, first := s.Name, "Chart.yaml"
	if s.Recording != nil {
		release := s.Recording.Release
		if name = cmp.Or(release.Chart, name); release.Chart == "" && len(release.Manifests) > 0 {
			first = cmp.Or(release.Manifests[0].Source.File, first)
		}
	}
	at := s.location(f)
	if at.File == "" && s.Dir != "" {
		at.File = path.Join(filepath.ToSlash(s.Dir), first)
	}
	if at.File == "" || path.IsAbs(at.File) || filepath.IsAbs(at.File) {
		// It has no file here, so the name is made up, and the same in each run.
		at = record.Source{File: path.Join(cmp.Or(notInName.ReplaceAllString(name, "-"), "chart"), cmp.Or(f.Source.File, first)), Line: f.Source.Line}
	}
	return at
}

// sarifEscaper covers SARIF's own syntax in plain messages: [links](…) and {0} placeholders.
var sarifEscaper = strings.NewReplacer("](", `]\(`, "{", "{{", "}", "}}")

func sarifMessage(text string) sarifText {
	return sarifText{Text: sarifEscaper.Replace(terminal.Clean(text))}
}
