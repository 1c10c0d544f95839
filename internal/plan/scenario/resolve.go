package scenario

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// resolver turns layers of settings into one Scenario. It goes on after an error,
// so that --changed knows the inputs of an invalid scenario too.
type resolver struct {
	// wholeFile is the position for an error that belongs to no line.
	wholeFile userfile.Position
	*loader
	// isChart is set if the user named a chart, and not a file that says which values to test.
	isChart bool
	// inputs are the files and folders that the scenario has referred to so far.
	inputs []string
	// files are those for Scenario.Files.
	files []string
	// err is the first error.
	err error
}

// noteError keeps err if it is the first. It does nothing for nil.
func (r *resolver) noteError(err error) { r.err = cmp.Or(r.err, err) }

// mergeLayers returns the layers as one. A later layer's key replaces an earlier one's,
// except that "allow" and "objects" add up. For values, use mergeValues.
func mergeLayers(layers []scenariofile.Settings) scenariofile.Settings {
	var merged scenariofile.Settings
	mergedFields := reflect.ValueOf(&merged).Elem()
	for _, layer := range layers {
		// These three keys are alternatives, so each replaces the other two as well.
		if layer.Chart != nil || layer.Manifests != nil || layer.Releases != nil {
			merged.Chart = nil
			merged.Manifests = nil
			merged.Releases = nil
			merged.App = ""
		}
		layer.Objects = slices.Concat(merged.Objects, layer.Objects)
		layer.Allow = slices.Concat(merged.Allow, layer.Allow)
		for _, field := range reflect.VisibleFields(mergedFields.Type()) {
			if value := reflect.ValueOf(layer).FieldByIndex(field.Index); !field.Anonymous && !value.IsZero() {
				mergedFields.FieldByIndex(field.Index).Set(value)
			}
		}
	}
	return merged
}

// resolve returns the scenario that the layers and the flags give. It is valid only if r.err is nil afterwards.
func (r *resolver) resolve(layers []scenariofile.Settings) *Scenario {
	merged := mergeLayers(layers)
	s := r.withoutReleases(merged, layers)
	r.addRequires(s, merged.Requires)
	r.addReleases(s, merged.Releases, layers)
	for _, step := range merged.AfterInstall {
		s.AfterInstall = append(s.AfterInstall, r.step(step))
	}
	s.UpgradeFrom = r.upgradeFrom(s.Package, merged.UpgradeFrom)
	return s
}

// withoutReleases returns a scenario with the settings that take no reading of manifests.
func (r *resolver) withoutReleases(merged scenariofile.Settings, layers []scenariofile.Settings) *Scenario {
	s := &Scenario{
		File:          r.wholeFile.File,
		Description:   merged.Description,
		Report:        merged.Report,
		Package:       r.mainPackage(merged, layers),
		Installer:     cmp.Or(r.flags.Installer, merged.Installer),
		Images:        imageReplacements(merged.Images, r.flags.Images),
		LoadImages:    r.imagesToLoad(merged.LoadImages),
		Workloads:     cmp.Or(r.flags.Workloads, merged.Workloads),
		Objects:       inlineObjects(merged.Objects),
		NoStandInCRDs: isFalse(merged.StandInCRDs),
		Probes:        selectProbes(merged.Probes, r.flags),
		Policy: record.Policy{
			Severity: maps.Clone(merged.Severity),
			Allow:    policyRules(merged.Allow, "no reason given"),
			Expect:   policyRules(merged.Expect, ""),
		},
	}
	s.Variants = *cmp.Or(r.flags.Variants, merged.Variants, new(r.isChart && len(r.flags.ValuesFiles) == 0))
	if merged.ArgoCluster != nil {
		s.ArgoCluster = *merged.ArgoCluster
	}
	if merged.Only != nil {
		s.Only = Only(*merged.Only)
	}
	if given := merged.Install; given != nil {
		s.Install = Install{NoWait: isFalse(given.Wait), NoHooks: isFalse(given.Hooks)}
	}
	if given := merged.Uninstall; given != nil {
		s.Uninstall = Uninstall{Wait: given.Wait, NoHooks: isFalse(given.Hooks), Cascade: given.Cascade, KeepHistory: given.KeepHistory}
	}
	if given := merged.Samples; given != nil {
		s.Samples = Samples{Manifests: r.inputPaths(given.Manifests), Except: given.Except}
	}
	for _, folder := range merged.Sources {
		s.Sources = append(s.Sources, Source{Name: folder.Name, Path: r.inputPath(folder.Path)})
	}
	for _, standIn := range merged.StandIns {
		delay, _ := time.ParseDuration(standIn.ReleaseAfter) // package scenariofile has validated it
		s.StandIns = append(s.StandIns, StandIn{Kind: standIn.Kind, ReleaseAfter: delay})
	}
	return s
}

// mainPackage returns the package that the top-level keys describe. With "releases", it has no chart and no manifests.
func (r *resolver) mainPackage(merged scenariofile.Settings, layers []scenariofile.Settings) Package {
	p := r.packageWithoutValues(merged.Source)
	if merged.Chart == nil && len(merged.Manifests) == 0 && len(merged.Releases) == 0 {
		r.noteError(r.wholeFile.Errorf(`there is nothing to install: give "chart", "manifests" or "releases"`))
	}
	p.App = merged.App
	p.Release = cmp.Or(r.flags.Release, merged.Release)
	p.Namespace = cmp.Or(r.flags.Namespace, merged.Namespace)
	if needsDownload(p.Chart) {
		p.Chart.Version = cmp.Or(r.flags.Version, p.Chart.Version)
	}
	p.Values = r.mergeValues(nil, sourcesOf(layers)...)
	r.noteError(r.flags.applyValues(p.Values))
	return p
}

