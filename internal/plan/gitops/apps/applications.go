package apps

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/argocd"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// walkCharts reads, as an entry of its own, each chart below a folder that is the root of an app of apps.
func (s *search) walkCharts(dir string) {
	for _, chart := range s.treeOf(dir).charts {
		file := filepath.Join(chart, chartutil.ChartfileName)
		if s.covered.has(file) {
			continue
		}
		if rendered := argocd.RenderRoot(chart); rendered != nil {
			s.walk([]entry{{path: chart, files: []string{file}, isStrict: true, rendered: rendered}})
			s.covered.files[chart] = true
		}
	}
}

// addRendered adds the objects of an entry that is a chart.
func (u *unit) addRendered(e entry) {
	folder, _ := filepath.Rel(u.cluster.search.root, e.path) // both are absolute
	set := &manifest.Set{Files: map[string]string{}}
	set.AddBelow(filepath.ToSlash(folder), e.rendered)
	u.addObjects(set, build.Graph{})
	u.notes.Inputs = append(u.notes.Inputs, e.path)
}

// reading is one of a unit's declarations with its releases.
type reading struct {
	declaration *object
	releases    []gitops.Release
	consulted   []*object
}

// relateApplications drops the releases that an Application's neighbour in the unit leads to as well, as the root of an app
// of apps does from among its children. It then makes the others depend on those of earlier sync waves.
func relateApplications(readings []*reading) {
	readings = slices.DeleteFunc(slices.Clone(readings), func(r *reading) bool {
		return kube.ObjectKind(r.declaration.Unstructured).Group != kube.Application.Group
	})
	reach := map[*reading]int{}
	for _, r := range readings {
		for _, release := range r.releases {
			if release.At != r.declaration.position() {
				reach[r]++
			}
		}
	}
	type key struct {
		at userfile.Position
		id gitops.ID
	}
	claimedBy := map[key]*reading{}
	for _, r := range slices.SortedStableFunc(slices.Values(readings), func(a, b *reading) int { return reach[b] - reach[a] }) {
		r.releases = slices.DeleteFunc(r.releases, func(release gitops.Release) bool {
			k := key{release.At, release.ID}
			claimedBy[k] = cmp.Or(claimedBy[k], r)
			return claimedBy[k] != r
		})
	}

	waves := map[int][]*gitops.Release{}
	for _, r := range readings {
		wave := kube.SyncWave(r.declaration.GetAnnotations())
		waves[wave] = append(waves[wave], pointersTo(r.releases)...)
	}
	dependOnEarlierWaves(waves)
}

func pointersTo(releases []gitops.Release) []*gitops.Release {
	pointers := make([]*gitops.Release, len(releases))
	for i := range releases {
		pointers[i] = &releases[i]
	}
	return pointers
}

// maxEarlier bounds how many Applications are installed for the sake of one in a later wave.
const maxEarlier = 8

// dependOnEarlierWaves makes the Applications of each sync wave depend on those of the waves before. Where those are too
// many to install for each, it takes the ones that share its namespace, and notes a gap.
func dependOnEarlierWaves(waves map[int][]*gitops.Release) {
	var earlier []gitops.ID
	inNamespace := map[string][]gitops.ID{}
	for _, number := range slices.Sorted(maps.Keys(waves)) {
		for _, r := range waves[number] {
			needed := earlier
			if len(needed) > maxEarlier {
				needed = inNamespace[r.Namespace][:min(len(inNamespace[r.Namespace]), maxEarlier)]
				notes := gitops.Notes{Gaps: slices.Clone(r.Gaps)}
				const format = "Application/%s did not wait for %d of the Applications in earlier sync waves"
				notes.Lack(record.GapNotFollowed, format, r.App, len(earlier)-len(needed))
				r.Gaps = notes.Gaps
			}
			r.DependsOn = ordered.Add(slices.Clone(r.DependsOn), ordered.Without(needed, []gitops.ID{r.ID})...)
		}
		for _, r := range waves[number] {
			if errorOf(*r) == nil {
				earlier = append(earlier, r.ID)
				inNamespace[r.Namespace] = append(inNamespace[r.Namespace], r.ID)
			}
		}
	}
}
