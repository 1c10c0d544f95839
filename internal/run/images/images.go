// Package images replaces the images in an installer's objects, as a scenario's "images" says,
// and keeps the node from pulling those that it already has.
package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// Replacer changes the images and pull policies of one lifecycle's objects.
type Replacer struct {
	// rules are ordered with the most specific first.
	rules []rule
	// onNode holds the canonical names of the images that need no pull.
	onNode map[string]bool
	// realImages maps each image name that results from a made-up chart version to the image that really exists.
	realImages map[string]string
	pullNever  bool
	usage      *Usage
}

// rule is one entry of the scenario's "images". Its key may contain "*".
type rule struct{ key, replacement string }

// NewReplacer returns a replacer for a scenario's "images". It notes in usage which keys match.
func NewReplacer(replacements map[string]string, pullNever bool, usage *Usage) *Replacer {
	r := &Replacer{onNode: map[string]bool{}, realImages: map[string]string{}, pullNever: pullNever, usage: usage}
	r.AddLoaded(cluster.ToolboxImage)
	for key, replacement := range replacements {
		r.rules = append(r.rules, rule{key, replacement})
		r.AddLoaded(replacement)
		usage.matched.LoadOrStore(key, false)
	}
	// The longest key is taken to be the most specific.
	slices.SortFunc(r.rules, func(a, b rule) int { return cmp.Or(len(b.key)-len(a.key), cmp.Compare(b.key, a.key)) })
	return r
}

// AddLoaded notes images that the node has.
func (r *Replacer) AddLoaded(names ...string) {
	for _, name := range names {
		r.onNode[cluster.CanonicalImage(name)] = true
	}
}

// KeepTags prepares for an upgrade to a made-up chart version. An image whose tag follows the chart's version would not
// exist, so it is replaced by the installed image. raisedVersions maps each real version to the made-up one.
func (r *Replacer) KeepTags(installed *manifest.Set, raisedVersions map[string]string) {
	var real []string
	for _, doc := range installed.Docs {
		if pod := kube.PodTemplate(doc.Unstructured); pod != nil {
			for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				real = append(real, container.Image)
			}
		}
	}
	for version, raised := range raisedVersions {
		for _, image := range real {
			madeUp := strings.ReplaceAll(image, version, raised)
			if !slices.Contains(real, madeUp) {
				r.realImages[madeUp] = image
			}
		}
	}
}

// Intercept replaces the images in the object that an installer sends.
func (r *Replacer) Intercept(_ context.Context, call proxy.Call) error {
	// In objects of these resources, a key named "image" is data or part of a schema.
	exempt := []string{"secrets", "configmaps", "customresourcedefinitions"}
	if call.Object != nil && !slices.Contains(exempt, call.Resource) {
		r.replaceIn(call.Object.Object)
	}
	return nil
}

// replaceIn changes every field named "image", at any depth, so that custom resources are covered too.
func (r *Replacer) replaceIn(object map[string]any) {
	if image, ok := object["image"].(string); ok {
		object["image"] = r.substitute(cmp.Or(r.realImages[image], image))
	}
	for key, value := range object {
		if key == "labels" || key == "annotations" || key == "matchLabels" {
			continue
		}
		switch value := value.(type) {
		case map[string]any:
			r.replaceIn(value)
		case []any:
			r.replaceInList(value, key == "containers" || key == "initContainers")
		}
	}
}

func (r *Replacer) replaceInList(items []any, areContainers bool) {
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			r.replaceIn(object)
			if areContainers {
				r.setPullPolicy(object)
			}
		}
	}
}

// substitute returns the replacement that a rule gives for an image. If no rule matches, it returns the image itself,
// without its digest if the node has the image only under its tag.
func (r *Replacer) substitute(image string) string {
	names := spellings(image)
	for _, rule := range r.rules {
		if slices.ContainsFunc(names, rule.matches) {
			r.usage.matched.Store(rule.key, true)
			return rule.replacement
		}
	}
	withoutDigest, _, _ := strings.Cut(image, "@")
	if r.onNode[cluster.CanonicalImage(withoutDigest)] && !r.onNode[cluster.CanonicalImage(image)] {
		return withoutDigest
	}
	return image
}

// matches reports whether the rule is for an image. A key without a tag stands for every tag.
func (r rule) matches(image string) bool {
	withoutTag := image[:max(0, strings.LastIndex(image, ":"))]
	return glob.Match(r.key, image) || glob.Match(r.key, withoutTag)
}

// spellings returns the ways in which a key may name an image: as written, without its digest, in full and in short.
func spellings(image string) []string {
	withoutDigest, _, _ := strings.Cut(image, "@")
	full := cluster.CanonicalImage(withoutDigest)
	short := strings.TrimPrefix(strings.TrimPrefix(full, "index.docker.io/"), "library/")
	return []string{image, withoutDigest, full, strings.TrimPrefix(full, "index."), short}
}

func (r *Replacer) setPullPolicy(container map[string]any) {
	const key = "imagePullPolicy"
	image, hasImage := container["image"].(string)
	changesPolicies := r.pullNever || len(r.onNode) > 1 // onNode always holds the toolbox image
	switch {
	case hasImage && r.onNode[cluster.CanonicalImage(image)]:
		container[key] = string(corev1.PullIfNotPresent)
	case hasImage && r.pullNever:
		container[key] = string(corev1.PullNever)
	case !hasImage && changesPolicies:
		delete(container, key) // the container is part of an upgrade's patch, which would undo our change of the policy
	}
}

// Usage tracks which keys of "images" have matched an image in any lifecycle. Its zero value is ready for concurrent use.
type Usage struct{ matched sync.Map }

// ReportUnused names the keys that have matched nothing, if there are any, and forgets all keys.
func (u *Usage) ReportUnused(w io.Writer) {
	var unused []string
	for key, matched := range u.matched.Range {
		if !matched.(bool) {
			unused = append(unused, key.(string))
		}
	}
	u.matched.Clear()
	if len(unused) > 0 {
		slices.Sort(unused)
		_, _ = fmt.Fprintf(w, "no image matched %s, so nothing was replaced for it\n", prose.List(unused, "or"))
	}
}