// packageWithoutValues returns a package with only its chart or its manifests set.
func (r *resolver) packageWithoutValues(source scenariofile.Source) Package {
	p := Package{Manifests: r.inputPaths(source.Manifests)}
	chart := source.Chart
	if chart == nil {
		return p
	}
	if chart.Repo != "" || isRemoteChart(chart.Name.Text, absolutePath(chart.Name)) {
		p.Chart = Chart{Ref: chart.Name.Text, Repo: chart.Repo, Version: chart.Version}
		return p
	}
	p.Chart.Ref = r.inputPath(chart.Name)
	if isFolder(p.Chart.Ref) && !hasChartFile(p.Chart.Ref) {
		r.noteError(chart.Name.At.Errorf("%s is not a chart: it has no Chart.yaml", chart.Name.Text))
	}
	return p
}

// needsDownload reports whether a chart has to be downloaded. A chart on disk has an absolute path.
func needsDownload(c Chart) bool { return c.Ref != "" && !filepath.IsAbs(c.Ref) }

// upgradeFrom returns the package that the key "upgradeFrom" and the flag --upgrade-from describe,
// or nil if there is neither. upgradeTo is the scenario's own package.
func (r *resolver) upgradeFrom(upgradeTo Package, fromFile *scenariofile.Source) *Package {
	flag := r.flags.UpgradeFrom
	if fromFile == nil && flag == "" {
		return nil
	}
	var source scenariofile.Source
	if fromFile != nil {
		source = *fromFile
	}
	if flag != "" {
		source.Manifests = nil
		source.Chart = &scenariofile.Chart{Name: scenariofile.Path{Text: flag}}
		if _, err := semver.NewVersion(flag); err == nil && needsDownload(upgradeTo.Chart) {
			name := scenariofile.Path{Text: upgradeTo.Chart.Ref}
			source.Chart = &scenariofile.Chart{Name: name, Repo: upgradeTo.Chart.Repo, Version: flag}
		}
	}
	p := r.packageWithoutValues(source)
	p.Values = r.mergeValues(upgradeTo.Values, source)
	return &p
}

func (r *resolver) step(step scenariofile.Step) Step {
	return Step{
		Manifests: r.inputPaths(step.Manifests),
		Objects:   inlineObjects(step.Objects),
		Fate:      record.Fate(step.Fate),
		WaitFor:   step.WaitFor,
		Condition: step.Condition,
		Field:     step.Field,
		Patch:     step.Patch,
		With:      step.With,
		Status:    step.Status,
		Owner:     step.Owner,
	}
}

func inlineObjects(inline []scenariofile.Object) []Object {
	var objects []Object
	for _, object := range inline {
		objects = append(objects, Object(object.Fields))
	}
	return objects
}

// isFalse reports whether an optional key is present and false.
func isFalse(setting *bool) bool { return setting != nil && !*setting }

// policyRules converts the entries of "allow" or "expect".
func policyRules(entries []scenariofile.Rule, defaultReason string) []record.Rule {
	var rules []record.Rule
	for _, entry := range entries {
		entry.Reason = cmp.Or(entry.Reason, defaultReason)
		rules = append(rules, record.Rule(entry))
	}
	return rules
}

// selectProbes returns the probes that the key "probes" or the flags ask for, in the order in which they run.
func selectProbes(names []string, flags *flagLayer) []record.Probe {
	if len(flags.Probes) > 0 {
		names = flags.Probes
	}
	var probes []record.Probe
	for _, probe := range catalog.SelectableProbes() {
		isNamed := slices.Contains(names, string(probe)) || slices.Contains(names, scenariofile.AllProbes)
		isImplied := probe == record.ProbeUpgrade && flags.UpgradeFrom != ""
		if isNamed || isImplied {
			probes = append(probes, probe)
		}
	}
	return probes
}

// imageReplacements merges the replacements under the key "images" with those of each --image OLD=NEW. The flags win.
func imageReplacements(fromFiles map[string]string, fromFlags []string) map[string]string {
	images := maps.Clone(fromFiles)
	for _, flag := range fromFlags {
		if images == nil {
			images = map[string]string{}
		}
		old, replacement, _ := strings.Cut(flag, "=")
		images[old] = replacement
	}
	return images
}

// imagesToLoad returns the entries of "loadImages" and --load-image. Each is an image's name or an archive's absolute path.
func (r *resolver) imagesToLoad(fromFiles []scenariofile.Path) []string {
	entries := slices.Clone(fromFiles)
	for _, flag := range r.flags.LoadImages {
		entries = append(entries, scenariofile.Path{Text: flag})
	}
	var images []string
	for _, entry := range entries {
		info, err := os.Stat(absolutePath(entry))
		isFile := err == nil && !info.IsDir()
		looksLikePath := strings.HasPrefix(entry.Text, ".") || strings.HasSuffix(entry.Text, ".tar")
		if isFile || looksLikePath {
			images = append(images, r.inputPath(entry))
		} else {
			images = append(images, entry.Text)
		}
	}
	return images
}

// inputPath makes a path absolute, checks that it exists, and adds it to the scenario's inputs.
func (r *resolver) inputPath(p scenariofile.Path) string {
	path := absolutePath(p)
	if _, err := os.Stat(path); err != nil {
		r.noteError(pathError(p, err))
	}
	r.inputs = ordered.Add(r.inputs, path)
	return path
}

func (r *resolver) inputPaths(paths []scenariofile.Path) []string {
	var absolute []string
	for _, p := range paths {
		absolute = append(absolute, r.inputPath(p))
	}
	return absolute
}
