package judge

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const hookAnnotation = "hook-annotation"

var _ = define(definition{
	name:    hookAnnotation,
	summary: "A hook's annotation says something that Helm does not know.",
	doc: `Helm takes a mistake in these annotations without a word. It drops an object altogether if any one of its events is unknown, so the hook never runs. It ignores an unknown delete policy, and then applies no default either. It reads a weight that is no whole number as 0, and passes over a mistyped key.

Not a fault: Helm 2's "crd-install" on a CRD that crds/ has too. Helm 2's "test-failure" is a warning.

To fix it, write the nearest real name, which the finding gives.`,
	eachCode: true,
	run: func(rel *index.Release) (found []*fault) {
		for i := range rel.Dropped {
			found = append(found, unknownEvents(rel, &rel.Dropped[i])...)
		}
		for _, m := range rel.Manifests.All {
			found = slices.Concat(found, mistypedKeys(rel, m), mistypedValues(rel, m))
		}
		return found
	},
})

// synonyms are the words that people take for Helm's, and that no distance would lead to.
var synonyms = strings.NewReplacer(
	"uninstall", "delete", "remove", "delete", "destroy", "delete", "deletion", "delete", "update", "upgrade", "deploy", "install",
	"before-", "pre-", "after-", "post-", "presync", "pre-install", "postsync", "post-install", "test-failure", "test",
)

// corrected returns a list with the nearest known item in the place of each unknown one, and those.
func corrected(list string, known []string, reword func(string) string) (fixed, unknown []string) {
	for _, item := range kube.SplitAnnotation(list) {
		if !slices.Contains(known, item) {
			unknown = append(unknown, item)
		}
		for _, word := range strings.FieldsFunc(item, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";|[]", r) }) {
			if meant := cmp.Or(suggest.Nearest(reword(word), known), suggest.Nearest("hook-"+word, known)); meant != "" {
				fixed = ordered.Add(fixed, meant)
			}
		}
	}
	return fixed, unknown
}

func annotationFault(rel *index.Release, m *record.Manifest, key string) *fault {
	f := newFault(rel, rel.Manifests.InstalledRef(m))
	f.static, f.Source = true, m.Source
	f.state("%s: %q", key, kube.Metadata(m.Body).Annotations[key])
	return f
}

func unknownEvents(rel *index.Release, m *record.Manifest) []*fault {
	fixed, unknown := corrected(kube.Metadata(m.Body).Annotations[kube.HookAnnotation], kube.HookEvents, synonyms.Replace)
	f, t := annotationFault(rel, m, kube.HookAnnotation), template(rel, m)
	f.is("event", "Helm knows no event %q, so it drops the object and says nothing: it is never created.", unknown[0])
	switch {
	case unknown[0] == "crd-install" && rel.Manifests.Get(f.Object) != nil:
		return nil
	case unknown[0] == "crd-install":
		f.remedy(t.Place(t.Annotation(kube.HookAnnotation)), "Move it to the chart's crds/ folder: that event was Helm 2's.")
	case len(fixed) > 0:
		f.remedy(t.Annotate(kube.HookAnnotation, strings.Join(fixed, ",")), "Write %s.", strings.Join(fixed, ","))
	default:
		f.remedy(t.Place(t.Annotation(kube.HookAnnotation)), "Write one of %s, or leave the annotation out.", prose.List(kube.HookEvents[:8], "or"))
	}
	if unknown[0] == "test-failure" {
		f.Severity = Warning
	}
	return []*fault{f}
}

var policyWords = strings.NewReplacer("successful", "succeeded", "success", "succeeded", "completed", "succeeded", "failure", "failed", "hook-create", "hook-creation")

func mistypedValues(rel *index.Release, m *record.Manifest) (found []*fault) {
	if m.Hook == nil {
		return nil
	}
	annotations := kube.Metadata(m.Body).Annotations
	fixed, unknown := corrected(annotations[kube.DeleteAnnotation], kube.DeletePolicyNames, policyWords.Replace)
	if unknown = ordered.Without(unknown, []string{""}); len(unknown) > 0 {
		f, t := annotationFault(rel, m, kube.DeleteAnnotation), template(rel, m)
		f.is("delete-policy", "Helm knows no delete policy %q, and ignores it.", unknown[0])
		if f.remedy(t.Place(t.Annotation(kube.DeleteAnnotation)), "Write any of %s.", prose.List(kube.DeletePolicyNames, "and")); len(fixed) > 0 {
			f.remedy(t.Annotate(kube.DeleteAnnotation, strings.Join(fixed, ",")), "Write %s.", strings.Join(fixed, ","))
		}
		found = append(found, f)
	}
	if weight := annotations[kube.WeightAnnotation]; weight != "" && !wholeNumber.MatchString(weight) {
		f, t := annotationFault(rel, m, kube.WeightAnnotation), template(rel, m)
		f.is("weight", "Its weight is no whole number, so Helm takes it for 0.")
		f.remedy(t.Place(t.Annotation(kube.WeightAnnotation)), `Write a whole number in quotes, such as "-5".`)
		if meant := numberWithin.FindString(strings.NewReplacer("−", "-", "–", "-", " ", "").Replace(weight)); meant != "" {
			f.remedy(t.Annotate(kube.WeightAnnotation, strconv.Quote(meant)), "Write %q.", meant)
		}
		found = append(found, f)
	}
	return found
}

var (
	wholeNumber  = regexp.MustCompile(`^[+-]?\d+$`)
	numberWithin = regexp.MustCompile(`-?\d+`)
)

func mistypedKeys(rel *index.Release, m *record.Manifest) (found []*fault) {
	known := []string{kube.HookAnnotation, kube.WeightAnnotation, kube.DeleteAnnotation, kube.KeepAnnotation, "helm.sh/hook-output-log-policy"}
	if !bytes.Contains(m.Body, []byte("/hook")) && !bytes.Contains(m.Body, []byte("/resource")) {
		return nil // most have nothing of the kind, and decoding them all is slow
	}
	annotations := kube.Metadata(m.Body).Annotations
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		meant := suggest.Nearest(key, known)
		// "helm.sh/hook-delete-timeout" was Helm 2's, and does no harm.
		if _, has := annotations[meant]; meant == "" || has || !strings.HasPrefix(key, "helm") || !prose.Mentions(key, "hook", "policy") || strings.HasSuffix(key, "timeout") {
			continue
		}
		f, t := annotationFault(rel, m, key).is("key", "Helm knows no annotation %s, and ignores it.", key), template(rel, m)
		f.remedy(t.Rewrite(t.Annotation(key), func(text string) string { return strings.Replace(text, key, meant, 1) }), "Write %s.", meant)
		found = append(found, f)
	}
	return found
}
