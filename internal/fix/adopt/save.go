package adopt

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ScenarioFiles returns where in dir each scenario is to be saved: in dir itself,
// or for several in a folder each. It fails if one could not be, or is already there.
func ScenarioFiles(dir string, scenarios []*scenario.Scenario) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, s := range scenarios {
		folder := dir
		if len(scenarios) > 1 {
			folder = filepath.Join(dir, strings.NewReplacer("/", "-", `\`, "-", "..", "-").Replace(s.Name))
		}
		file := filepath.Join(folder, "scenario.yaml")
		for _, name := range []string{file, filepath.Join(folder, "scenario.yml"), filepath.Join(folder, plantedFile)} {
			if _, err := os.Lstat(name); err == nil || slices.Contains(files, name) {
				return nil, fmt.Errorf("--save-scenario would overwrite %s; name another folder", userfile.Display(name))
			}
		}
		files = append(files, file)
	}
	// The proof is made in the nearest folder that exists, so that a run that saves nothing leaves nothing.
	nearest := dir
	for _, err := os.Stat(nearest); os.IsNotExist(err) && nearest != filepath.Dir(nearest); _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	proof, err := os.MkdirTemp(nearest, ".lifecycle-")
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", userfile.Display(dir), userfile.Cause(err))
	}
	return files, os.Remove(proof)
}

// Run is what a run was given beyond its scenario.
type Run struct {
	FailOn judge.Severity
	// ChoseKubernetes and ChoseHelm are set if the user asked for the version.
	// Only then is a saved scenario held to it; otherwise it was chance.
	ChoseKubernetes, ChoseHelm bool
	// Flags are the others that it takes to repeat the run.
	Flags []string
}

// SaveScenario writes a scenario that runs as s did, and expects what failed it.
func SaveScenario(path string, s *scenario.Scenario, outcome report.Scenario, run Run) error {
	dir, recording := filepath.Dir(path), outcome.Recording
	settings := settingsOf(s, dir)
	// A range of versions, or none, would move on to a release that has the fix.
	if chart := settings.Chart; chart != nil && s.Declared == nil && !filepath.IsAbs(s.Chart.Ref) && !hasVersion(s.Chart.Ref) {
		chart.Version = cmp.Or(recording.Release.ChartVersion, chart.Version)
	}
	only, flags := needs(s, recording.Environment, run)
	if only != (scenariofile.Only{}) {
		settings.Only = &only
	}
	for _, rule := range outcome.UsedAllow {
		settings.Allow = append(settings.Allow, scenariofile.Rule(rule))
	}
	settings.Expect = appendRules(nil, outcome, run.FailOn, "")

	planted, err := plantedManifests(recording)
	if err != nil {
		return err
	} else if planted != "" {
		settings.AfterInstall = append(settings.AfterInstall, scenariofile.Step{Manifests: []scenariofile.Path{{Text: "./" + plantedFile}}, Fate: string(record.FateAny)})
	}
	body, err := encode(scenariofile.File{Version: scenariofile.Version, Settings: settings})
	if err != nil {
		return err
	}
	command := strings.Join(append([]string{"lifecycle run ."}, flags...), " ")
	header := fmt.Sprintf("# Recorded on %s. To repeat that, in this folder:\n#   %s\n", describe(recording.Environment), command)
	if len(settings.Expect) > 0 {
		header += "# It passes while the fault is there. Once that is fixed, remove \"expect\".\n"
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if planted != "" {
		if err := userfile.Write(filepath.Join(dir, plantedFile), []byte(planted)); err != nil {
			return err
		}
	}
	return userfile.Write(path, []byte(header+body))
}

// hasVersion reports whether an address itself names one version of a chart.
func hasVersion(ref string) bool {
	last := ref[strings.LastIndex(ref, "/")+1:]
	return strings.ContainsAny(last, ":@") || strings.HasSuffix(last, ".tgz")
}

func describe(env record.Environment) string {
	text := fmt.Sprintf("%s with Kubernetes %s", env.Cluster, env.Kubernetes)
	if env.Helm != "" {
		text += " and Helm " + env.Helm
	}
	return text
}

// needs returns the "only" of a saved scenario, and the flags that repeat its run.
func needs(s *scenario.Scenario, env record.Environment, run Run) (only scenariofile.Only, flags []string) {
	only, flags = scenariofile.Only(s.Only), slices.Clone(run.Flags)
	if run.ChoseKubernetes {
		only.Kubernetes = sameMinor(env.Kubernetes)
		flags = append(flags, "--kubernetes-version", env.Kubernetes)
	}
	if run.ChoseHelm && env.Helm != "" {
		only.Helm = sameMinor(env.Helm)
		flags = append(flags, "--helm-binary", "PATH/TO/helm-"+env.Helm)
	}
	return only, flags
}

func sameMinor(version string) string {
	v, err := semver.NewVersion(version)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("~%d.%d", v.Major(), v.Minor())
}

// settingsOf is the inverse of loading: it spells a scenario out for a file in dir.
func settingsOf(s *scenario.Scenario, dir string) scenariofile.Settings {
	settings := scenariofile.Settings{
		Description: s.Description, Report: s.Report,
		Installer: s.Installer, Images: s.Images, LoadImages: relative(dir, s.LoadImages...),
		Workloads: s.Workloads, StandInCRDs: offIf(s.NoStandInCRDs), Severity: s.Policy.Severity,
	}
	if s.Install != (scenario.Install{}) {
		settings.Install = &scenariofile.Install{Wait: offIf(s.Install.NoWait), Hooks: offIf(s.Install.NoHooks)}
	}
	if u := s.Uninstall; u != (scenario.Uninstall{}) {
		settings.Uninstall = &scenariofile.Uninstall{Wait: u.Wait, Hooks: offIf(u.NoHooks), Cascade: u.Cascade, KeepHistory: u.KeepHistory}
	}
	spellPackages(&settings, s, dir)
	for _, step := range s.AfterInstall {
		settings.AfterInstall = append(settings.AfterInstall, scenariofile.Step{
			Manifests: relative(dir, step.Manifests...), Fate: string(step.Fate), WaitFor: step.WaitFor, Patch: step.Patch, With: step.With,
			Objects: inline(step.Objects), Condition: step.Condition, Field: step.Field, Status: step.Status, Owner: step.Owner,
		})
	}
	for _, probe := range s.Probes {
		settings.Probes = append(settings.Probes, string(probe))
	}
	if s.UpgradeFrom != nil {
		settings.UpgradeFrom = new(packageOf(*s.UpgradeFrom, dir).Source)
	}
	return settings
}

func offIf(off bool) *bool {
	if off {
		return new(false)
	}
	return nil
}

func packageOf(p scenario.Package, dir string) scenariofile.Package {
	out := scenariofile.Package{Release: p.Release, Namespace: p.Namespace}
	out.Manifests, out.Values, out.Set = relative(dir, p.Manifests...), withoutIntegers(p.Values), scenariofile.IntegerSets(p.Values)
	if p.Chart.Ref != "" {
		out.Chart = &scenariofile.Chart{Name: relative(dir, p.Chart.Ref)[0], Repo: withoutLogin(p.Chart.Repo), Version: p.Chart.Version}
		out.Chart.Name.Text = withoutLogin(out.Chart.Name.Text)
	}
	return out
}

// relative makes those of the paths that are absolute relative to dir.
func relative(dir string, paths ...string) []scenariofile.Path {
	var out []scenariofile.Path
	for _, path := range paths {
		if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsAbs(path) {
			if path = filepath.ToSlash(rel); !strings.HasPrefix(path, ".") {
				path = "./" + path
			}
		}
		out = append(out, scenariofile.Path{Text: path})
	}
	return out
}

// withoutLogin keeps a password in an address out of a file that is to be committed.
func withoutLogin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return address
	}
	parsed.User = nil
	return parsed.String()
}

// withoutIntegers leaves out what "set" will give, so that no value stands in two places.
func withoutIntegers(values map[string]any) map[string]any {
	rest := map[string]any{}
	for key, value := range values {
		switch typed := value.(type) {
		case int64:
		case map[string]any:
			if inner := withoutIntegers(typed); len(inner) > 0 || len(typed) == 0 {
				rest[key] = inner
			}
		default:
			rest[key] = value
		}
	}
	return rest
}
