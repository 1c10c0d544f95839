package variants

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/gaps"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Sets of roles.
const (
	// lacks are the faults in which a pod lacks something that the chart should have given it.
	lacks = catalog.MissingServiceAccount | catalog.MissingDependency | catalog.DeniedRequest
	// failures are the faults that say that something failed, and not why.
	failures = catalog.FailedHook | catalog.LoggedError | catalog.FailedPhase
)

// Weigh gives each finding of the variant its values, and holds it to what those values can prove. Whoever sets them for real
// also brings what they call for, so a failure for want of that is returned as a gap and not as a finding. No gap of a
// variant makes the verdict inconclusive.
func (v *Variant) Weigh(drafts []*finding.Draft, found []*gaps.Gap) ([]*finding.Draft, []*gaps.Gap) {
	for _, draft := range drafts {
		draft.Values = v.ValuesFor(v.involvedIn(draft)...)
	}
	if install := v.Phase(record.PhaseInstall); index.PhaseFailed(install) && !v.isChartsFault(install, drafts) {
		return v.withoutInstall(install, drafts)
	}

	var kept []*finding.Draft
	for _, draft := range drafts {
		root := v.rootCause(draft)
		switch want := v.wantOf(root); {
		case want == "":
			v.limitSeverity(draft, root)
			kept = append(kept, draft)
		case draft == root && draft.Severity != finding.Note && !v.IsOnlyRendered():
			found = append(found, gaps.VariantNotRun(draft.Object, "%s could not be tested, since %s.", draft.Object, want))
		}
	}
	for _, gap := range found {
		gap.Blocking = false
		gap.InVariant = true
		if gap.Object.Name != "" {
			gap.Values = v.ValuesFor(gap.Object)
		}
	}
	return kept, found
}

// rootCause returns the finding of this variant that a finding follows from in the end, which may be the finding itself.
func (v *Variant) rootCause(draft *finding.Draft) *finding.Draft {
	for draft.Cause != nil && draft.Cause.JudgedRelease == v.Release {
		draft = draft.Cause
	}
	return draft
}

// isChartsFault reports whether a phase failed for a reason that no further value and no object of the user's would remove.
func (v *Variant) isChartsFault(phase *record.Phase, drafts []*finding.Draft) bool {
	return slices.ContainsFunc(drafts, func(draft *finding.Draft) bool {
		root := v.rootCause(draft)
		isProven := root.HasRole(lacks) || root.ScriptMistake || root.ProvenByManifests
		return draft.Phase == phase && isProven && root.Severity != finding.Note && v.wantOf(root) == ""
	})
}

// withoutInstall returns what is left of a variant that could not be installed: what its manifests prove, and one gap.
func (v *Variant) withoutInstall(install *record.Phase, drafts []*finding.Draft) ([]*finding.Draft, []*gaps.Gap) {
	gap := gaps.VariantNotRun(record.Ref{}, "The install failed: %s.", prose.Clause(describe.PhaseError(install)))
	gap.InVariant = true
	gap.Values = v.Settings
	var kept []*finding.Draft
	for _, draft := range drafts {
		if draft.Phase == install {
			gap.Values = draft.Values
		}
		if draft.ProvenByManifests && v.wantOf(draft) == "" {
			draft.Cause = nil
			v.limitSeverity(draft, draft)
			kept = append(kept, draft)
		}
	}
	return kept, []*gaps.Gap{gap}
}

// wantOf says what a fault may lack from outside the chart, in words that follow "since". It returns "" if nothing.
func (v *Variant) wantOf(root *finding.Draft) string {
	madeUp := root.Values.OfKind(record.SettingMadeUp)
	switch {
	case root.Awaited != nil && v.isUsersToBring(*root.Awaited, root.Values):
		return "it needs " + root.Awaited.String() + " from outside the chart"
	case v.hasInHelmAnnotation(root.Object, madeUp.Texts()):
		return "it needs a real value for " + keysOf(madeUp)
	case len(madeUp) == 0 || !root.HasRole(lacks|failures) && root.Check.Role != 0:
		return ""
	}
	// A denial or a mistake in a script is there whatever the values are, unless it is about one of them.
	isProven := root.HasRole(lacks) || root.ScriptMistake || root.ProvenByManifests
	if isProven && !v.involvesText(root, madeUp.Texts()) {
		return ""
	}
	return "it may need a real value for " + keysOf(madeUp)
}

// isUsersToBring reports whether an object that the chart does not create is meant to come from its user. One that is named
// after the release, or that the chart creates with other values, is more likely one that the chart forgot.
func (v *Variant) isUsersToBring(object record.Ref, values record.Settings) bool {
	if prose.Mentions(object.Name, values.OfKind(record.SettingMadeUp).Texts()...) {
		return true
	}
	return len(values.OfKind(record.SettingOff, record.SettingFilled)) == 0 && !strings.Contains(object.Name, v.Name)
}

// hasInHelmAnnotation reports whether one of the texts stands in an object's hook annotations or resource policy.
func (v *Variant) hasInHelmAnnotation(object record.Ref, texts []string) bool {
	for _, m := range slices.Concat(v.Release.Release.Manifests, v.Dropped) {
		if len(texts) == 0 || m.Kind != object.Kind || m.Name != object.Name {
			continue
		}
		for key, value := range kube.Metadata(m.Body).Annotations {
			if strings.HasPrefix(key, "helm.sh/") && prose.Mentions(value, texts...) {
				return true
			}
		}
	}
	return false
}

// limitSeverity lowers an error to a warning if its root cause may be what the user asked for, or theirs to prevent.
func (v *Variant) limitSeverity(draft, root *finding.Draft) {
	reason := cmp.Or(v.excuseFor(root), v.excuseFor(draft))
	if reason != "" && draft.Severity == finding.Error {
		draft.Severity = finding.Warning
		draft.AddFact("only a warning, since %s", reason)
	}
}

