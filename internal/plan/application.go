package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// addSources gives a chart's bundle the options and the other sources of the Application that declares it.
func (b *Bundle) addSources() error {
	sync := b.Declared.Sync
	if b.Installer != catalog.ArgoCD {
		if len(sync.Siblings) > 0 {
			b.noteNotInstalled("the other sources of %s's Application were not installed, since only Argo CD joins them", b.ReleaseName())
		}
		return nil
	}
	b.Template = sync.Template
	for _, source := range sync.Siblings {
		sibling := chart.Sibling{Objects: source.Objects, Folder: b.pathTo(source)}
		if source.Objects == nil {
			loaded, err := chart.Load(source.Chart)
			if err != nil {
				return err
			}
			sibling.Release = chart.Release{Chart: loaded, Values: source.Values, Template: source.Template}
			if source.Release != b.ReleaseName() { // otherwise it follows a probe that renames the release
				sibling.Release.Release = source.Release
			}
		}
		b.Siblings = append(b.Siblings, sibling)
	}
	return nil
}

// pathTo returns the path from the bundle's chart to another source. A chart without a folder counts as one at the root of
// the repository.
func (b *Bundle) pathTo(source gitops.Sibling) string {
	if path, err := filepath.Rel(b.Dir, source.Dir); err == nil && b.Dir != "" {
		return filepath.ToSlash(path)
	}
	return "../" + cmp.Or(repository.Relative(source.Dir), filepath.Base(source.Chart.Ref))
}

// noteApplications notes each Application that a pre-rendered chart has, since it was not followed when the scenario was
// read. If an Application declares the chart, they are also left out of it, as those that were followed are.
func (b *Bundle) noteApplications() {
	if b.Objects == nil {
		return
	}
	for _, doc := range b.Objects.Docs {
		if kind := kube.ObjectKind(doc.Unstructured); kind == kube.Application || kind == kube.ApplicationSet {
			b.noteNotInstalled("%s, which the chart of %s renders, was not followed", kube.RefOf(doc.Unstructured), b.ReleaseName())
		}
	}
	if b.Installer == catalog.ArgoCD && b.Declared.Object != nil {
		b.Template.Omit = kube.ArgoCDKinds
		b.Objects.Docs = slices.DeleteFunc(b.Objects.Docs, func(doc manifest.Doc) bool {
			return slices.Contains(b.Template.Omit, kube.ObjectKind(doc.Unstructured))
		})
	}
}

func (b *Bundle) noteNotInstalled(format string, args ...any) {
	gap := record.Gap{Kind: record.GapNotInstalled, Message: fmt.Sprintf(format, args...)}
	b.Declared.Gaps = append(slices.Clone(b.Declared.Gaps), gap)
}
