package remedy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// SetField sets a top-level field that the object already has.
func SetField(m *record.Manifest, key, value string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.SetValue(t.Path(key), value) })
}

// SetAPIVersion replaces an object's apiVersion, if the template spells the old one out. Of several branches it takes the one
// that has the old version.
func SetAPIVersion(m *record.Manifest, old, successor string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change {
		line := t.Find("apiVersion", old)
		if line == noLine {
			return t.PointAt(t.Find("apiVersion"))
		}
		return t.Rewrite(line, func(text string) string { return strings.Replace(text, old, successor, 1) })
	})
}

// RemoveDuplicateKey removes the first of two entries of one mapping that have the same key.
func RemoveDuplicateKey(m *record.Manifest, key string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.RemoveDuplicateKey(key) })
}

// RemoveChartVersionFromSelector removes the label with the chart's version from a workload's selector.
func RemoveChartVersionFromSelector(workload *record.Manifest) Intent {
	return inTemplate(workload, func(t edit.Template) edit.Change {
		for _, line := range slices.Backward(t.Block(t.Path("spec", "selector", "matchLabels"))) {
			if t.Key(line) == "helm.sh/chart" || t.Key(line) == "chart" || strings.Contains(t.Value(line), ".Chart.Version") {
				return t.Replace(line, line)
			}
		}
		return t.PointAt(t.Path("spec"))
	})
}

// SetDeadline sets the activeDeadlineSeconds of a Job or a Pod.
func SetDeadline(m *record.Manifest, seconds int) Intent {
	const key = "activeDeadlineSeconds"
	return inTemplate(m, func(t edit.Template) edit.Change {
		if lines := t.Children(t.Path("spec"), key); len(lines) > 0 && !t.Conditional(lines[0]) {
			return t.SetValue(lines[0], strconv.Itoa(seconds))
		}
		return t.Nest(t.Path("spec"), fmt.Sprintf("%s: %d", key, seconds))
	})
}

// CopyPodField copies a field of the pod spec from the template of the workload model into the template of m. If model is nil,
// or its text would not work in another template, valueAsJSON is written instead.
func CopyPodField(m, model *record.Manifest, field, valueAsJSON string) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		return []edit.Change{open(rel, m).CopyField(open(rel, model), field, valueAsJSON)}
	}}
}

// RestrictContainer gives the only container of a workload a security context that meets the "restricted" Pod Security level.
func RestrictContainer(workload *record.Manifest) Intent {
	return inTemplate(workload, func(t edit.Template) edit.Change {
		image := t.FindOnly("image:")
		if image == noLine {
			return t.PointAt(noLine)
		}
		lines := []string{
			"securityContext:",
			"  allowPrivilegeEscalation: false",
			"  capabilities: {drop: [ALL]}",
			"  runAsNonRoot: true",
		}
		if podContext := kube.PodSpec(workload.Ref, workload.Body).SecurityContext; podContext == nil || podContext.RunAsUser == nil {
			lines = append(lines, "  runAsUser: 65534")
		}
		return t.Beside(image, append(lines, "  seccompProfile: {type: RuntimeDefault}")...)
	})
}

// PVCRetentionField is the field of a StatefulSet's spec that says what becomes of its PVCs.
const PVCRetentionField = "persistentVolumeClaimRetentionPolicy"

// DeletePVCsWithStatefulSet sets "whenDeleted: Delete" in a StatefulSet that does not say what becomes of its PVCs.
func DeletePVCsWithStatefulSet(statefulSet *record.Manifest) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, statefulSet)
		field := t.Find(PVCRetentionField + ":")
		switch {
		case rendersPVCRetention(statefulSet):
			return []edit.Change{t.Nest(field, "whenDeleted: Delete")}
		case field == noLine:
			return []edit.Change{t.Nest(t.Path("spec"), PVCRetentionField+":", t.Indent()+"whenDeleted: Delete")}
		}
		// The field is under a condition. A second one would be a duplicate key, so the values must turn this one on.
		if changes := t.SwitchOn(field, "whenDeleted", "Delete"); changes != nil {
			return changes
		}
		return []edit.Change{t.PointAt(field)}
	}}
}

// RetainPVCsOfStatefulSet sets "whenDeleted: Retain" in a StatefulSet that does not say what becomes of its PVCs. Where the
// values can turn on a retention policy, this one applies only while that is off.
func RetainPVCsOfStatefulSet(statefulSet *record.Manifest) Intent {
	return inTemplate(statefulSet, func(t edit.Template) edit.Change {
		if rendersPVCRetention(statefulSet) {
			return t.Nest(t.Find(PVCRetentionField+":"), "whenDeleted: Retain")
		}
		return t.Nest(t.Path("spec"), PVCRetentionField+":", t.Indent()+"whenDeleted: Retain")
	})
}

// PVCRetentionIsTurnedOff reports whether a StatefulSet's template has a retention policy that these values do not render.
func PVCRetentionIsTurnedOff(rel *index.Release, statefulSet *record.Manifest) bool {
	return !rendersPVCRetention(statefulSet) && open(rel, statefulSet).Find(PVCRetentionField+":") != noLine
}

func rendersPVCRetention(statefulSet *record.Manifest) bool {
	return kube.Decode[appsv1.StatefulSet](statefulSet.Body).Spec.PersistentVolumeClaimRetentionPolicy != nil
}
