package run

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/manifest"
)

// images replaces the images in objects, and keeps those at hand from being pulled.
type images struct {
	replacements []replacement
	local        map[string]bool
	// invented maps the images that only a made-up chart version names to the real ones.
	invented  map[string]string
	pullNever bool
}

type replacement struct {
	pattern *regexp.Regexp
	image   string
}

func newImages(patterns map[string]string, pullNever bool) images {
	i := images{local: map[string]bool{}, invented: map[string]string{}, pullNever: pullNever}
	i.addLoaded([]string{cluster.ToolboxImage})
	for pattern, image := range patterns {
		expression := "^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$"
		i.replacements = append(i.replacements, replacement{regexp.MustCompile(expression), image})
		i.addLoaded([]string{image})
	}
	// The longest pattern is taken to be the most specific.
	slices.SortFunc(i.replacements, func(a, b replacement) int {
		return cmp.Or(len(b.pattern.String())-len(a.pattern.String()), cmp.Compare(a.pattern.String(), b.pattern.String()))
	})
	return i
}

func (i images) addLoaded(names []string) {
	for _, image := range names {
		i.local[canonical(image)] = true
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

// canonical makes "redis" and "docker.io/library/redis:latest" the same.
func canonical(image string) string {
	if ref, err := name.ParseReference(image); err == nil {
		return ref.Name()
	}
	return image
}

// replace changes every "image" in an object, a custom resource's too.
func (i images) replace(fields map[string]any) {
	if image, ok := fields["image"].(string); ok {
		image = cmp.Or(i.invented[image], image)
		fields["image"] = image
		if at := slices.IndexFunc(i.replacements, func(r replacement) bool { return r.pattern.MatchString(image) }); at >= 0 {
			fields["image"] = i.replacements[at].image
		}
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
	case hasImage && i.local[canonical(image)]:
		container[key] = string(corev1.PullIfNotPresent)
	case hasImage && i.pullNever:
		container[key] = string(corev1.PullNever)
	case !hasImage && container[key] != nil && (i.pullNever || len(i.local) > 1):
		delete(container, key) // an upgrade's patch, which would undo our change
	}
}
