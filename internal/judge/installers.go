package judge

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var (
	helmByName = regexp.MustCompile(`\bHelm\b`)
	// ociVersion matches what Flux adds to the version of a chart from an OCIRepository.
	ociVersion = regexp.MustCompile(`\d\+[0-9a-f]{12}\b`)
)

// qualifyByInstaller says why a fault shows under Flux or Argo CD, where it would not under Helm, and what they do about it.
func qualifyByInstaller(rel *index.Release, faults []*fault) {
	traits := rel.Environment.Traits
	for _, f := range faults {
		if !traits.Reconciles || f.of != rel.Release {
			continue
		}
		// Argo CD has Helm render, and does all the rest itself.
		if traits.AppliesWithoutHelm && f.Check != hookAnnotation {
			f.Message, f.advice = helmByName.ReplaceAllString(f.Message, traits.Title), helmByName.ReplaceAllString(f.advice, traits.Title)
		}
		if why := onlyHere(rel, f); why != "" {
			f.state("only under %s: %s", traits.Title, why)
		}
		switch {
		case f.Check != uninstallFailed:
		case traits.NeverTimesOut && f.hook != nil:
			f.state("Argo CD would create the hook again and again, and the Application would stay")
		case traits.NeverTimesOut:
			f.state("Argo CD has no timeout, so the Application would stay for good")
		case f.hook != nil && f.hook.Event == "pre-delete", f.Code == "refused":
			f.state("Flux would try again without end, and the HelmRelease would stay")
		default:
			f.state("Flux would count its next try as a success: the HelmRelease goes, and the rest stays")
		}
	}
}

// onlyHere returns the difference from Helm that a fault comes of, or "".
func onlyHere(rel *index.Release, f *fault) string {
	syncs, m := rel.Environment.Traits.AppliesWithoutHelm, rel.Manifests.Get(f.Object)
	var notes map[string]string
	if m != nil {
		notes = kube.Metadata(m.Body).Annotations
	}
	helms := &record.Hook{Events: kube.SplitAnnotation(notes[kube.HookAnnotation])}
	switch {
	case f.Code == "unreadable":
		return "its post-renderer reads every object, and more strictly than Helm does"
	case f.Code == "weights-ignored":
		return "Helm runs hooks one after the other, by weight"
	case f.Check == keepPolicy && f.Code == "crd":
		return "Helm would delete it, as an ordinary object"
	case f.phase != nil && ociVersion.MatchString(f.Message):
		f.remedy(template(rel, m).Place(-1), "Wherever the chart's version goes into a label or a name, pass it through `replace \"+\" \"_\"`.")
		return "with an OCIRepository, it adds \"+\" and the artifact's digest to the chart's version"
	case syncs && f.phase != nil && strings.Contains(f.Message, "metadata.annotations: Too long"):
		f.remedy(template(rel, m).Annotate(kube.SyncOptionsAnnotation, "ServerSideApply=true"), "Have it applied on the server's side.")
		return "it applies on the client's side, which copies the whole object into an annotation"
	case f.Check == uninstallFailed && f.hook == nil && len(rel.Survivors()[index.StuckOnFinalizer]) > 0:
		return "it waits until each object is gone, where helm uninstall exits 0 without --wait"
	case f.Check == installFailed && f.Code == "not-ready" && f.Object.Kind == kube.Job.Kind:
		return "it waits for ordinary Jobs, where Helm does so only with --wait-for-jobs"
	case f.Check == installFailed && f.Code == "not-ready" && !syncs && !kube.IsWorkload(f.Object) && kube.KindOf(f.Object) != kube.PVC:
		return "it waits for objects of every kind, as Helm 4 does and Helm 3 does not"
	case !syncs:
	case m != nil && m.Hook != nil && notes[kube.HookAnnotation] == "":
		return "it is a hook by " + kube.ArgoHookAnnotation + ", which Helm does not read"
	case f.hook != nil && f.hook.Phase.Name == record.PhaseInstall && !helms.On("pre-install", "post-install"):
		return "it runs upgrade hooks on every sync, the first too"
	case m != nil && m.Hook.On("pre-upgrade", "post-upgrade") && !helms.On("pre-upgrade", "post-upgrade") && rel.Phase(record.PhaseUpgrade) != nil:
		return "it runs install hooks on every sync, and makes each anew"
	case f.Code == "new-password" && slices.ContainsFunc(slices.Collect(maps.Values(rel.Files)), gotemplate.CallsLookup):
		f.remedy(template(rel, m).Place(-1), "Take the password from a value or from a Secret that the user names, such as `existingSecret`.")
		return "it renders with no cluster, so lookup finds nothing"
	case f.hook != nil && f.hook.RanInUninstall() && len(outOfTurn(rel, f.hook)) > 0:
		return "it starts all delete hooks of an event at once, whatever their weights"
	}
	return ""
}

// outOfTurn returns the delete hooks that a hook should have waited for by their weights, and that Argo CD started beside it.
func outOfTurn(rel *index.Release, h *index.HookRun) (earlier []*index.HookRun) {
	for _, other := range rel.Hooks {
		if rel.Environment.Traits.StartsHooksTogether && h.RanInUninstall() && other.Phase == h.Phase && other.Event == h.Event && other.Manifest.Hook.Weight < h.Manifest.Hook.Weight {
			earlier = append(earlier, other)
		}
	}
	return earlier
}

// ignoredWeights finds the delete hooks that count on an order which Argo CD does not keep.
func ignoredWeights(rel *index.Release) (found []*fault) {
	for _, h := range rel.Hooks {
		if earlier := outOfTurn(rel, h); len(earlier) > 0 {
			f := hookFault(rel, h).is("weights-ignored", "Its weight puts it after %s, but Argo CD starts all %s hooks at once.", earlier[0].Ref, h.Event)
			f.Severity = Warning
			f.prove(h.Start, "it was created, with weight %d", h.Manifest.Hook.Weight)
			f.prove(earlier[0].Start, "%s was created, with weight %d", earlier[0].Ref, earlier[0].Manifest.Hook.Weight)
			t := template(rel, h.Manifest)
			f.remedy(t.Place(t.Annotation(kube.WeightAnnotation)), "Join the two into one Job, with the first step among its `initContainers`. If their order does not matter, give them one weight.")
			found = append(found, f)
		}
	}
	return found
}

var duplicateKey = regexp.MustCompile(`mapping key "(.*?)" already defined`)

// unreadableFault explains why Flux's post-renderer turned an object down.
func unreadableFault(rel *index.Release, p *record.Phase) *fault {
	ref := p.Unreadable
	for _, m := range rel.Manifests.OfKind(kube.KindOf(ref)) {
		if m.Name == ref.Name {
			ref = rel.Manifests.InstalledRef(m)
		}
	}
	f, t := newFault(rel, ref), template(rel, rel.Manifests.Get(ref))
	key := duplicateKey.FindStringSubmatch(p.Error)
	if key == nil {
		_, cause, _ := strings.Cut(p.Error, p.Unreadable.String()+": ")
		f.is("unreadable", "The %s failed because Flux cannot read it: %s.", p.Name, prose.Clause(cause))
		f.remedy(t.Place(-1), "Give every object, hooks too, a `name` that no other of its kind has. Or set `postRenderStrategy: nohooks` in the HelmRelease.")
		return f
	}
	f.is("unreadable", "The %s failed because it has the key %s twice in one mapping.", p.Name, key[1])
	f.remedy(t.Duplicate(key[1]), "Write that key once. Helm takes the last one.")
	return f
}
