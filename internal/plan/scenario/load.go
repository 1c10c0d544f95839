// Package scenario finds, reads and validates scenarios. They come from scenario.yaml files, and from
// charts, kustomizations and the files of Flux, Argo CD and helmfile, which need no such file.
//
// A scenario's settings come in layers, of which later ones win: each .lifecycle.yaml, the scenario file or a chart's
// ci/*-values.yaml, the case, and the caller's [Overrides]. [Load] merges them into a [Scenario] that package harness can
// run. docs/scenarios.md describes the files.
package scenario

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/apps"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Load returns the scenarios at the paths, in a stable order. A path is a chart (a folder, a .tgz file
// or an address), a kustomization, a scenario file, a file of HelmReleases or Applications, or a folder
// that holds some of those. It may also be a helmfile, for which Load runs the helmfile program.
//
// An error means that a path or an override is bad. A scenario that is invalid
// in itself is returned with its Err set, so that the others can still run.
func Load(paths []string, overrides Overrides) ([]*Scenario, error) {
	if len(paths) == 0 {
		return nil, errors.New("no chart or scenario was named")
	}
	flags, err := overrides.toLayer()
	if err != nil {
		return nil, err
	}
	l := &loader{flags: flags}
	defer l.library.Close()
	var targets []target
	for _, path := range paths {
		found, err := l.discover(path)
		if err != nil {
			return nil, err
		}
		for _, t := range found {
			if !slices.ContainsFunc(targets, t.isSameAs) {
				targets = append(targets, t)
			}
		}
	}
	qualifyDuplicateNames(targets)

	var scenarios []*Scenario
	for _, t := range targets {
		scenarios = append(scenarios, t.scenarios(l)...)
	}
	numberDuplicateNames(scenarios)
	return scenarios, nil
}

// loader holds what the scenarios of one call of Load share.
type loader struct {
	flags   *flagLayer
	library apps.Library
}

// scenarios returns one scenario for each combination of the target's ci/*-values.yaml files and its cases.
func (t target) scenarios(l *loader) []*Scenario {
	file := userfile.WithoutPasswords(cmp.Or(t.appFile, t.path))
	own, err := t.read()
	if err != nil {
		return []*Scenario{{Name: t.name, File: file, Inputs: t.inputs(), Err: err}}
	}
	defaults, defaultsPaths, err := readDefaults(t.defaultsFolders(own))
	inputs := slices.Concat(t.inputs(), defaultsPaths)
	if err != nil {
		return []*Scenario{{Name: t.name, File: file, Inputs: inputs, Err: err}}
	}
	sharedLayers, cases := t.layersAndCases(append(defaults, own))

	var scenarios []*Scenario
	for _, variant := range t.ciVariants(l.flags) {
		for _, c := range cases {
			r := resolver{wholeFile: userfile.Position{File: file}, loader: l, inputs: slices.Clone(inputs)}
			r.isChart = t.kind == chartFolder || t.kind == chartArchive || t.kind == remoteChart
			s := r.resolve(append(slices.Clone(sharedLayers), variant.layer, c.Settings))
			if err := errors.Join(variant.err, r.err); err != nil {
				s = unrunnable(file, err)
			}
			s.Files = r.files
			s.Gaps = t.gaps
			s.Name = path.Join(t.name, variant.name, c.Name)
			s.Target = t.nameInDefaults()
			s.Inputs = r.inputs
			scenarios = append(scenarios, s)
		}
	}
	return scenarios
}

// unrunnable returns a scenario that only says why it cannot run.
func unrunnable(file string, err error) *Scenario {
	if errors.As(err, &gitops.LeftOutError{}) {
		return &Scenario{File: file, LeftOut: err}
	}
	return &Scenario{File: file, Err: err}
}

// layersAndCases returns the layers that files give the target, and the cases of the last
// file that has any. If none has, there is one case without a name and without settings.
func (t target) layersAndCases(files []*scenariofile.File) ([]scenariofile.Settings, []scenariofile.Case) {
	var layers []scenariofile.Settings
	cases := []scenariofile.Case{{}}
	for _, file := range files {
		layers = append(layers, file.Settings)
		for _, entry := range file.Charts {
			if t.matchesName(entry.Name) {
				layers = append(layers, entry.Settings)
			}
		}
		if len(file.Cases) > 0 {
			cases = file.Cases
		}
	}
	return layers, cases
}

// ciVariant is the layer that one ci/NAME-values.yaml of a chart gives.
type ciVariant struct {
	name  string
	layer scenariofile.Settings
	err   error
}

// ciVariants reads the target's ci/*-values.yaml files. If it has none, or -f was given, there is one empty variant.
func (t target) ciVariants(flags *flagLayer) []ciVariant {
	files := t.ciValuesFiles()
	if len(files) == 0 || len(flags.ValuesFiles) > 0 {
		return []ciVariant{{}}
	}
	var variants []ciVariant
	for _, file := range files {
		variant := ciVariant{name: strings.TrimSuffix(stem(file), "-values")}
		// The file's content goes into Values, so that it adds to the "valuesFiles" of the defaults. Listing the file in
		// ValuesFiles would replace those.
		variant.layer.Values, variant.err = readValuesFile(file)
		variants = append(variants, variant)
	}
	return variants
}
