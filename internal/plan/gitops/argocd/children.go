package argocd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// This file follows an app of apps: an Application whose objects are further declarations.

// followDeclarations reads the declarations among a source's objects, and takes them out of what it installs.
func (a *applicationReader) followDeclarations(p *part) error {
	set := p.Objects
	if set == nil {
		var err error
		if set, err = renderIfDeclaring(p.Sibling, a.release.Namespace); set == nil {
			return atKey(err, "path")
		}
	}
	own := slices.DeleteFunc(slices.Clone(set.Docs), func(doc manifest.Doc) bool { return gitops.IsToolObject(doc.Unstructured) })
	p.onlyPrepares = !slices.ContainsFunc(own, func(doc manifest.Doc) bool {
		ref := kube.RefOf(doc.Unstructured)
		return kube.IsWorkload(ref) || kube.IsCustomGroup(ref.Group) || doc.Hook != nil
	})
	if len(own) == len(set.Docs) {
		return nil
	}
	if p.Objects != nil {
		p.Objects = &manifest.Set{Docs: own, Files: set.Files}
	} else {
		p.Template.Omit = kube.ArgoCDKinds
		p.onlyDeclares = len(own) == 0
	}
	if slices.Contains(a.finder.Parents, p.key) { // an enclosing Application is reading the same files
		return nil
	}

	finder := a.finder
	if p.key != "" {
		finder.Parents = append(slices.Clone(finder.Parents), p.key)
	}
	if p.Dir == "" { // the templates of a downloaded chart are not on disk, so the Application's own file stands for them
		set = declaredAt(set, filepath.Base(finder.At.File), finder.At.Line)
	}
	children := a.nested(cmp.Or(p.Dir, finder.StartDir), set, finder)
	for i := range children {
		// A child of a folder depends only on its own file there, and one of a chart on all that renders it.
		if p.paths == nil {
			children[i].Inputs = ordered.Add(slices.Clone(children[i].Inputs), a.release.Inputs...)
		}
		children[i].Inputs = ordered.Add(children[i].Inputs, children[i].At.File)
	}
	a.children = append(a.children, children...)
	return nil
}

// declaredAt returns a copy of a set in which all objects come from one line of a file.
func declaredAt(set *manifest.Set, file string, line int) *manifest.Set {
	docs := slices.Clone(set.Docs)
	for i := range docs {
		docs[i].Source.File = file
		docs[i].Source.Line = line
	}
	return &manifest.Set{Docs: docs}
}

// declaringKind matches the line of a template that begins an Application or an ApplicationSet.
var declaringKind = regexp.MustCompile(`(?m)^kind: *["']?Application(Set)?\b`)

// hasDeclaringTemplate reports whether a chart in a folder, or one of its unpacked subcharts, has a template of an
// Application or an ApplicationSet.
func hasDeclaringTemplate(dir string) bool {
	found := false
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		isTemplate := slices.Contains([]string{".yaml", ".yml", ".tpl"}, filepath.Ext(name))
		if err == nil && !entry.IsDir() && isTemplate {
			text := gitops.ReadHead(filepath.Join(dir, name))
			found = bytes.Contains(text, []byte(kube.Application.Group)) && declaringKind.Match(text)
		}
		if found {
			return fs.SkipAll
		}
		return nil // loading the chart reports what cannot be read
	})
	return found
}

// renderIfDeclaring renders a chart that seems to hold Applications, and otherwise returns nil. The sign of one that would have
// to be downloaded is a repoURL among the values.
func renderIfDeclaring(source gitops.Sibling, namespace string) (*manifest.Set, error) {
	hasTemplate := source.Dir != "" && hasDeclaringTemplate(source.Dir)
	values, _ := json.Marshal(source.Values) // they were read from YAML
	if source.Dir != "" {
		values = append(values, gitops.ReadHead(filepath.Join(source.Dir, chartutil.ValuesfileName))...)
	}
	if !hasTemplate && !bytes.Contains(values, []byte("repoURL")) {
		return nil, nil
	}
	release := chart.Release{Release: source.Release, Namespace: cmp.Or(namespace, "argocd"), Values: source.Values}
	release.Template = source.Template
	var set *manifest.Set
	var err error
	if release.Chart, err = chart.Load(source.Chart); err == nil {
		set, err = release.Prerender(chartutil.DefaultCapabilities.KubeVersion.Version)
	}
	if !hasTemplate || chart.Unreachable(err) {
		return set, nil // it is installed as any other chart, which reports the error
	}
	return set, err
}