func (v *Variant) excuseFor(draft *finding.Draft) string {
	filled := draft.Values.OfKind(record.SettingFilled)
	madeUp := draft.Values.OfKind(record.SettingMadeUp)
	off := draft.Values.OfKind(record.SettingOff)
	isOfDependency := func(setting record.Setting) bool { return setting.OfDependency }
	switch {
	case len(filled) > 0:
		return "the value of " + keysOf(filled) + " is made up"
	case len(madeUp) > 0 && (draft.ProvenByManifests || v.involvesText(draft, madeUp.Texts())):
		return "the value of " + keysOf(madeUp) + " is made up"
	case v.IsOnlyRendered() && !v.IsNarrowed && len(v.Settings.OfKind(record.SettingMadeUp)) > 0:
		return "it was seen only beside made-up values"
	case slices.ContainsFunc(draft.Values, isOfDependency) && v.liesInSubchart(draft):
		return "it lies in a dependency, behind one of that chart's own options"
	case v.comesWithRemovedKind(draft.Object):
		return "the same values bring a kind that Kubernetes no longer has"
	case len(off) > 0 && draft.HasRole(lacks|failures):
		return "whoever turns off " + keysOf(off) + " may bring what it removes"
	case draft.Awaited != nil:
		return "whoever sets these values may be meant to create " + draft.Awaited.String()
	case draft.HasRole(catalog.HarmToOthers):
		return "it happens only to those who ask for it in the values"
	case draft.Cause == nil && draft.HasRole(failures) && !draft.ScriptMistake && v.mayLackSetUp(draft.Hook):
		return "it may need further values, or objects of the user's"
	}
	return ""
}

// comesWithRemovedKind reports whether the switch that brings an object is only for old clusters, as one for a
// PodSecurityPolicy is.
func (v *Variant) comesWithRemovedKind(object record.Ref) bool {
	isRemoved := func(m record.Manifest) bool {
		return slices.ContainsFunc(kube.RemovedAPIs, func(api kube.RemovedAPI) bool {
			return api.Successor == "" && slices.Contains(api.Kinds, m.Kind)
		})
	}
	bringing := v.switchThatBrings(object)
	return bringing != nil && slices.ContainsFunc(v.switches, func(s record.Switch) bool {
		return bringing.Settings.Contains(s.Settings) && slices.ContainsFunc(s.Brings, isRemoved)
	})
}

// liesInSubchart reports whether all of the chart's objects that a finding involves come from the templates of subcharts.
func (v *Variant) liesInSubchart(draft *finding.Draft) bool {
	var files []string
	for _, object := range v.involvedIn(draft) {
		if m := v.Manifests.Get(object); m != nil {
			files = append(files, m.Source.File)
		}
	}
	return len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, "charts/") })
}

// asksForSetUp matches the ways in which a program says that it was not configured.
var asksForSetUp = regexp.MustCompile(`(?i)required|must (be|not be|provide|specify)|not (set|configured|specified|provided)|` +
	`missing|empty|no \w+ (was )?(given|specified|provided)`)

// mayLackSetUp reports whether a hook's failure shows a sign that it needs a value or an object which only its user has.
// It is true for a failure that is not a hook's.
func (v *Variant) mayLackSetUp(hook *index.HookRun) bool {
	if hook == nil || !hook.RanInUninstall() {
		return true
	}
	readsAbsentObject := slices.ContainsFunc(hook.Requests(), func(r *record.Request) bool {
		return r.Verb == "get" && r.Code == http.StatusNotFound && v.Manifests.Get(v.Kinds.Target(r)) == nil
	})
	return readsAbsentObject || slices.ContainsFunc(hook.Spec.Containers, hasEmptySetting) ||
		slices.ContainsFunc(logOf(hook), asksForSetUp.MatchString)
}

// emptyArgument matches where an empty value was put into a command: "", or a flag without its value.
var emptyArgument = regexp.MustCompile(`(^|[\s=])(""|'')(\s|$)|--[\w-]+=(\s|$)`)

func hasEmptySetting(container corev1.Container) bool {
	isEmpty := func(variable corev1.EnvVar) bool { return variable.Value == "" && variable.ValueFrom == nil }
	words := slices.Concat(container.Command, container.Args)
	hasNoImage := container.Image == "" || strings.HasPrefix(container.Image, ":") || strings.HasSuffix(container.Image, ":")
	return hasNoImage || slices.ContainsFunc(container.Env, isEmpty) ||
		slices.Contains(words, "") || slices.ContainsFunc(words, emptyArgument.MatchString)
}

func logOf(hook *index.HookRun) []string {
	var lines []string
	for _, container := range hook.Crashes() {
		for _, line := range container.Log {
			lines = append(lines, line.Text)
		}
	}
	return lines
}

// involvesText reports whether one of the texts is in the name of an object that a fault is about, in a request that was
// refused to its workload, or in the error of its script.
func (v *Variant) involvesText(draft *finding.Draft, texts []string) bool {
	places := []string{draft.Object.Name, draft.Object.Namespace, draft.Detail}
	for _, denial := range v.Denials().ByWorkload[draft.Object] {
		places = append(places, denial.Name, denial.Namespace, denial.Resource)
	}
	if draft.Hook != nil && draft.ScriptMistake {
		places = append(places, logOf(draft.Hook)...)
	}
	return slices.ContainsFunc(places, func(place string) bool { return prose.Mentions(place, texts...) })
}

func keysOf(settings record.Settings) string {
	var keys []string
	for _, setting := range settings {
		keys = append(keys, setting.Key)
	}
	return prose.ShortList(keys)
}
