package judge

import (
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
)

const keepPolicy = "keep-policy"

var _ = define(definition{
	name:    keepPolicy,
	summary: "An object stayed because of its resource policy, or because it came from crds/.",
	doc: `Helm leaves an object that has the annotation "helm.sh/resource-policy", whatever its value. With "keep" it says so. With any other value, such as "delete" or an empty one, it keeps the object silently, which is the opposite of what the author meant.

Argo CD deletes no CRD. One from templates/ without the keep policy is a warning there, since Helm would delete it.

Not a fault: "keep", and the CRDs from crds/, which Helm never deletes. They are notes, so that you see what stays.

To fix it, leave the annotation out altogether when the object should go.`,
	run: eachSurvivor(index.KeptByPolicy, func(rel *index.Release, s *index.Survivor, f *fault) {
		f.static = true
		value, set := s.Meta.Annotations[kube.KeepAnnotation]
		if s.Is(kube.CRD) && !set && s.Manifest != nil && !s.Manifest.FromCRDs {
			f.is("crd", "It is a CRD, and Argo CD deletes none.").Severity = Warning
			f.remedy(template(rel, s.Manifest).Annotate(kube.KeepAnnotation, "keep"), "Give it the keep policy, so that it stays under every installer, and tell users to delete it themselves.")
			return
		}
		if !set || s.Kept() || s.Manifest.FromCRDs {
			f.is("by-design", "It stays by design: it has the keep policy or comes from crds/.").Severity = Note
			f.remedy(edit.Change{}, "Nothing, if that is meant.")
			return
		}
		f.is("other-value", "Its %s is not \"keep\", but any value makes Helm keep it, and silently.", kube.KeepAnnotation)
		f.state("%s: %q", kube.KeepAnnotation, value)
		f.remedy(template(rel, s.Manifest).DropAnnotation(kube.KeepAnnotation), "Leave the annotation out when it should go, or write \"keep\" when it should stay.")
		if rel.HoldsData(s.Object) {
			f.destroys("To keep it, write \"keep\".")
		}
	}),
})