// ReadChart returns the releases of the Applications and ApplicationSets that a chart in a folder renders with its default
// values, as the root of an app of apps does. It returns nil for any other chart.
func ReadChart(dir string, finder gitops.Finder, nested gitops.Reader) []gitops.Release {
	if !hasDeclaringTemplate(dir) {
		return nil
	}
	set, _ := renderIfDeclaring(gitops.Sibling{Chart: chart.Source{Ref: dir}, Dir: dir, Release: "apps"}, "")
	if set == nil { // as a chart it shows why it does not render
		return nil
	}
	releases := nested(dir, set, finder)
	for i := range releases {
		releases[i].Inputs = ordered.Add(releases[i].Inputs, dir)
	}
	return releases
}

// withChildren returns the Application's own release and those of its children. They need it first if all that it has are
// such things as Namespaces and Secrets.
func (a *applicationReader) withChildren(parts []part) []gitops.Release {
	onlyPrepares := !slices.ContainsFunc(parts, func(p part) bool { return !p.onlyPrepares })
	for i := range a.children {
		child := &a.children[i]
		child.Inputs = ordered.Add(child.Inputs, a.finder.At.File)
		if onlyPrepares {
			child.DependsOn = ordered.Add(slices.Clone(child.DependsOn), a.release.ID)
		}
	}
	return append([]gitops.Release{a.release}, a.children...)
}

// childrenAlone returns the children of an Application that has no other objects. The first one that can be installed
// reports what there is to say about the Application.
func (a *applicationReader) childrenAlone() []gitops.Release {
	for i := range a.children {
		a.children[i].Inputs = ordered.Add(a.children[i].Inputs, a.finder.At.File)
	}
	first := &a.children[max(0, slices.IndexFunc(a.children, isInstallable))]
	first.Unchecked = slices.Concat(a.release.Unchecked, first.Unchecked)
	first.Sync.WithoutFinalizer = slices.Concat(a.release.Sync.WithoutFinalizer, first.Sync.WithoutFinalizer)
	return a.children
}

func isInstallable(r gitops.Release) bool {
	return r.Err == nil && (r.Chart.Ref != "" || r.Manifests != nil || r.Plain != nil)
}

// maxEarlier bounds how many Applications are installed for the sake of one in a later wave.
const maxEarlier = 8

// DependOnEarlierWaves makes the Applications of each sync wave depend on those of the waves before. Where those are too
// many to install for each, it takes the ones that share its namespace, and notes a gap.
func DependOnEarlierWaves(waves [][]gitops.Release) {
	var earlier []gitops.ID
	inNamespace := map[string][]gitops.ID{}
	for _, wave := range waves {
		for i := range wave {
			r := &wave[i]
			needed := earlier
			if len(needed) > maxEarlier {
				needed = inNamespace[r.Namespace][:min(len(inNamespace[r.Namespace]), maxEarlier)]
				const format = "%d Applications of earlier sync waves were not installed before Application/%s"
				r.Unchecked = append(r.Unchecked, fmt.Sprintf(format, len(earlier)-len(needed), r.App))
			}
			others := slices.DeleteFunc(slices.Clone(needed), func(id gitops.ID) bool { return id == r.ID })
			r.DependsOn = ordered.Add(slices.Clone(r.DependsOn), others...)
		}
		for _, r := range wave {
			if isInstallable(r) {
				earlier = append(earlier, r.ID)
				inNamespace[r.Namespace] = append(inNamespace[r.Namespace], r.ID)
			}
		}
	}
}
