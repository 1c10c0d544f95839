package variants

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// bound limits the work on one scenario's variants.
type bound struct {
	// first is how many run at once, and retries how many more may take the place of those that fail.
	first, retries int
	// objects limits the size of the variants together, since a lifecycle costs about as much as it installs. The first
	// variant and those that bring a hook's Job or Pod run whatever their size.
	objects int
	// renders limits the renders that look for the fewest values. The search for one fault's values is never cut short.
	renders int
}

var bounds = map[Effort]bound{
	Usual:    {first: 3, retries: 1, objects: 24, renders: 40},
	Thorough: {first: 9, retries: 3, objects: 1000, renders: 200},
}

// MostLifecycles returns the bound on the number of lifecycles.
func (s *Set) MostLifecycles() int { return bounds[s.effort].first + s.MostRetries() }

// MostRetries returns how many of those lifecycles may come from Remainder.
func (s *Set) MostRetries() int { return bounds[s.effort].retries }

// Choose returns the variants that get a lifecycle, and those that need one and exceed the bound.
func (s *Set) Choose() (chosen, waiting []search.Variant) {
	limit := bounds[s.effort]
	objects := 0
	for _, v := range s.found.Variants {
		if v.Life == search.NoLife || len(v.Settings) == 0 || v.Purpose == search.SwitchOff && !removesWhatScriptsUse(v) {
			continue
		}
		isLeftOut := func(one search.Switch) bool {
			return s.bringsUnservedKind(one) || s.effort == Usual && onlyConcernsDependency(v, one)
		}
		v, hasLife := s.without(v, isLeftOut)
		if !hasLife {
			continue
		}
		fits := objects+len(v.Objects.Docs) <= limit.objects
		isOn := v.Purpose == search.SwitchOn
		switch {
		case len(chosen) < limit.first && (fits || isOn && (len(chosen) == 0 || bringsHookPod(v))):
			chosen = append(chosen, v)
			objects += len(v.Objects.Docs)
		case isOn:
			waiting = append(waiting, v)
		}
	}
	return chosen, waiting
}

// onlyConcernsDependency reports whether a switch is an option of somebody else's subchart, and brings nothing outside it.
// A delete hook is worth its lifecycle all the same.
func onlyConcernsDependency(v search.Variant, one search.Switch) bool {
	isInParent := func(o search.Object) bool { return !strings.HasPrefix(o.File, "charts/") }
	return one.Life < search.DeleteHook && slices.ContainsFunc(one.Settings, v.IsOfDependency) &&
		!slices.ContainsFunc(one.Brings, isInParent)
}

func bringsHookPod(v search.Variant) bool {
	isHookPod := func(o search.Object) bool { return o.Hook != nil && kube.IsJobOrPod(o.Ref) && !o.Hook.On("test") }
	return slices.ContainsFunc(v.Switches, func(one search.Switch) bool { return slices.ContainsFunc(one.Brings, isHookPod) })
}

// removesWhatScriptsUse reports whether a variant turns off an object that a hook's script may miss. For a ServiceAccount or a
// role, a lifecycle would show no more than the render does: whoever turns those off brings their own.
func removesWhatScriptsUse(v search.Variant) bool {
	used := []schema.GroupKind{
		kube.CRD, kube.Secret, kube.ConfigMap, kube.PVC, kube.Namespace, kube.ValidatingWebhooks, kube.MutatingWebhooks,
		kube.Job, // it may create one of those
	}
	isUsed := func(o search.Object) bool {
		return slices.Contains(used, kube.KindOf(o.Ref)) || kube.IsCustomGroup(o.Ref.Group)
	}
	return slices.ContainsFunc(v.Switches, func(one search.Switch) bool { return slices.ContainsFunc(one.Removes, isUsed) })
}

// bringsUnservedKind reports whether a switch adds an object of a built-in kind that this version of Kubernetes lacks, such as a
// PodSecurityPolicy. It would fail the install of all that it is combined with.
func (s *Set) bringsUnservedKind(one search.Switch) bool {
	return slices.ContainsFunc(one.Brings, func(o search.Object) bool {
		served, _ := s.cluster.Serves(kube.KindOf(o.Ref))
		return !served && !kube.IsCustomGroup(o.Ref.Group)
	})
}

