package gitops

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
	"github.com/lifecycle/lifecycle/internal/sys/child"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

var helmfileName = regexp.MustCompile(`^(.*[.-])?helmfile([.-].*)?\.(ya?ml(\.gotmpl)?|d)$`)

// IsHelmfile reports whether a path is named as a helmfile, or as a folder of them, is.
func IsHelmfile(path string) bool { return helmfileName.MatchString(filepath.Base(path)) }

// state is a document of "helmfile build".
type state struct {
	Namespace    string
	HelmDefaults uninstalling `yaml:"helmDefaults"`
	Repositories []struct{ Name, URL string }
	Releases     []helmfileRelease
}

type uninstalling struct {
	DeleteWait *bool `yaml:"deleteWait"`
	Cascade    string
}

type helmfileRelease struct {
	Name, Namespace, Chart, Version string
	Installed                       *bool
	Needs                           []string
	uninstalling                    `yaml:",inline"`
	Set                             []setting
	SetString                       []setting `yaml:"setString"`
	// Other has the keys with which helmfile would install a chart of its own making.
	Other map[string]yaml.Node `yaml:",inline"`
}

type setting struct {
	Name, Value, File string
	Values            []string
}

// ReadHelmfile returns the releases of a helmfile, in the order of their install. It runs the
// helmfile program, which runs whatever the file says: only a file that the user named may come here.
func ReadHelmfile(path string) ([]Release, error) {
	whole := userfile.Position{File: path}
	built, err := helmfile(path, "build")
	if err != nil {
		return nil, whole.Errorf("%w", err)
	}
	dir, err := os.MkdirTemp("", "lifecycle-helmfile-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if _, err := helmfile(path, "write-values", "--skip-deps", "--output-file-template", filepath.Join(dir, "{{ .Release.Namespace }}_{{ .Release.Name }}.yaml")); err != nil {
		return nil, whole.Errorf("%w", err)
	}
	var all []Release
	for _, document := range strings.Split("\n"+built, "\n---\n#  Source: ")[1:] {
		file, text, _ := strings.Cut(document, "\n")
		var s state
		if err := yaml.Unmarshal([]byte(text), &s); err != nil {
			return nil, whole.Errorf("helmfile build printed what cannot be read: %w", err)
		}
		source, _ := userfile.Read(file) // it only gives the lines
		for _, declared := range s.Releases {
			if declared.Installed != nil && !*declared.Installed {
				continue
			}
			at := userfile.Position{File: file}
			if found := regexp.MustCompile(`\bname:\s*["']?` + regexp.QuoteMeta(declared.Name) + `["']?\s*[\n,}#]`).FindIndex(source); found != nil {
				at.Line = 1 + bytes.Count(source[:found[0]], []byte("\n"))
			}
			r, err := s.release(declared, filepath.Dir(file), dir)
			if err != nil {
				return nil, at.Errorf("release %s: %w", declared.Name, err)
			}
			r.At, r.Inputs = at, append(r.Inputs, file)
			all = append(all, r)
		}
	}
	if len(all) == 0 {
		return nil, whole.Errorf("it installs no release")
	}
	return inOrder(all)
}

func helmfile(path string, args ...string) (string, error) {
	var out, said bytes.Buffer
	cmd := exec.Command("helmfile", append([]string{"--no-color", "--file", path}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, &said
	if err := child.Run(cmd); errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("reading a helmfile takes the helmfile program, and helm for it to call; put both on the PATH")
	} else if err != nil {
		return "", fmt.Errorf("helmfile %s failed: %s", args[0], cmp.Or(strings.TrimSpace(said.String()), err.Error()))
	}
	return out.String(), nil
}

// release resolves one of a file in dir, whose merged values are in another folder.
func (s state) release(declared helmfileRelease, dir, values string) (Release, error) {
	for _, key := range []string{"jsonPatches", "strategicMergePatches", "transformers", "dependencies", "forceNamespace"} {
		if _, has := declared.Other[key]; has {
			return Release{}, fmt.Errorf(`with %s, helmfile installs a chart of its own making; test the output of "helmfile template" as plain manifests`, key)
		}
	}
	namespace, wait := cmp.Or(s.Namespace, declared.Namespace), cmp.Or(declared.DeleteWait, s.HelmDefaults.DeleteWait)
	r := Release{
		Installer: catalog.Helm, Name: declared.Name, Namespace: namespace, Values: map[string]any{}, id: namespace + "/" + declared.Name,
		Chart:         Chart{Ref: declared.Chart, Version: declared.Version},
		WaitForDelete: wait != nil && *wait, Cascade: cmp.Or(declared.Cascade, s.HelmDefaults.Cascade),
	}
	for _, need := range declared.Needs {
		parts := append([]string{namespace}, strings.Split(need, "/")...)
		r.needs = append(r.needs, strings.Join(parts[len(parts)-2:], "/"))
	}
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	repository, name, _ := strings.Cut(declared.Chart, "/")
	if _, err := os.Stat(inDir(declared.Chart)); err == nil {
		r.Chart = Chart{Ref: inDir(declared.Chart)}
	} else if i := slices.IndexFunc(s.Repositories, func(r struct{ Name, URL string }) bool { return r.Name == repository }); i >= 0 {
		r.Chart = remoteChart(s.Repositories[i].URL, name, declared.Version)
	} else if strings.HasPrefix(declared.Chart, ".") || name == "" {
		return r, fmt.Errorf("the chart %s: no such file or folder", declared.Chart)
	}
	written := filepath.Join(values, namespace+"_"+declared.Name+".yaml")
	text, err := userfile.Read(written)
	if err == nil {
		err = r.mergeText("its values", text)
	}
	escape := strings.NewReplacer(",", `\,`, "{", `\{`, "}", `\}`).Replace
	for i, set := range slices.Concat(declared.Set, declared.SetString) {
		value := escape(set.Value)
		if len(set.Values) > 0 {
			value = "{" + strings.ReplaceAll(escape(strings.Join(set.Values, "\x00")), "\x00", ",") + "}"
		}
		if set.File != "" {
			err = errors.Join(err, r.setFile(set.Name, inDir(set.File)))
		} else {
			err = errors.Join(err, r.set(set.Name, value, i >= len(declared.Set)))
		}
	}
	return r, err
}
