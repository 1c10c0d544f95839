// Package helmfile reads the releases of a helmfile, with the help of the helmfile program.
package helmfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/child"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// helmfileState is one YAML document in the output of "helmfile build".
type helmfileState struct {
	Namespace    string
	HelmDefaults helmfileDefaults `yaml:"helmDefaults"`
	// OtherKeys holds the remaining keys.
	OtherKeys    map[string]yaml.Node `yaml:",inline"`
	Repositories []struct{ Name, URL string }
	Releases     []helmfileRelease
}

type helmfileDefaults struct {
	DeleteWait *bool `yaml:"deleteWait"`
	Cascade    string
	// OtherKeys holds the remaining keys.
	OtherKeys map[string]yaml.Node `yaml:",inline"`
}

type helmfileRelease struct {
	Name, Namespace, Chart, Version, Condition string
	Installed                                  *bool
	Needs                                      []string
	Hooks                                      []helmfileHook
	DeleteWait                                 *bool `yaml:"deleteWait"`
	Cascade                                    string
	Set                                        []helmfileSetValue
	SetString                                  []helmfileSetValue `yaml:"setString"`
	// OtherKeys holds the remaining keys.
	OtherKeys map[string]yaml.Node `yaml:",inline"`
}

type helmfileHook struct {
	Events  []string
	Command string
}

// helmfileSetValue is an entry of "set" or "setString". It has one of Value, File and Values.
type helmfileSetValue struct {
	Name, Value, File string
	Values            []string
}

// chartifyKeys are the keys of a release with which helmfile generates a new chart, and installs that one.
var chartifyKeys = []string{"jsonPatches", "strategicMergePatches", "transformers", "dependencies", "forceNamespace"}

