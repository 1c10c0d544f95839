package remedy

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ReleaseNamePrefix makes a name unique among the releases of one namespace.
const ReleaseNamePrefix = releaseNameAction + "-"

// ClusterUniquePrefix returns the prefix that makes an object's name unique among the releases of all namespaces.
func ClusterUniquePrefix(rel *index.Release, m *record.Manifest) string {
	// A name may hold the release's name only by chance, as when the release is named after its chart.
	if NameIsSpelledOut(rel, m) || TemplatedName(rel, m.Name) == m.Name {
		return releaseNamespaceAction + "-" + ReleaseNamePrefix
	}
	return releaseNamespaceAction + "-"
}

// NameIsSpelledOut reports whether an object's template hard-codes its name.
func NameIsSpelledOut(rel *index.Release, m *record.Manifest) bool {
	t := open(rel, m)
	isLiteral := func(line int) bool { return edit.Unquote(t.Value(line)) == m.Name }
	return slices.ContainsFunc(t.Children(t.Path("metadata"), "name"), isLiteral)
}

// PrefixName puts a prefix before an object's name.
func PrefixName(m *record.Manifest, prefix string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.Rename(prefix) })
}

// podReferenceKeys are the keys with which a pod's spec names an object of a kind.
var podReferenceKeys = map[schema.GroupKind][]string{
	kube.ServiceAccount: {"serviceAccountName", "serviceAccount"},
	kube.ConfigMap:      {"configMap", "configMapRef", "configMapKeyRef"},
	kube.Secret:         {"secretName", "secret", "secretRef", "secretKeyRef", "imagePullSecrets"},
}

// PrefixReferences puts a prefix before the name with which a workload or a binding refers to a target.
func PrefixReferences(referrer *record.Manifest, target record.Ref, prefix string) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		if referrer == nil {
			return nil
		}
		keys := podReferenceKeys[kube.KindOf(target)]
		if kube.IsBinding(referrer.Ref) {
			keys = []string{"roleRef"}
			if kube.KindOf(target) == kube.ServiceAccount {
				keys = []string{"subjects"}
			}
		}
		t := open(rel, referrer)
		lines := t.References(target.Name, keys...)
		if len(lines) == 0 {
			return []edit.Change{t.PointAt(noLine)}
		}
		var changes []edit.Change
		for _, line := range lines {
			changes = append(changes, t.Affix(line, prefix, ""))
		}
		return changes
	}}
}

// GiveHookACopy copies the ordinary object original, annotates the copy as a hook, and makes the pod of hook refer to the copy.
// The suffix is added to the copy's name. It proposes nothing unless both can be done.
func GiveHookACopy(hook, original *record.Manifest, suffix string) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, hook)
		references := t.References(original.Name, podReferenceKeys[kube.KindOf(original.Ref)]...)
		copied := open(rel, original).CopyAsHook(suffix, hook.Hook)
		if _, editable := copied.Edit(); !editable || len(references) == 0 {
			return nil
		}
		var changes []edit.Change
		for _, line := range references {
			changes = append(changes, t.Affix(line, "", suffix))
		}
		return append(changes, copied)
	}}
}

// ShowOwnName points at an object's metadata.name.
func ShowOwnName(m *record.Manifest) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.PointAt(t.NameLine()) })
}

// TruncateName keeps a name within limit characters, if the template writes it as one action followed by a literal
// suffix. Only the action's output is cut.
func TruncateName(m *record.Manifest, limit int) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.TruncateName(limit) })
}
