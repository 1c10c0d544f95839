package variants

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// BlameWaitingHooks says of each finding whose cause is a hook that did not render, which hook that is and what it waits for.
// drafts are the findings with the scenario's own values, and tried are the lifecycles of its variants.
func BlameWaitingHooks(outlines []record.Outline, drafts []*finding.Draft, tried []*index.Release) {
	for _, draft := range drafts {
		for _, outline := range outlines {
			if outline.Release == draft.Release.Name {
				blameWaitingHook(draft, outline, tried)
			}
		}
	}
}

func blameWaitingHook(draft *finding.Draft, outline record.Outline, tried []*index.Release) {
	for _, hook := range outline.Waiting {
		deed := deedOf(hook, outline, draft, tried)
		if deed == "" {
			continue
		}
		draft.AddFact("%s %s, but did not render", describe.WaitingHook(hook), deed)
		if draft.Held != nil { // a second hook would only hide that the first does not run
			draft.Advise("%s is there for that. It waits for %s: see whether that is the condition that you meant.",
				describe.WaitingHook(hook), describe.Awaited(hook))
			draft.Source = hook.Source
			return
		}
		draft.AddAdvice("The chart has a hook for that, which waits for %s.", describe.Awaited(hook))
		return
	}
}

// deedOf says what a waiting hook does that would have prevented a fault, or returns "".
func deedOf(hook record.WaitingHook, outline record.Outline, draft *finding.Draft, tried []*index.Release) string {
	script := outline.Files[hook.Source.File]
	if spec := kube.PodSpec(hook.Ref, hook.Body); spec != nil && hook.Body != nil {
		script = kube.CommandText(spec)
	}
	if awaited := draft.Awaited; awaited != nil && hook.Hook.On("pre-install", "post-install") {
		isItself := hook.Kind == awaited.Kind && hook.Name == awaited.Name
		if isItself || hook.Body != nil && mentionsWord(script, awaited.Name) && strings.Contains(script, "create") {
			return "provides " + awaited.String()
		}
	}
	// A hook's ServiceAccount or Role may share a file with the script, but runs nothing.
	runsNothing := hook.Kind != "" && hook.Kind != "Job" && hook.Kind != "Pod"
	if draft.Survivor == nil || runsNothing || !hook.Hook.On("pre-delete", "post-delete") {
		return ""
	}
	if draft.Held != nil && draft.Release.Holder(draft.Held) != nil {
		return "" // the hook would wait for the same controller
	}
	if deleted, known := deletedByHook(draft, hook, tried); known && deleted {
		return "deletes it"
	} else if known {
		return ""
	}
	if strings.Contains(script, "delete") && mentionsWord(script, namesOfType(draft)...) {
		return "deletes such objects"
	}
	return ""
}

// deletedByHook reports whether the hook deleted a finding's surviving object in a variant. known is false if the hook really
// ran in no variant.
func deletedByHook(draft *finding.Draft, hook record.WaitingHook, tried []*index.Release) (deleted, known bool) {
	survivor := draft.Release.PortableRef(cmp.Or(draft.Held, draft.Survivor).Ref)
	for _, rel := range tried {
		for _, run := range rel.Hooks {
			if run.Manifest.Source != hook.Source || !run.ReallyRan() {
				continue
			}
			known = true
			deleted = deleted || slices.ContainsFunc(rel.Objects.OfKind(kube.KindOf(survivor)), func(o *index.Object) bool {
				return rel.PortableRef(o.Ref) == survivor && slices.Contains(run.Pods, rel.Objects.Pod(o.Deleted.By.Pod))
			})
		}
	}
	return deleted, known
}

// shortNames are kubectl's names for the types that cleanup hooks delete most.
var shortNames = map[string]string{"PersistentVolumeClaim": "pvc", "CustomResourceDefinition": "crd", "ConfigMap": "cm"}

// namesOfType returns the words by which kubectl knows the type of a finding's surviving object.
func namesOfType(draft *finding.Draft) []string {
	survivor := cmp.Or(draft.Held, draft.Survivor).Ref
	names := []string{strings.ToLower(survivor.Kind), draft.Release.Kinds.Resource(survivor)}
	if short, has := shortNames[survivor.Kind]; has {
		names = append(names, short, short+"s")
	}
	return names
}

var wordPattern = regexp.MustCompile(`[a-z0-9][a-z0-9-]*`)

func mentionsWord(text string, words ...string) bool {
	text = strings.ToLower(text)
	return prose.Mentions(text, words...) &&
		slices.ContainsFunc(wordPattern.FindAllString(text, -1), func(word string) bool { return slices.Contains(words, word) })
}