// CheckSyntax returns the first YAML syntax error in a helmfile or a folder of them.
// It runs no program, and so it skips a file that is a template.
func CheckSyntax(path string) error {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	for _, file := range files {
		text := gitops.ReadHead(file)
		if text == nil || !gitops.IsManifestName(file) || bytes.Contains(text, []byte("{{")) {
			continue
		}
		if err := gitops.CheckSyntax(file); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the releases of a helmfile, in install order. It runs the helmfile program,
// which runs any command in the file. So call it only for a file that the user has named.
func Read(path string) ([]gitops.Release, error) {
	wholeFile := userfile.Position{File: path}
	built, err := runHelmfile(path, "build")
	if err != nil {
		return nil, cmp.Or(CheckSyntax(path), wholeFile.Errorf("%w", err))
	}
	valuesDir, err := os.MkdirTemp("", "lifecycle-helmfile-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(valuesDir) }()
	valuesFile := mergedValuesFile(valuesDir, "{{ .Release.Namespace }}", "{{ .Release.Name }}")
	if _, err := runHelmfile(path, "write-values", "--skip-deps", "--output-file-template", valuesFile); err != nil {
		return nil, wholeFile.Errorf("%w", err)
	}

	var all []gitops.Release
	// Each document of the output begins with a comment that names the file that it comes from.
	for _, document := range strings.Split("\n"+built, "\n---\n#  Source: ")[1:] {
		file, text, _ := strings.Cut(document, "\n")
		var state helmfileState
		if err := yaml.Unmarshal([]byte(text), &state); err != nil {
			return nil, wholeFile.Errorf("helmfile build printed what cannot be read: %w", err)
		}
		releases, err := state.releases(file, valuesDir)
		if err != nil {
			return nil, err
		}
		all = append(all, releases...)
	}
	if len(all) == 0 {
		return nil, wholeFile.Errorf("it installs no release")
	}
	return gitops.SortByDependencies(all)
}

// mergedValuesFile returns the file to which "helmfile write-values" writes all values of one release.
func mergedValuesFile(valuesDir, namespace, release string) string {
	return filepath.Join(valuesDir, namespace+"_"+release+".yaml")
}

// runHelmfile runs a command of the helmfile program on a file, and returns its standard output.
func runHelmfile(path string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("helmfile", append([]string{"--no-color", "--file", path}, args...)...)
	cmd.Env = download.ChildEnvironment()
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := child.Run(cmd)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("reading a helmfile takes the helmfile program, and helm for it to call; put both on the PATH")
	case err != nil && download.WasRefused(stderr.String()):
		return "", fmt.Errorf("helmfile needs a remote file: %w", download.ErrOffline)
	case err != nil:
		return "", fmt.Errorf("helmfile %s failed: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return stdout.String(), nil
}

// releases returns the releases that the state of one file installs.
func (s helmfileState) releases(file, valuesDir string) ([]gitops.Release, error) {
	text, _ := userfile.Read(file) // the text is needed only for line numbers in errors
	var all []gitops.Release
	for _, declared := range s.Releases {
		if s.isTurnedOff(declared, valuesDir) {
			continue
		}
		position := userfile.Position{File: file, Line: lineOfRelease(text, declared.Name)}
		r, err := s.release(declared, filepath.Dir(file), valuesDir)
		if err != nil {
			return nil, position.Errorf("release %s: %w", declared.Name, err)
		}
		r.At = position
		r.Inputs = slices.Concat(r.Inputs, []string{file}, filesNamed(filepath.Dir(file), s.OtherKeys, declared.OtherKeys))
		r.Gaps = s.gapsOf(declared)
		all = append(all, r)
	}
	return all, nil
}

// isTurnedOff reports whether a release is not installed. "helmfile build" lists one whose condition is false like any other,
// but "helmfile write-values" skips it.
func (s helmfileState) isTurnedOff(declared helmfileRelease, valuesDir string) bool {
	valuesFile := mergedValuesFile(valuesDir, cmp.Or(s.Namespace, declared.Namespace), declared.Name)
	return declared.Installed != nil && !*declared.Installed || declared.Condition != "" && !gitops.Exists(valuesFile)
}

// filesNamed returns the files that the values of some mappings name, such as values files. They start at dir.
func filesNamed(dir string, mappings ...map[string]yaml.Node) []string {
	var pending []*yaml.Node
	for _, mapping := range mappings {
		for _, key := range []string{"values", "secrets", "bases", "environments"} {
			pending = append(pending, new(mapping[key]))
		}
	}
	var files []string
	for ; len(pending) > 0; pending = pending[1:] {
		pending = append(pending, pending[0].Content...)
		path := relativeTo(dir, pending[0].Value)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && !filepath.IsAbs(pending[0].Value) {
			files = append(files, path)
		}
	}
	return files
}

// lineOfRelease returns the line of a helmfile that names a release, or 0. The file may be a template, so it is not parsed.
func lineOfRelease(text []byte, name string) int {
	match := regexp.MustCompile(`\bname:\s*["']?` + regexp.QuoteMeta(name) + `["']?\s*[\n,}#]`).FindIndex(text)
	if match == nil {
		return 0
	}
	return 1 + bytes.Count(text[:match[0]], []byte("\n"))
}

// release converts one entry of "releases". dir is the folder of its helmfile.
func (s helmfileState) release(declared helmfileRelease, dir, valuesDir string) (gitops.Release, error) {
	for _, key := range chartifyKeys {
		if _, found := declared.OtherKeys[key]; found {
			const format = `with %s, helmfile installs a chart of its own making; ` +
				`test the output of "helmfile template" as plain manifests`
			return gitops.Release{}, fmt.Errorf(format, key)
		}
	}
	chart, err := s.chartOf(declared, dir)
	if err != nil {
		return gitops.Release{}, err
	}
	namespace := cmp.Or(s.Namespace, declared.Namespace)
	deleteWait := cmp.Or(declared.DeleteWait, s.HelmDefaults.DeleteWait)
	r := gitops.Release{
		Installer:     catalog.Helm,
		Name:          declared.Name,
		Namespace:     namespace,
		Chart:         chart,
		Values:        map[string]any{},
		WaitForDelete: deleteWait != nil && *deleteWait,
		Cascade:       cmp.Or(declared.Cascade, s.HelmDefaults.Cascade),
		ID:            gitops.ID{Namespace: namespace, Name: declared.Name},
		App:           declared.Name,
	}
	for _, need := range declared.Needs {
		// A need is [[CONTEXT/]NAMESPACE/]NAME, and the namespace defaults to the release's own.
		parts := append([]string{namespace}, strings.Split(need, "/")...)
		r.DependsOn = append(r.DependsOn, gitops.ID{Namespace: parts[len(parts)-2], Name: parts[len(parts)-1]})
	}
	if err := mergeHelmfileValues(&r, declared, dir, valuesDir); err != nil {
		return gitops.Release{}, err
	}
	return r, nil
}

// chartOf returns a release's chart. It is a local path, or in one of the helmfile's repositories, or else left to Helm.
func (s helmfileState) chartOf(declared helmfileRelease, dir string) (gitops.Chart, error) {
	if path := relativeTo(dir, declared.Chart); gitops.Exists(path) {
		return gitops.Chart{Ref: path}, nil
	}
	repositoryName, chartName, _ := strings.Cut(declared.Chart, "/")
	for _, repository := range s.Repositories {
		if repository.Name == repositoryName {
			return gitops.RemoteChart(repository.URL, chartName, declared.Version), nil
		}
	}
	if strings.HasPrefix(declared.Chart, ".") || chartName == "" {
		return gitops.Chart{}, fmt.Errorf("the chart %s: no such file or folder", declared.Chart)
	}
	return gitops.Chart{Ref: declared.Chart, Version: declared.Version}, nil
}

// relativeTo joins a relative path to dir, and leaves an absolute one as it is.
func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// mergeHelmfileValues merges the values that helmfile wrote for a release, and then its "set" and "setString".
func mergeHelmfileValues(r *gitops.Release, declared helmfileRelease, dir, valuesDir string) error {
	text, err := userfile.Read(mergedValuesFile(valuesDir, r.Namespace, r.Name))
	if err != nil {
		return err
	}
	errs := []error{r.MergeValuesText("its values", text)}
	for i, entry := range slices.Concat(declared.Set, declared.SetString) {
		if entry.File != "" {
			errs = append(errs, r.SetValueFromFile(entry.Name, relativeTo(dir, entry.File)))
			continue
		}
		if entry.Value == "" && len(entry.Values) == 0 || entry.isReference() { // helmfile passes no flag for an empty value
			continue
		}
		asString := i >= len(declared.Set)
		errs = append(errs, r.SetValue(entry.Name, entry.flagValue(), asString))
	}
	return errors.Join(errs...)
}

var escapeSetValue = strings.NewReplacer(",", `\,`, "{", `\{`, "}", `\}`).Replace

// flagValue returns the entry's value, or its list of values, in the syntax of Helm's --set.
func (entry helmfileSetValue) flagValue() string {
	if len(entry.Values) == 0 {
		return escapeSetValue(entry.Value)
	}
	var items []string
	for _, value := range entry.Values {
		items = append(items, escapeSetValue(value))
	}
	return "{" + strings.Join(items, ",") + "}"
}
