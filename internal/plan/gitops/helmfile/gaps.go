package helmfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var (
	// installEvents are the events of the hooks that helmfile runs before an install, and otherEvents those that it runs
	// later. It has already run the hooks of "prepare" and "cleanup" while it read the file.
	installEvents = []string{"preapply", "presync"}
	otherEvents   = []string{"postsync", "preuninstall", "postuninstall"}

	// installOptions are the options without which an install may fail, and otherOptions are the rest of those that change
	// what is installed. A run follows none of them.
	installOptions = []string{
		"adopt", "args", "disableOpenAPIValidation", "postRenderer", "skipSchemaValidation", "syncArgs", "takeOwnership",
	}
	otherOptions = []string{"enableDNS", "force", "forceConflicts", "reuseValues", "serverSide", "skipCRDs", "updateStrategy"}
)

// gapsOf returns a gap for each hook and each option of a release that a run leaves out.
func (s helmfileState) gapsOf(declared helmfileRelease) []record.Gap {
	var notes gitops.Notes
	for _, hook := range declared.Hooks {
		const format = "the %s hook of the release %s, which runs %q, was not run"
		for _, event := range hook.Events {
			switch {
			case slices.Contains(installEvents, event):
				notes.Lack(record.GapNotFollowed, format, event, declared.Name, hook.Command)
			case slices.Contains(otherEvents, event):
				notes.Gap(record.GapNotFollowed, format, event, declared.Name, hook.Command)
			}
		}
	}
	const format = "the option %s of the release %s was not followed"
	for _, option := range slices.Concat(installOptions, otherOptions) {
		switch {
		case !s.sets(declared, option):
		case slices.Contains(installOptions, option):
			notes.Lack(record.GapNotFollowed, format, option, declared.Name)
		default:
			notes.Gap(record.GapNotFollowed, format, option, declared.Name)
		}
	}
	if s.option(declared, "createNamespace").Value == "false" {
		notes.Gap(record.GapNotFollowed, "the namespace of the release %s was made, though createNamespace is false", declared.Name)
	}
	for _, entry := range slices.Concat(declared.Set, declared.SetString) {
		if entry.isReference() {
			notes.Lack(record.GapNotFollowed, "the value %s of the release %s comes from a store of secrets, and was not set",
				entry.Name, declared.Name)
		}
	}
	return notes.Gaps
}

// option returns the value of a release's option, or else that of "helmDefaults".
func (s helmfileState) option(declared helmfileRelease, key string) yaml.Node {
	if value, found := declared.OtherKeys[key]; found {
		return value
	}
	return s.HelmDefaults.OtherKeys[key]
}

// sets reports whether an option is neither empty nor false for a release.
func (s helmfileState) sets(declared helmfileRelease, key string) bool {
	value := s.option(declared, key)
	return len(value.Content) > 0 || !slices.Contains([]string{"", "false", "null"}, value.Value)
}

// isReference reports whether helmfile would fetch the entry's value, as for "ref+vault://path".
func (entry helmfileSetValue) isReference() bool {
	return slices.ContainsFunc(append([]string{entry.Value}, entry.Values...), func(value string) bool {
		return strings.Contains(value, "ref+") && strings.Contains(value, "://")
	})
}
