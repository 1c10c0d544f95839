package hooks

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-annotation",
	Summary: "A hook's annotation says something that Helm does not know.",
	Doc: `
Helm gives no warning of a mistake in these annotations. It drops an object altogether if any one of its events is unknown,
so the hook never runs. It ignores an unknown delete policy, and then applies no default either. It reads a weight that is
not a whole number as 0, and ignores a mistyped key, or one on a Job's pod template.

Not a fault: Helm 2's "crd-install" on a CRD that crds/ has too. Helm 2's "test-failure" is a warning.

To fix it, write the nearest real name, which the finding gives.`,
	OnePerCode: true,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for i := range rel.Dropped {
			drafts = append(drafts, unknownEvent(rel, &rel.Dropped[i]))
		}
		for _, m := range rel.Manifests.All {
			drafts = append(drafts, mistypedKey(rel, m), hookAnnotationOnPod(rel, m))
			if m.Hook != nil {
				drafts = append(drafts, unknownDeletePolicy(rel, m), invalidWeight(rel, m))
			}
		}
		return drafts
	},
})

// These map words that chart authors often write to the words that Helm knows. They differ too much to be found as typos.
var (
	eventSynonyms = strings.NewReplacer(
		"uninstall", "delete", "remove", "delete", "destroy", "delete", "deletion", "delete",
		"update", "upgrade", "deploy", "install", "before-", "pre-", "after-", "post-",
		"presync", "pre-install", "postsync", "post-install", "test-failure", "test",
	)
	deletePolicySynonyms = strings.NewReplacer(
		"successful", "succeeded", "success", "succeeded", "completed", "succeeded",
		"failure", "failed", "hook-create", "hook-creation",
	)
)

// correctList returns what the author of an annotation's list probably meant, and the items of the list that Helm does not know.
func correctList(list string, known []string, synonyms *strings.Replacer) (meant, unknown []string) {
	// People also separate items with these, where Helm takes only a comma.
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";|[]", r) }
	for _, item := range kube.SplitAnnotation(list) {
		if !slices.Contains(known, item) {
			unknown = append(unknown, item)
		}
		for _, word := range strings.FieldsFunc(item, isSeparator) {
			if nearest := cmp.Or(suggest.Nearest(synonyms.Replace(word), known), suggest.Nearest("hook-"+word, known)); nearest != "" {
				meant = ordered.Add(meant, nearest)
			}
		}
	}
	return meant, unknown
}

// wrongAnnotation returns a new draft whose evidence quotes one annotation of a manifest.
func wrongAnnotation(rel *index.Release, m *record.Manifest, key string) *finding.Draft {
	draft := finding.ForManifest(rel, m)
	draft.Source = m.Source
	draft.AddFact("%s: %q", key, annotationOf(m, key))
	return draft
}

func annotationOf(m *record.Manifest, key string) string {
	return kube.Metadata(m.Body).Annotations[key]
}

// unknownEvent returns the draft for an object that Helm dropped because of one of its events, or nil if that does no harm.
func unknownEvent(rel *index.Release, m *record.Manifest) *finding.Draft {
	meant, unknown := correctList(annotationOf(m, kube.HookAnnotation), kube.HookEvents, eventSynonyms)
	if len(unknown) == 0 {
		return nil
	}
	event := unknown[0]
	draft := wrongAnnotation(rel, m, kube.HookAnnotation)
	draft.Describe("event", "Helm knows no event %q, so it drops the object and says nothing: it is never created.", event)
	if event == "test-failure" {
		draft.Severity = finding.Warning
	}
	switch {
	case event == "crd-install" && rel.Manifests.Get(draft.Object) != nil:
		return nil
	case event == "crd-install":
		draft.Advise("Move it to the chart's crds/ folder: that event was Helm 2's.")
		draft.Propose(remedy.ShowAnnotation(m, kube.HookAnnotation))
	case len(meant) > 0:
		draft.Advise("Write %s.", strings.Join(meant, ",")).Propose(remedy.SetHookEvents(m, meant))
	default:
		lifecycleEvents := ordered.Without(kube.HookEvents, []string{"test", "test-success"})
		draft.Advise("Write one of %s, or leave the annotation out.", prose.List(lifecycleEvents, "or"))
		draft.Propose(remedy.ShowAnnotation(m, kube.HookAnnotation))
	}
	return draft
}

