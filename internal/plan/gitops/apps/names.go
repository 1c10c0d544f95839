package apps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// variant holds the copies of an app that install the same, as in two clusters that give it the same values.
type variant struct {
	name  string
	nodes []*node
}

// nameVariants groups the copies of each app, and names each group: after the app, and if it has several, also after what
// sets the group apart.
func nameVariants(nodes []*node) []*variant {
	byName := map[string][]*node{}
	for _, n := range nodes {
		byName[n.name] = append(byName[n.name], n)
	}
	var all []*variant
	for _, n := range nodes {
		if namesakes := byName[n.name]; namesakes[0] == n {
			all = append(all, qualify(groupEqual(namesakes))...)
		}
	}
	return all
}

func groupEqual(nodes []*node) []*variant {
	if len(nodes) == 1 {
		return []*variant{{nodes[0].name, nodes}}
	}
	var variants []*variant
	byContent := map[string]*variant{}
	for _, n := range nodes {
		content := n.content()
		if byContent[content] == nil {
			byContent[content] = &variant{name: n.name}
			variants = append(variants, byContent[content])
		}
		byContent[content].nodes = append(byContent[content].nodes, n)
	}
	return variants
}

// content returns a text that is equal for two apps if a run of either would install the same.
func (n *node) content() string {
	if n.err != nil {
		return n.err.Error()
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	for _, r := range n.releases {
		var declaration struct{ Spec map[string]any }
		_ = json.Unmarshal(r.Object, &declaration) // a release without one has no spec
		for _, key := range []string{"interval", "dependsOn", "values", "valuesFrom", "destination", "source", "sources"} {
			delete(declaration.Spec, key)
		}
		r.At, r.Cluster, r.DependsOn, r.Object = userfile.Position{}, "", nil, nil
		r.Unchecked, r.Gaps, r.Inputs, r.Sync.WithoutFinalizer = nil, nil, nil, nil
		if r.Plain != nil {
			r.Plain = &manifest.Set{Docs: r.Plain.Docs}
		}
		_ = encoder.Encode([]any{r, declaration}) // all of it was read from YAML
	}
	for _, o := range n.after {
		_ = encoder.Encode([]any{gitops.IDOf(o.Unstructured), o.Object["spec"], o.Object["data"]})
	}
	return text.String()
}

// qualify adds to the names of an app's variants the first thing in which all of them differ.
func qualify(variants []*variant) []*variant {
	if len(variants) == 1 {
		return variants
	}
	var entries, declaredClusters, namespaces, units, numbers []string
	for i, v := range variants {
		n := v.nodes[0]
		entries = append(entries, n.unit.cluster.entry.path)
		declared := ""
		if len(n.releases) > 0 {
			declared = n.releases[0].Cluster
		}
		declaredClusters = append(declaredClusters, declared)
		namespaces = append(namespaces, cmp.Or(n.namespace(), n.id.Namespace))
		units = append(units, n.unit.newPlainNode().name)
		numbers = append(numbers, fmt.Sprint(i+1))
	}
	clusters := distinctParts(entries)
	var both []string
	for i := range variants {
		both = append(both, path.Join(clusters[i], namespaces[i]))
	}
	choices := [][]string{declaredClusters, clusters, namespaces, units, both, numbers}
	chosen := choices[slices.IndexFunc(choices, areDistinct)]
	for i, v := range variants {
		v.name += "/" + chosen[i]
	}
	return variants
}

func areDistinct(names []string) bool {
	return !slices.Contains(names, "") && len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

// distinctParts returns some paths without the elements that all of them begin or end with.
func distinctParts(paths []string) []string {
	var split [][]string
	for _, p := range paths {
		if gitops.IsManifestName(p) {
			p = strings.TrimSuffix(p, filepath.Ext(p))
		}
		split = append(split, strings.Split(strings.TrimSuffix(filepath.ToSlash(p), "/flux-system"), "/"))
	}
	for range 2 { // the second time from the end
		for !slices.ContainsFunc(split, func(elements []string) bool { return len(elements) < 2 || elements[0] != split[0][0] }) {
			for i := range split {
				split[i] = split[i][1:]
			}
		}
		for _, elements := range split {
			slices.Reverse(elements)
		}
	}
	var parts []string
	for _, elements := range split {
		parts = append(parts, path.Join(elements...))
	}
	return parts
}
