package adopt

import (
	"cmp"
	"fmt"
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

// folderNameCleaner turns a scenario's name into the name of a single folder.
var folderNameCleaner = strings.NewReplacer("/", "-", `\`, "-", "..", "-")

// ScenarioFiles returns the file in which each scenario is to be saved. One scenario goes into dir itself,
// and several get a subfolder each. It fails if dir is not writable, or if saving would overwrite a file.
func ScenarioFiles(dir string, scenarios []*scenario.Scenario) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, s := range scenarios {
		folder := dir
		if len(scenarios) > 1 {
			folder = filepath.Join(dir, folderNameCleaner.Replace(s.Name))
		}
		for _, name := range []string{"scenario.yaml", "scenario.yml", plantedFile, samplesFile} {
			path := filepath.Join(folder, name)
			if exists(path) || slices.Contains(files, path) {
				return nil, fmt.Errorf("--save-scenario would overwrite %s; name another folder", userfile.Display(path))
			}
		}
		files = append(files, filepath.Join(folder, "scenario.yaml"))
	}
	if err := checkWritable(dir); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", userfile.Display(dir), userfile.Cause(err))
	}
	return files, nil
}

// exists reports whether anything is at a path, even a broken link.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkWritable checks that dir can be written or created. It does not create dir,
// so that a run which saves nothing leaves nothing behind.
func checkWritable(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); os.IsNotExist(err) && parent != dir {
		return checkWritable(parent)
	}
	temp, err := os.MkdirTemp(dir, ".lifecycle-")
	if err != nil {
		return err
	}
	return os.Remove(temp)
}

// Run holds the command-line options that a scenario was run with and that a scenario file cannot express.
type Run struct {
	FailOn judge.Severity
	// ChoseKubernetes and ChoseHelm are set if the user chose the version of Kubernetes or of Helm. Only then is the
	// saved scenario limited to that version.
	ChoseKubernetes, ChoseHelm bool
	// Flags lists the other command-line flags that are needed to repeat the run.
	Flags []string
}

// SaveScenario writes a scenario file with the settings of s, and with an "expect" entry for each finding that made s fail.
func SaveScenario(path string, s *scenario.Scenario, outcome report.Scenario, run Run) error {
	dir := filepath.Dir(path)
	settings := regressionSettings(s, outcome, run, dir)
	planted, err := plantedManifests(outcome.Recording)
	if err != nil {
		return err
	}
	if planted != "" {
		step := scenariofile.Step{Manifests: []scenariofile.Path{{Text: "./" + plantedFile}}, Fate: string(record.FateAny)}
		settings.AfterInstall = append(settings.AfterInstall, step)
	}
	samples, err := sampleManifests(outcome.Recording)
	if err != nil {
		return err
	}
	if samples != "" {
		settings.Samples = &scenariofile.Samples{Manifests: []scenariofile.Path{{Text: "./" + samplesFile}}, Except: s.Samples.Except}
	}
	file, err := withVariants(settings, outcome.Findings)
	if err != nil {
		return err
	}
	body, err := encodeYAML(file)
	if err != nil {
		return err
	}
	header := howToRepeat(outcome.Recording.Environment, run)
	if len(file.Expect)+len(file.Cases) > 0 {
		header += "# It passes while the fault is there. Once that is fixed, remove \"expect\".\n"
	}

	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for name, text := range map[string]string{plantedFile: planted, samplesFile: samples} {
		if text == "" {
			continue
		}
		if err := userfile.Write(filepath.Join(dir, name), []byte(text)); err != nil {
			return err
		}
	}
	return userfile.Write(path, []byte(header+body))
}

// regressionSettings returns a scenario's settings, limited to the versions that ran and expecting the outcome's findings.
func regressionSettings(s *scenario.Scenario, outcome report.Scenario, run Run, dir string) scenariofile.Settings {
	settings := settingsOf(s, dir)
	// With a range of versions, or with none, a remote chart would later resolve to a newer
	// version that no longer has the fault.
	isUnpinnedRemote := settings.Chart != nil && s.Declared == nil && !filepath.IsAbs(s.Chart.Ref) && !namesOneVersion(s.Chart.Ref)
	if isUnpinnedRemote {
		settings.Chart.Version = cmp.Or(outcome.Recording.Release.ChartVersion, settings.Chart.Version)
	}
	env := outcome.Recording.Environment
	only := scenariofile.Only(s.Only)
	if run.ChoseKubernetes {
		only.Kubernetes = sameMinorVersion(env.Kubernetes)
	}
	if run.ChoseHelm && env.Helm != "" {
		only.Helm = sameMinorVersion(env.Helm)
	}
	if only != (scenariofile.Only{}) {
		settings.Only = &only
	}
	for _, rule := range outcome.UsedAllow {
		settings.Allow = append(settings.Allow, scenariofile.Rule(rule))
	}
	withOwnValues := slices.DeleteFunc(slices.Clone(outcome.Findings), func(f judge.Finding) bool { return len(f.Values) > 0 })
	settings.Expect = rulesFor(withOwnValues, run.FailOn, "")
	return settings
}

// namesOneVersion reports whether a chart's address has a tag or a digest, or is that of an archive.
func namesOneVersion(address string) bool {
	lastElement := address[strings.LastIndex(address, "/")+1:]
	return strings.ContainsAny(lastElement, ":@") || strings.HasSuffix(lastElement, ".tgz")
}

// sameMinorVersion returns a constraint such as "~1.30" for the version 1.30.3, or "" for an invalid version.
func sameMinorVersion(version string) string {
	parsed, err := semver.NewVersion(version)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("~%d.%d", parsed.Major(), parsed.Minor())
}

// howToRepeat returns a YAML comment that names the platform of a run and the command that repeats it.
func howToRepeat(env record.Environment, run Run) string {
	platform := fmt.Sprintf("%s with Kubernetes %s", env.Cluster, env.Kubernetes)
	if env.Helm != "" {
		platform += " and Helm " + env.Helm
	}
	command := append([]string{"lifecycle run ."}, run.Flags...)
	if run.ChoseKubernetes {
		command = append(command, "--kubernetes-version", env.Kubernetes)
	}
	if run.ChoseHelm && env.Helm != "" {
		command = append(command, "--helm-binary", "PATH/TO/helm-"+env.Helm)
	}
	return fmt.Sprintf("# Recorded on %s. To repeat that, in this folder:\n#   %s\n", platform, strings.Join(command, " "))
}
