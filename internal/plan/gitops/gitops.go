// Package gitops reads the files with which Flux, Argo CD and helmfile declare
// releases, and finds each one's chart, values, names and place in the order.
package gitops

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Release is one that is declared.
type Release struct {
	// At is where it is declared.
	At userfile.Position
	// Installer is its tool's, and Object its HelmRelease or Application as JSON.
	Installer string
	Object    json.RawMessage

	// Either Chart says where its chart is, or Manifests is the folder of an Application's plain objects.
	Chart     Chart
	Manifests []string
	// Namespace is empty where the declaration leaves it open.
	Name, Namespace string
	Values          map[string]any

	NoWait, NoInstallHooks                    bool
	WaitForDelete, NoDeleteHooks, KeepHistory bool
	Cascade                                   string
	// Unchecked says what of the declaration is not followed.
	Unchecked []string
	// Inputs are the further files that it was read from.
	Inputs []string

	// id is what others call it, and needs are those that come before it.
	id    string
	needs []string
	wave  int
}

// Chart is scenario.Chart.
type Chart struct{ Ref, Repo, Version string }

// Source is a folder that stands for a source or a repository, in whose name * matches anything.
type Source struct{ Name, Path string }

// DeclaresRelease reports whether an object declares a release.
func DeclaresRelease(u *unstructured.Unstructured) bool {
	return kube.ObjectKind(u) == kube.HelmRelease || kube.ObjectKind(u) == kube.Application
}

// IsToolObject reports whether an object means something only to Flux or Argo CD.
func IsToolObject(u *unstructured.Unstructured) bool {
	kind := kube.ObjectKind(u)
	return strings.HasSuffix(kind.Group, ".fluxcd.io") || kind.Group == kube.Application.Group && (strings.HasPrefix(kind.Kind, "App"))
}

// Read returns the releases that objects declare, in the order of their install. Their files are named from base.
func Read(base string, set *manifest.Set, finder Finder) ([]Release, error) {
	finder.TopDir = base
	return read(base, set, finder, nil)
}

// read is Read within the folders of some Applications.
func read(base string, set *manifest.Set, finder Finder, within []string) (all []Release, _ error) {
	finder.Objects = slices.Clone(finder.Objects)
	for _, doc := range set.Docs {
		finder.Objects = append(finder.Objects, doc.Unstructured)
	}
	var groups [][]Release
	for _, doc := range set.Docs {
		at := userfile.Position{File: filepath.Join(base, doc.Source.File), Line: doc.Source.Line}
		finder.StartDir = filepath.Dir(at.File)
		var found []Release
		var err error
		switch kube.ObjectKind(doc.Unstructured) {
		case kube.HelmRelease:
			var r Release
			r, err = FromHelmRelease(doc.Unstructured, finder)
			found = []Release{r}
		case kube.Application:
			found, err = fromApplication(doc.Unstructured, finder, within)
		default:
			continue
		}
		if err != nil {
			if fault, ok := errors.AsType[keyError](err); ok {
				at.Line = lineOf(set.Files[doc.Source.File], at.Line, fault.path)
			}
			return nil, at.Errorf("%s: %w", kube.RefOf(doc.Unstructured), err)
		}
		for i := range found {
			found[i].At, found[i].wave = cmp.Or(found[i].At, at), kube.SyncWave(doc.GetAnnotations())
		}
		groups = append(groups, found)
	}
	slices.SortStableFunc(groups, func(a, b []Release) int { return a[0].wave - b[0].wave })
	return inOrder(slices.Concat(groups...))
}

// keyError is an error about a key of a declaration.
type keyError struct {
	error
	// path are words that stand on the lines down to it.
	path []string
}

func (e keyError) Unwrap() error { return e.error }

func at(err error, path ...string) error { return keyError{err, path} }

// lineOf follows words down a document of a file, whose "kind:" is on a line.
func lineOf(text string, line int, path []string) int {
	lines := strings.Split(text, "\n")
	for _, word := range path {
		rest := lines[min(max(line-1, 0), len(lines)):]
		i := slices.IndexFunc(rest, func(l string) bool { return strings.Contains(l, word) || strings.HasPrefix(l, "---") })
		if i < 0 || line == 0 || strings.HasPrefix(rest[i], "---") {
			break
		}
		line += i
	}
	return line
}

// inOrder puts each release after those that it needs, and otherwise keeps their order.
func inOrder(releases []Release) (sorted []Release, _ error) {
	done := make([]bool, len(releases))
	var visit func(i int, path []string) error
	visit = func(i int, path []string) error {
		r := releases[i]
		if from := slices.Index(path, r.id); from >= 0 {
			return r.At.Errorf("the releases wait for each other: %s", strings.ReplaceAll(strings.TrimPrefix(strings.Join(append(path[from:], r.id), " → "), "/"), " /", " "))
		} else if done[i] {
			return nil
		}
		for _, need := range r.needs {
			other := slices.IndexFunc(releases, func(r Release) bool { return r.id == need })
			if other < 0 {
				r.Unchecked = append(r.Unchecked, fmt.Sprintf("%s depends on %s, which is not among the files that were named, and was not installed", r.Name, strings.TrimPrefix(need, "/")))
			} else if err := visit(other, append(path, r.id)); err != nil {
				return err
			}
		}
		r.needs, done[i] = nil, true // an enclosing Application sorts them again
		sorted = append(sorted, r)
		return nil
	}
	for i := range releases {
		if err := visit(i, nil); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

// decode reads an object into its tool's type.
func decode[T any](u *unstructured.Unstructured) (*T, json.RawMessage, error) {
	body, err := u.MarshalJSON()
	if err != nil {
		return nil, nil, err
	}
	into := new(T)
	err = json.Unmarshal(body, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = at(fmt.Errorf("%s cannot be of the type %s", mismatch.Field, mismatch.Value), strings.Split(strings.ReplaceAll(mismatch.Field, ".", ":.")+":", ".")...)
	}
	return into, body, err
}

// mergeFile merges a values file into values.
func (r *Release) mergeFile(path string) error {
	text, err := userfile.Read(path)
	if err != nil {
		return err
	}
	r.Inputs = append(r.Inputs, path)
	return r.mergeText(path, text)
}

func (r *Release) mergeText(name string, text []byte) error {
	values, err := scenariofile.ParseValues(name, text)
	scenariofile.MergeValues(r.Values, values)
	return err
}
