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
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// resolver turns layers of settings into a Scenario. It keeps the first error
// and goes on, so that the inputs of an invalid scenario are known too.
type resolver struct {
	whole  userfile.Position
	inputs []string
	err    error
}

func (r *resolver) fail(err error) { r.err = cmp.Or(r.err, err) }

// overlay returns the layers as one: a later layer's key replaces an earlier
// one's, except that "allow" and "objects" add up. Values are merged apart.
func overlay(layers []scenariofile.Settings) scenariofile.Settings {
	var merged scenariofile.Settings
	into := reflect.ValueOf(&merged).Elem()
	for _, layer := range layers {
		if layer.Chart != nil || layer.Manifests != nil || layer.Releases != nil {
			merged.Chart, merged.Manifests, merged.Releases = nil, nil, nil
		}
		layer.Objects = slices.Concat(merged.Objects, layer.Objects)
		layer.Allow = slices.Concat(merged.Allow, layer.Allow)
		for _, field := range reflect.VisibleFields(into.Type()) {
			if value := reflect.ValueOf(layer).FieldByIndex(field.Index); !field.Anonymous && !value.IsZero() {
				into.FieldByIndex(field.Index).Set(value)
			}
		}
	}
	return merged
}

func (r *resolver) scenario(layers []scenariofile.Settings, flags *flagLayer, file string) *Scenario {
	r.whole.File = file
	merged := overlay(layers)
	s := &Scenario{
		File:          file,
		Description:   merged.Description,
		Report:        merged.Report,
		Package:       r.source(merged.Source),
		Installer:     cmp.Or(flags.Installer, merged.Installer),
		Images:        maps.Clone(merged.Images),
		Workloads:     cmp.Or(flags.Workloads, merged.Workloads),
		Objects:       objects(merged.Objects),
		NoStandInCRDs: isOff(merged.StandInCRDs),
		Policy: record.Policy{
			Severity: maps.Clone(merged.Severity),
			Allow:    rules(merged.Allow, "no reason given"),
			Expect:   rules(merged.Expect, ""),
		},
	}
	if merged.Chart == nil && len(merged.Manifests)+len(merged.Releases) == 0 {
		r.fail(r.whole.Errorf(`there is nothing to install: give "chart", "manifests" or "releases"`))
	}
	s.Release = cmp.Or(flags.Release, merged.Release)
	s.Namespace = cmp.Or(flags.Namespace, merged.Namespace)
	if s.Chart.remote() {
		s.Chart.Version = cmp.Or(flags.Version, s.Chart.Version)
	}

	var sources []scenariofile.Source
	for _, layer := range layers {
		sources = append(sources, layer.Source)
	}
	s.Values = r.values(nil, sources...)
	r.fail(flags.applyValues(s.Values))

	if o := merged.Only; o != nil {
		s.Only = Only(*o)
	}
	if o := merged.Install; o != nil {
		s.Install = Install{NoWait: isOff(o.Wait), NoHooks: isOff(o.Hooks)}
	}
	if o := merged.Uninstall; o != nil {
		s.Uninstall = Uninstall{Wait: o.Wait, NoHooks: isOff(o.Hooks), Cascade: o.Cascade, KeepHistory: o.KeepHistory}
	}
	for _, image := range merged.LoadImages {
		s.LoadImages = append(s.LoadImages, r.image(image))
	}
	for _, image := range flags.LoadImages {
		s.LoadImages = append(s.LoadImages, r.image(scenariofile.Path{Text: image}))
	}
	for _, image := range flags.Images {
		old, replacement, _ := strings.Cut(image, "=")
		s.Images = labels.Merge(s.Images, map[string]string{old: replacement})
	}
	for _, folder := range merged.Sources {
		s.Sources = append(s.Sources, Source{folder.Name, r.path(folder.Path)})
	}
	for _, standIn := range merged.StandIns {
		delay, _ := time.ParseDuration(standIn.ReleaseAfter) // its rule has checked it
		s.StandIns = append(s.StandIns, StandIn{standIn.Kind, delay})
	}
	for _, required := range merged.Requires {
		p := r.source(required.Source)
		p.Release, p.Namespace, p.Values = required.Release, required.Namespace, r.values(nil, required.Source)
		base, releases := r.expand(s, p, "")
		s.Requires = slices.Concat(s.Requires, base, releases)
	}
	r.stack(s, layers, flags)
	for _, step := range merged.AfterInstall {
		s.AfterInstall = append(s.AfterInstall, Step{
			Manifests: r.paths(step.Manifests), Fate: record.Fate(step.Fate),
			WaitFor: step.WaitFor, Patch: step.Patch, With: step.With,
			Objects: objects(step.Objects), Condition: step.Condition, Field: step.Field, Status: step.Status, Owner: step.Owner,
		})
	}
	s.UpgradeFrom = r.upgradeFrom(s, merged.UpgradeFrom, flags.UpgradeFrom)
	s.Probes = probes(merged.Probes, flags)
	return s
}