// unknownDeletePolicy returns the draft for a hook with a delete policy that Helm does not know, or nil.
func unknownDeletePolicy(rel *index.Release, m *record.Manifest) *finding.Draft {
	meant, unknown := correctList(annotationOf(m, kube.DeleteAnnotation), kube.DeletePolicyNames, deletePolicySynonyms)
	unknown = ordered.Without(unknown, []string{""})
	if len(unknown) == 0 {
		return nil
	}
	draft := wrongAnnotation(rel, m, kube.DeleteAnnotation)
	draft.Describe("delete-policy", "Helm knows no delete policy %q, and ignores it.", unknown[0])
	if policies := strings.Join(meant, ","); policies != "" {
		draft.Advise("Write %s.", policies).Propose(remedy.SetAnnotation(m, kube.DeleteAnnotation, policies))
	} else {
		draft.Advise("Write any of %s.", prose.List(kube.DeletePolicyNames, "and"))
		draft.Propose(remedy.ShowAnnotation(m, kube.DeleteAnnotation))
	}
	return draft
}

var (
	wholeNumber  = regexp.MustCompile(`^[+-]?\d+$`)
	numberWithin = regexp.MustCompile(`-?\d+`)
	// plainMinus replaces typographic dashes with a minus sign, and removes spaces such as one between the sign and the
	// digits.
	plainMinus = strings.NewReplacer("−", "-", "–", "-", " ", "")
)

// invalidWeight returns the draft for a hook whose weight is not a whole number, or nil.
func invalidWeight(rel *index.Release, m *record.Manifest) *finding.Draft {
	weight := annotationOf(m, kube.WeightAnnotation)
	if weight == "" || wholeNumber.MatchString(weight) {
		return nil
	}
	draft := wrongAnnotation(rel, m, kube.WeightAnnotation)
	draft.Describe("weight", "Its weight is no whole number, so Helm takes it for 0.")
	if meant, err := strconv.Atoi(numberWithin.FindString(plainMinus.Replace(weight))); err == nil {
		draft.Advise(`Write "%d".`, meant).Propose(remedy.SetHookWeight(m, meant))
	} else {
		draft.Advise(`Write a whole number in quotes, such as "-5".`).Propose(remedy.ShowAnnotation(m, kube.WeightAnnotation))
	}
	return draft
}

var helmAnnotations = []string{
	kube.HookAnnotation, kube.WeightAnnotation, kube.DeleteAnnotation, kube.KeepAnnotation, "helm.sh/hook-output-log-policy",
}

// mistypedKey returns the draft for the first annotation whose key is nearly one of Helm's, or nil.
func mistypedKey(rel *index.Release, m *record.Manifest) *finding.Draft {
	// Most manifests have nothing of the kind, and decoding them all would be slow.
	if !bytes.Contains(m.Body, []byte("/hook")) && !bytes.Contains(m.Body, []byte("/resource")) {
		return nil
	}
	annotations := kube.Metadata(m.Body).Annotations
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		// "helm.sh/hook-delete-timeout" was Helm 2's, and does no harm.
		meantForHelm := strings.HasPrefix(key, "helm") && prose.Mentions(key, "hook", "policy") && !strings.HasSuffix(key, "timeout")
		meant := suggest.Nearest(key, helmAnnotations)
		if _, present := annotations[meant]; !meantForHelm || meant == "" || present {
			continue
		}
		draft := wrongAnnotation(rel, m, key).Describe("key", "Helm knows no annotation %s, and ignores it.", key)
		draft.Detail = key
		draft.Advise("Write %s.", meant).Propose(remedy.RenameAnnotation(m, key, meant))
		return draft
	}
	return nil
}

// hookAnnotationOnPod returns the draft for a Job that is no hook, because the annotation is on its pod template, or nil.
func hookAnnotationOnPod(rel *index.Release, m *record.Manifest) *finding.Draft {
	if kube.KindOf(m.Ref) != kube.Job || m.Hook != nil {
		return nil
	}
	for _, key := range []string{kube.HookAnnotation, kube.ArgoHookAnnotation} {
		events := kube.PodOf(m.Ref, m.Body).Annotations[key]
		if events == "" || annotationOf(m, key) != "" {
			continue
		}
		draft := finding.ForManifest(rel, m)
		draft.Severity = finding.Warning
		draft.Describe("on-pod", "It is no hook: %s is on its pod template, where nothing reads it.", key)
		draft.AddFact("spec.template.metadata.annotations has %s: %q", key, events)
		draft.Advise("Move the hook's annotations to the Job's own metadata.").Propose(remedy.ShowText(m, key))
		return draft
	}
	return nil
}
