package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// images replaces the images in objects, and keeps those at hand from being pulled.
type images struct {
	replacements []replacement
	local        map[string]bool
	// invented maps the images that only a made-up chart version names to the real ones.
	invented  map[string]string
	pullNever bool
	// keys says of each key of the run whether it has matched.
	keys *sync.Map
}

type replacement struct {
	key   string
	image string
}

func newImages(patterns map[string]string, pullNever bool, keys *sync.Map) images {
	i := images{local: map[string]bool{}, invented: map[string]string{}, pullNever: pullNever, keys: keys}
	i.addLoaded([]string{cluster.ToolboxImage})
	for pattern, image := range patterns {
		i.replacements = append(i.replacements, replacement{pattern, image})
		keys.LoadOrStore(pattern, false)
		i.addLoaded([]string{image})
	}
	// The longest pattern is taken to be the most specific.
	slices.SortFunc(i.replacements, func(a, b replacement) int {
		return cmp.Or(len(b.key)-len(a.key), cmp.Compare(a.key, b.key))
	})
	return i
}

func (i images) addLoaded(names []string) {
	for _, image := range names {
		i.local[cluster.CanonicalImage(image)] = true
	}
}

// keepTags has a set's images stay what they are where their tag follows a version that was raised.
func (i images) keepTags(set *manifest.Set, raised map[string]string) {
	var real []string
	for _, doc := range set.Docs {
		if pod := kube.PodTemplate(doc.Unstructured); pod != nil {
			for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				real = append(real, c.Image)
			}
		}
	}
	for old, next := range raised {
		for _, image := range real {
			if invented := strings.ReplaceAll(image, old, next); !slices.Contains(real, invented) {
				i.invented[invented] = image
			}
		}
	}
}

// spellings returns the ways in which a key may name an image: as written and in full, each with and without its digest.
func spellings(image string) []string {
	tagged, _, _ := strings.Cut(image, "@")
	full := cluster.CanonicalImage(tagged)
	short := strings.TrimPrefix(strings.TrimPrefix(full, "index.docker.io/"), "library/")
	return []string{image, tagged, full, strings.TrimPrefix(full, "index."), short}
}

// substitute returns what takes an image's place: its replacement, or the loaded image that it pins by digest, or itself.
func (i images) substitute(image string) string {
	names := spellings(image)
	for _, r := range i.replacements {
		// A key with no tag stands for every tag.
		if slices.ContainsFunc(names, func(name string) bool {
			return glob.Match(r.key, name) || glob.Match(r.key, name[:max(0, strings.LastIndex(name, ":"))])
		}) {
			i.keys.Store(r.key, true)
			return r.image
		}
	}
	if tagged := names[1]; i.local[cluster.CanonicalImage(tagged)] && !i.local[cluster.CanonicalImage(image)] {
		return tagged
	}
	return image
}

// tellUnusedImages names the keys of "images" that matched nothing in the whole run.
func (r *Runner) tellUnusedImages() {
	var unused []string
	for key, used := range r.imageKeys.Range {
		if !used.(bool) {
			unused = append(unused, key.(string))
		}
	}
	if r.imageKeys.Clear(); len(unused) > 0 {
		slices.Sort(unused)
		_, _ = fmt.Fprintf(r.options.Cluster.Notices, "no image matched %s, so nothing was replaced for it\n", prose.List(unused, "or"))
	}
}

// replace changes every "image" in an object, a custom resource's too.
func (i images) replace(fields map[string]any) {
	if image, ok := fields["image"].(string); ok {
		fields["image"] = i.substitute(cmp.Or(i.invented[image], image))
	}
	for key, value := range fields {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for _, item := range items {
			if nested, ok := item.(map[string]any); ok && key != "labels" && key != "annotations" && key != "matchLabels" {
				i.replace(nested)
				if isList && (key == "containers" || key == "initContainers") {
					i.setPullPolicy(nested)
				}
			}
		}
	}
}

func (i images) setPullPolicy(container map[string]any) {
	const key = "imagePullPolicy"
	image, hasImage := container["image"].(string)
	switch {
	case hasImage && i.local[cluster.CanonicalImage(image)]:
		container[key] = string(corev1.PullIfNotPresent)
	case hasImage && i.pullNever:
		container[key] = string(corev1.PullNever)
	case !hasImage && container[key] != nil && (i.pullNever || len(i.local) > 1):
		delete(container, key) // an upgrade's patch, which would undo our change
	}
}
