package adopt

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// settingsOf is the inverse of loading a scenario file. It returns the settings that, saved in a file in dir, would load as s.
// It leaves out "only", "allow" and "expect".
func settingsOf(s *scenario.Scenario, dir string) scenariofile.Settings {
	settings := scenariofile.Settings{
		Description: s.Description,
		Report:      s.Report,
		Installer:   s.Installer,
		Images:      s.Images,
		LoadImages:  relativePaths(dir, s.LoadImages),
		Workloads:   s.Workloads,
		StandInCRDs: falseIf(s.NoStandInCRDs),
		Severity:    s.Policy.Severity,
		Requires:    packageEntries(ownRequires(s), dir),
		Objects:     inlineObjects(s.Objects),
	}
	if releases := packageEntries(s.Packages(), dir); len(releases) == 1 {
		settings.Package = releases[0].Package
	} else {
		settings.Releases = releases
	}
	if s.Install != (scenario.Install{}) {
		settings.Install = &scenariofile.Install{Wait: falseIf(s.Install.NoWait), Hooks: falseIf(s.Install.NoHooks)}
	}
	if s.Uninstall != (scenario.Uninstall{}) {
		settings.Uninstall = &scenariofile.Uninstall{
			Wait:        s.Uninstall.Wait,
			Hooks:       falseIf(s.Uninstall.NoHooks),
			Cascade:     s.Uninstall.Cascade,
			KeepHistory: s.Uninstall.KeepHistory,
		}
	}
	if cluster := s.ArgoCluster; cluster.Name != "" || len(cluster.Labels)+len(cluster.Annotations) > 0 {
		settings.ArgoCluster = &cluster
	}
	if len(s.Samples.Manifests) > 0 || len(s.Samples.Except) > 0 {
		settings.Samples = &scenariofile.Samples{Manifests: relativePaths(dir, s.Samples.Manifests), Except: s.Samples.Except}
	}
	for _, source := range s.Sources {
		settings.Sources = append(settings.Sources, scenariofile.Folder{Name: source.Name, Path: relativePath(dir, source.Path)})
	}
	for _, standIn := range s.StandIns {
		entry := scenariofile.StandIn{Kind: standIn.Kind, ReleaseAfter: standIn.ReleaseAfter.String()}
		settings.StandIns = append(settings.StandIns, entry)
	}
	for _, step := range s.AfterInstall {
		settings.AfterInstall = append(settings.AfterInstall, stepEntry(step, dir))
	}
	for _, probe := range s.Probes {
		settings.Probes = append(settings.Probes, string(probe))
	}
	if s.UpgradeFrom != nil {
		settings.UpgradeFrom = new(packageEntry(*s.UpgradeFrom, dir).Source)
	}
	return settings
}

// ownRequires returns a scenario's "requires" without what its releases under test bring along.
func ownRequires(s *scenario.Scenario) []scenario.Package {
	return slices.DeleteFunc(slices.Clone(s.Requires), func(required scenario.Package) bool {
		return required.Declared != nil && slices.ContainsFunc(s.Packages(), func(p scenario.Package) bool {
			return p.Declared != nil && p.Declared.Origin == required.Declared.Origin
		})
	})
}

// packageEntries returns the entries for a list of releases. The releases that were read from
// HelmRelease or Application files share one entry, which names those files.
func packageEntries(packages []scenario.Package, dir string) []scenariofile.Requirement {
	var entries []scenariofile.Requirement
	writtenOrigins := map[*scenario.Package]bool{}
	for _, p := range packages {
		if p.Declared != nil {
			origin := p.Declared.Origin
			if writtenOrigins[origin] {
				continue
			}
			writtenOrigins[origin] = true
			p = *origin
		}
		entries = append(entries, scenariofile.Requirement{Package: packageEntry(p, dir)})
	}
	return entries
}

func packageEntry(p scenario.Package, dir string) scenariofile.Package {
	entry := scenariofile.Package{App: p.App, Release: p.Release, Namespace: p.Namespace}
	entry.Manifests = relativePaths(dir, p.Manifests)
	// Helm reads each number in a values file as a float, so only "set" can keep an integer an integer.
	entry.Set = scenariofile.IntegerSets(p.Values)
	entry.Values = withoutIntegers(p.Values)
	if p.Chart.Ref != "" {
		name := relativePath(dir, p.Chart.Ref)
		name.Text = withoutCredentials(name.Text)
		entry.Chart = &scenariofile.Chart{Name: name, Repo: withoutCredentials(p.Chart.Repo), Version: p.Chart.Version}
	}
	return entry
}

func stepEntry(step scenario.Step, dir string) scenariofile.Step {
	return scenariofile.Step{
		Manifests: relativePaths(dir, step.Manifests),
		Objects:   inlineObjects(step.Objects),
		Fate:      string(step.Fate),
		WaitFor:   step.WaitFor,
		Condition: step.Condition,
		Field:     step.Field,
		Patch:     step.Patch,
		With:      step.With,
		Status:    step.Status,
		Owner:     step.Owner,
	}
}

func inlineObjects(objects []scenario.Object) []scenariofile.Object {
	var entries []scenariofile.Object
	for _, object := range objects {
		entries = append(entries, scenariofile.Object{Fields: scenariofile.Values(object)})
	}
	return entries
}

// falseIf returns the value of a setting that is true by default: false if it is off, and otherwise nil, which omits it.
func falseIf(off bool) *bool {
	if off {
		return new(false)
	}
	return nil
}

func relativePaths(dir string, paths []string) []scenariofile.Path {
	var relative []scenariofile.Path
	for _, path := range paths {
		relative = append(relative, relativePath(dir, path))
	}
	return relative
}

// relativePath makes an absolute path relative to dir. It keeps anything else, such as a URL, as it is.
func relativePath(dir, path string) scenariofile.Path {
	relative, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsAbs(path) {
		return scenariofile.Path{Text: path}
	}
	relative = filepath.ToSlash(relative)
	if !strings.HasPrefix(relative, ".") {
		relative = "./" + relative
	}
	return scenariofile.Path{Text: relative}
}

// withoutCredentials removes the user and the password from a URL, because a scenario file is meant to be committed.
func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return address
	}
	parsed.User = nil
	return parsed.String()
}

// withoutIntegers returns a copy of values without the integers, and without the maps that held nothing else.
func withoutIntegers(values map[string]any) map[string]any {
	rest := map[string]any{}
	for key, value := range values {
		switch typed := value.(type) {
		case int64:
			continue
		case map[string]any:
			inner := withoutIntegers(typed)
			if len(inner) > 0 || len(typed) == 0 {
				rest[key] = inner
			}
		default:
			rest[key] = value
		}
	}
	return rest
}