func objects(inline []scenariofile.Object) (all []Object) {
	for _, o := range inline {
		all = append(all, Object(o.Fields))
	}
	return all
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

func rules(entries []scenariofile.Rule, defaultReason string) []record.Rule {
	var rules []record.Rule
	for _, entry := range entries {
		entry.Reason = cmp.Or(entry.Reason, defaultReason)
		rules = append(rules, record.Rule(entry))
	}
	return rules
}

func probes(names []string, flags *flagLayer) []record.Probe {
	if len(flags.Probes) > 0 {
		names = flags.Probes
	}
	var probes []record.Probe
	for _, probe := range record.Probes() {
		if slices.Contains(names, string(probe)) || slices.Contains(names, scenariofile.AllProbes) ||
			probe == record.ProbeUpgrade && flags.UpgradeFrom != "" {
			probes = append(probes, probe)
		}
	}
	return probes
}

func (r *resolver) upgradeFrom(s *Scenario, given *scenariofile.Source, flag string) *Package {
	if given == nil && flag == "" {
		return nil
	}
	var from scenariofile.Source
	if given != nil {
		from = *given
	}
	if flag != "" {
		from.Chart, from.Manifests = &scenariofile.Chart{Name: scenariofile.Path{Text: flag}}, nil
		if _, err := semver.NewVersion(flag); err == nil && s.Chart.remote() {
			from.Chart = &scenariofile.Chart{Name: scenariofile.Path{Text: s.Chart.Ref}, Repo: s.Chart.Repo, Version: flag}
		}
	}
	p := r.source(from)
	p.Values = r.values(s.Values, from)
	return &p
}

// source resolves where a package comes from, but not its values.
func (r *resolver) source(source scenariofile.Source) Package {
	p := Package{Manifests: r.paths(source.Manifests)}
	c := source.Chart
	if c == nil {
		return p
	}
	if c.Repo != "" || isRemote(c.Name.Text, locate(c.Name)) {
		p.Chart = Chart{Ref: c.Name.Text, Repo: c.Repo, Version: c.Version}
		return p
	}
	p.Chart.Ref = r.path(c.Name)
	if info, err := os.Stat(p.Chart.Ref); err == nil && info.IsDir() && existing(p.Chart.Ref, "Chart.yaml") == nil {
		r.fail(c.Name.At.Errorf("%s is not a chart: it has no Chart.yaml", c.Name.Text))
	}
	return p
}

func (c Chart) remote() bool { return c.Ref != "" && !filepath.IsAbs(c.Ref) }

func (r *resolver) path(p scenariofile.Path) string {
	location := locate(p)
	if _, err := os.Stat(location); err != nil {
		r.fail(missing(p, err))
	}
	r.inputs = ordered.Add(r.inputs, location)
	return location
}

func (r *resolver) paths(paths []scenariofile.Path) []string {
	var locations []string
	for _, p := range paths {
		locations = append(locations, r.path(p))
	}
	return locations
}

// image returns an image's name, or the path of an image archive.
func (r *resolver) image(image scenariofile.Path) string {
	info, err := os.Stat(locate(image))
	if err == nil && !info.IsDir() || strings.HasPrefix(image.Text, ".") || strings.HasSuffix(image.Text, ".tar") {
		return r.path(image)
	}
	return image.Text
}
