package scenario

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/gitops/apps"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// findApps returns the apps of a file or a folder, as the defaults that apply to all of them make them.
func (l *loader) findApps(path string) (*apps.Found, error) {
	t := newTarget(declarations, path)
	own, _ := t.read() // it only names the path
	defaults, _, err := readDefaults(t.defaultsFolders(own))
	if err != nil {
		return nil, err
	}
	layers, _ := t.layersAndCases(append(defaults, own))
	r := resolver{wholeFile: userfile.Position{File: path}, loader: l}
	// A mistake in the settings is reported for each scenario.
	s := r.withoutReleases(mergeLayers(layers), []scenariofile.Settings{})
	return l.library.Find(path, newFinder(s)), nil
}

// splitIntoApps returns a target for each app that a path leads to, and those of the other targets there that are no part of
// an app. A file that declares its releases itself stays one target, since they may be a stack.
func (l *loader) splitIntoApps(path string, others []target) []target {
	found, err := l.findApps(path)
	if err != nil && len(others) == 0 {
		broken := newTarget(declarations, path)
		broken.err = err
		return []target{broken}
	}
	if err != nil {
		return others
	}
	if len(found.Apps) == 0 || found.AreDirect {
		return noteNotInstalled(others, found.Unreached, unreachedReason)
	}
	var targets []target
	for _, app := range found.Apps {
		targets = append(targets, target{kind: declarations, path: path, name: app.Name, app: app.Name, appFile: app.File})
	}
	targets = append(targets, slices.DeleteFunc(others, func(t target) bool {
		// The ci/ values of a chart are tests of their own.
		return t.kind == declarations && t.path == path || found.Includes(t.path) && len(t.ciValuesFiles()) == 0
	})...)
	return noteNotInstalled(targets, found.Unreached, unreachedReason)
}

const unreachedReason = "no kustomization that is applied lists it"

// noteNotInstalled gives the first of a folder's targets a gap for each file there whose releases no scenario installs.
func noteNotInstalled(targets []target, files []string, reason string) []target {
	if len(targets) == 0 {
		return nil
	}
	for _, file := range files {
		message := fmt.Sprintf("what %s declares was not installed by any scenario: %s", userfile.Display(file), reason)
		targets[0].gaps = append(targets[0].gaps, record.Gap{Kind: record.GapNotInstalled, Message: message})
	}
	return targets
}
