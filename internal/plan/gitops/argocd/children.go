package argocd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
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
	p.onlyPrepares = !slices.ContainsFunc(own, doesWork)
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
	// A child in a folder is made of its own file there and of the kustomizations, and one in a chart of all that renders it.
	shared := a.release.Inputs
	if p.Objects != nil && p.paths != nil {
		shared = settingsOf(build.KustomizationIn(p.Dir), nil)
	}
	for i := range children {
		children[i].Inputs = slices.Concat(children[i].Inputs, shared, []string{children[i].At.File, a.finder.At.File})
	}
	a.children = append(a.children, children...)
	return nil
}

// settingsOf adds to a list a kustomization file, which may be "", those that it leads to, and their patches and the like.
func settingsOf(file string, files []string) []string {
	if !slices.Contains(gitops.KustomizationNames, filepath.Base(file)) || slices.Contains(files, file) {
		return files
	}
	k := build.ReadKustomization(file)
	files = slices.Concat(files, []string{file}, k.Settings)
	for _, listed := range slices.Concat(k.Resources, k.Components) {
		files = settingsOf(listed, files)
	}
	return files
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

// RenderRoot returns the objects that a chart in a folder renders with its default values, if it is the root of an app of
// apps: it has Applications or ApplicationSets, and beside them only such things as Namespaces. Otherwise it returns nil.
func RenderRoot(dir string) *manifest.Set {
	if !hasDeclaringTemplate(dir) {
		return nil
	}
	source := gitops.Sibling{Chart: chart.Source{Ref: dir}, Dir: dir, Release: filepath.Base(dir)}
	set, _ := renderIfDeclaring(source, "") // as a chart it shows why it does not render
	declares := func(doc manifest.Doc) bool { return gitops.DeclaresRelease(doc.Unstructured) }
	if set == nil || !slices.ContainsFunc(set.Docs, declares) || slices.ContainsFunc(set.Docs, doesWork) {
		return nil
	}
	return set
}

// doesWork reports whether an object is a workload, a hook, or a custom resource that is not for Argo CD or Flux.
func doesWork(doc manifest.Doc) bool {
	ref := kube.RefOf(doc.Unstructured)
	return (kube.IsWorkload(ref) || kube.IsCustomGroup(ref.Group) || doc.Hook != nil) && !gitops.IsToolObject(doc.Unstructured)
}

// withChildren returns the Application's own release and those of its children. They need it first if all that it has are
// such things as Namespaces and Secrets.
func (a *applicationReader) withChildren(parts []part) []gitops.Release {
	onlyPrepares := !slices.ContainsFunc(parts, func(p part) bool { return !p.onlyPrepares })
	for i := range a.children {
		child := &a.children[i]
		if onlyPrepares {
			child.DependsOn = ordered.Add(slices.Clone(child.DependsOn), a.release.ID)
		}
	}
	return append([]gitops.Release{a.release}, a.children...)
}

// childrenAlone returns the children of an Application that has no other objects. The first one that can be installed
// reports what there is to say about the Application.
func (a *applicationReader) childrenAlone() []gitops.Release {
	first := &a.children[max(0, slices.IndexFunc(a.children, isInstallable))]
	first.Unchecked = slices.Concat(a.release.Unchecked, first.Unchecked)
	first.Sync.WithoutFinalizer = slices.Concat(a.release.Sync.WithoutFinalizer, first.Sync.WithoutFinalizer)
	return a.children
}

func isInstallable(r gitops.Release) bool {
	return r.Err == nil && (r.Chart.Ref != "" || r.Manifests != nil || r.Plain != nil)
}