// without returns a variant without some of its switches, and those that build on them. hasLife is false if what remains needs
// no lifecycle or does not render.
func (s *Set) without(v search.Variant, drop func(search.Switch) bool) (rest search.Variant, hasLife bool) {
	dropped := slices.DeleteFunc(slices.Clone(v.Switches), func(one search.Switch) bool { return !drop(one) })
	if len(dropped) == 0 {
		return v, true
	}
	kept := slices.DeleteFunc(slices.Clone(v.Switches), func(one search.Switch) bool {
		return slices.ContainsFunc(dropped, func(other search.Switch) bool { return includes(one.Settings, other.Settings) })
	})
	if len(kept) == 0 {
		return v, false
	}
	rest, err := s.found.Combine(kept...)
	rest.Purpose = v.Purpose
	return rest, err == nil && rest.Life > search.NoLife
}

func includes(settings, others search.Settings) bool {
	flags := settings.Flags()
	return !slices.ContainsFunc(others.Flags(), func(flag string) bool { return !slices.Contains(flags, flag) })
}

// Remainder returns what a variant's lifecycle left untested because one of its switches made the install or the uninstall
// fail: the variant without that switch. It returns false if there is nothing to try.
func (s *Set) Remainder(v search.Variant, lifecycle *index.Release) (search.Variant, bool) {
	failed := lifecycle.Phase(record.PhaseInstall)
	if !index.PhaseFailed(failed) {
		failed = lifecycle.Phase(record.PhaseUninstall)
	}
	if !index.PhaseFailed(failed) || len(v.Switches) < 2 {
		return v, false
	}
	culprits := s.culpritsOf(failed, v, lifecycle)
	isCulprit := func(one search.Switch) bool {
		return slices.ContainsFunc(one.Brings, func(o search.Object) bool {
			return slices.ContainsFunc(culprits, func(culprit record.Ref) bool { return isSame(culprit, o.Ref) })
		})
	}
	if slices.ContainsFunc(v.Switches, isCulprit) {
		return s.without(v, isCulprit)
	}
	// With no culprit, only the switches that matter most get another chance.
	isLesser := func(one search.Switch) bool { return one.Life < v.Life }
	if failed.Name == record.PhaseInstall && slices.ContainsFunc(v.Switches, isLesser) {
		return s.without(v, isLesser)
	}
	return v, false
}

// culpritsOf returns the objects that a phase failed on.
func (s *Set) culpritsOf(failed *record.Phase, v search.Variant, lifecycle *index.Release) []record.Ref {
	var culprits []record.Ref
	if failed.Stop != nil {
		culprits = append(culprits, failed.Stop.Object)
	}
	for _, hook := range lifecycle.Hooks {
		if hook.Phase == failed && !hook.Succeeded {
			culprits = append(culprits, hook.Ref)
		}
	}
	for _, doc := range v.Objects.Docs {
		ref := kube.RefOf(doc.Unstructured)
		isNamed := strings.Contains(failed.Error, fmt.Sprintf("%q", ref.Name)) && strings.Contains(failed.Error, ref.Kind)
		// Helm stops at the first workload that is not ready, but others may be stuck as well.
		o := lifecycle.Objects.Latest(kube.RefTo(kube.KindOf(ref), lifecycle.Namespace, ref.Name))
		neverStarted := failed.Stop != nil && o != nil && len(o.Pods()) > 0 &&
			!slices.ContainsFunc(o.Pods(), func(pod *index.Object) bool { return len(pod.Containers) > 0 })
		if isNamed || neverStarted {
			culprits = append(culprits, ref)
		}
	}
	return culprits
}

// WaitingGap returns the gap for the variants that needed a lifecycle and got none, for a reason that follows "since".
func WaitingGap(waiting []search.Variant, reason string) record.Gap {
	var switches []string
	for _, v := range waiting {
		for _, one := range v.Switches {
			if text := strings.Join(one.Settings.Flags(), " "); one.Life > search.NoLife && !slices.Contains(switches, text) {
				switches = append(switches, text)
			}
		}
	}
	message := fmt.Sprintf("Only rendered, since %s: %s.", reason, prose.ShortList(switches))
	return record.Gap{Kind: record.GapVariant, Message: message}
}
