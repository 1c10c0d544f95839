// Package scenario finds, reads and validates scenarios: scenario.yaml files,
// and the charts and kustomizations that need none.
//
// [Load] merges each with its .lifecycle.yaml defaults, its case and the
// caller's [Overrides] into a [Scenario] that package harness can run.
// docs/scenarios.md describes the files.
package scenario

import (
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Overrides go on top of every scenario. They are the flags of "lifecycle run".
type Overrides struct {
	// ValuesFiles, Set and SetString are as Helm's -f, --set and --set-string.
	// A values file may be an http(s) address, or "-" for Stdin.
	ValuesFiles []string
	Set         []string
	SetString   []string
	Stdin       io.Reader

	Release   string
	Namespace string
	Installer string
	// Repo makes each path a chart's name in that repository. Version is that of
	// each chart that is not on disk.
	Repo    string
	Version string
	// Probes replace the scenario's. They are names of probes, or "all".
	Probes []string
	// UpgradeFrom is a chart, or another version of a remote chart. It turns on the upgrade probe.
	UpgradeFrom string
	// LoadImages are loaded as well as the scenario's.
	LoadImages []string
	// Images, each as "OLD=NEW", add to the scenario's.
	Images []string
	// Workloads is "simulated" or "real".
	Workloads string
}

// Load returns the scenarios at the paths, in a stable order. A path is a chart
// (a folder, a .tgz file or an address), a kustomization, a scenario file, or a
// folder that holds some. It may also be a file of HelmReleases or Applications, or
// a helmfile, which the helmfile program then reads and may run commands for.
//
// An error means that a path or an override is bad. A scenario that is invalid
// in itself is returned with its Err set, so that it can fail alone.
func Load(paths []string, overrides Overrides) ([]*Scenario, error) {
	if len(paths) == 0 {
		return nil, errors.New("no chart or scenario was named")
	}
	flags, err := overrides.read()
	if err != nil {
		return nil, err
	}
	var targets []target
	for _, path := range paths {
		found, err := discover(path, overrides.Repo)
		if err != nil {
			return nil, err
		}
		for _, t := range found {
			if !slices.ContainsFunc(targets, t.same) {
				targets = append(targets, t)
			}
		}
	}
	nameApart(targets)

	var scenarios []*Scenario
	for _, t := range targets {
		scenarios = append(scenarios, t.scenarios(flags)...)
	}
	numberApart(scenarios)
	return scenarios, nil
}

// scenarios returns one scenario for each of the target's values files and cases.
func (t target) scenarios(flags *flagLayer) []*Scenario {
	file := userfile.WithoutPasswords(t.path)
	invalid := func(name string, inputs []string, err error) *Scenario {
		return &Scenario{Name: name, File: file, Inputs: inputs, Err: err}
	}
	own, err := t.read()
	if err != nil {
		return []*Scenario{invalid(t.name, t.inputs(), err)}
	}
	files, defaults, err := readDefaults(t.defaultsFolders(own))
	inputs := slices.Concat(t.inputs(), defaults)
	if err != nil {
		return []*Scenario{invalid(t.name, inputs, err)}
	}

	var base []scenariofile.Settings
	cases := []scenariofile.Case{{}}
	for _, layer := range append(files, own) {
		base = append(base, layer.Settings)
		for _, exception := range layer.Charts {
			if t.called(exception.Name) {
				base = append(base, exception.Settings)
			}
		}
		if len(layer.Cases) > 0 {
			cases = layer.Cases
		}
	}

	variants := []string{""}
	if found := t.ciValues(); len(found) > 0 && len(flags.ValuesFiles) == 0 {
		variants = found
	}
	var scenarios []*Scenario
	for _, valuesFile := range variants {
		ci, ciErr := ciLayer(valuesFile)
		for _, c := range cases {
			name := path.Join(t.name, ciName(valuesFile), c.Name)
			r := resolver{inputs: slices.Clone(inputs)}
			s := r.scenario(append(slices.Clone(base), ci, c.Settings), flags, file)
			if err := errors.Join(ciErr, r.err); err != nil {
				s = invalid(name, r.inputs, err)
			}
			s.Name, s.File, s.Inputs = name, file, r.inputs
			scenarios = append(scenarios, s)
		}
	}
	return scenarios
}

// ciLayer holds a ci/*-values.yaml as values, so that it adds to the defaults' valuesFiles.
func ciLayer(valuesFile string) (layer scenariofile.Settings, err error) {
	if valuesFile != "" {
		layer.Values, err = readValues(valuesFile)
	}
	return layer, err
}

func ciName(valuesFile string) string {
	if valuesFile == "" {
		return ""
	}
	return strings.TrimSuffix(stem(valuesFile), "-values")
}

func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

// nameApart renames targets that share a name after as much of their paths as tells them apart.
func nameApart(targets []target) {
	sharing := map[string][]int{}
	for i, t := range targets {
		sharing[t.name] = append(sharing[t.name], i)
	}
	for _, group := range sharing {
		if len(group) == 1 {
			continue
		}
		for depth, deeper := 1, true; deeper; depth++ {
			names := map[string]bool{}
			deeper = false
			for _, i := range group {
				parts := strings.FieldsFunc(filepath.ToSlash(targets[i].place()), func(r rune) bool { return r == '/' })
				targets[i].name = path.Join(parts[max(0, len(parts)-depth):]...)
				names[targets[i].name] = true
				deeper = deeper || depth < len(parts)
			}
			deeper = deeper && len(names) < len(group)
		}
	}
}

// numberApart settles what paths cannot, such as ci/a-values.yaml beside ci/a-values.yml.
func numberApart(scenarios []*Scenario) {
	taken := map[string]bool{}
	for _, s := range scenarios {
		for n, name := 2, s.Name; taken[s.Name]; n++ {
			s.Name = fmt.Sprintf("%s-%d", name, n)
		}
		taken[s.Name] = true
	}
}
