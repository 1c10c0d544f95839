package judge

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// fixBinding looks for a role that has the right but does not reach the
// account, and says why not. It returns the fault's code, if there is one.
func fixBinding(rel *index.Release, f *fault, d *index.Denial, r index.Permission) string {
	x := rel.RBAC()
	if g := x.Granting(d.ServiceAccount, r); g != nil {
		gone := rel.RBAC().MissingAt(g, d.At)
		if gone == nil {
			return ""
		}
		f.Message += fmt.Sprintf(" %s allows it, but %s did not exist then.", g.Role, gone)
		f.state("%s", lifetime(rel, *gone))
		f.suspect(f.Object, hookServiceAccount)
		f.remedy(template(rel, rel.Manifests.Get(*gone)).Place(-1), "The rule is right. Make %s exist for as long as the pod runs.", gone)
		return "lapsed-grant"
	}
	for _, g := range x.ByName[d.ServiceAccount.Name] {
		if slices.Contains(x.ByServiceAccount[d.ServiceAccount], g) || rel.Manifests.Get(g.Binding) == nil || !index.Covers(g.Rules, r) || boundElsewhere(rel, g) {
			continue
		}
		f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s names the account in another namespace.", g.Role, g.Binding)
		f.state("the account is in namespace %s", d.ServiceAccount.Namespace)
		f.suspect(d.ServiceAccount, namespaceMissing)
		f.suspect(g.Binding, namespaceWrong)
		if m := rel.Manifests.Get(d.ServiceAccount); m != nil && m.Namespace == "" && d.ServiceAccount.Namespace != rel.Namespace {
			f.remedy(template(rel, m).Place(-1), "Set metadata.namespace on %s and on what uses it.", d.ServiceAccount)
		} else {
			f.remedy(template(rel, rel.Manifests.Get(g.Binding)).Place(-1), "In %s, set the subject's namespace to %s.", g.Binding, namespaceValue(rel))
		}
		return "wrong-binding"
	}
	for _, g := range x.ByServiceAccount[d.ServiceAccount] {
		t := template(rel, rel.Manifests.Get(g.Binding))
		switch {
		case t.Manifest == nil:
		case rel.Manifests.Get(g.Role) == nil && rel.Objects.Latest(g.Role) == nil:
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s refers to %s, which does not exist.", g.Binding, g.Role)
			f.remedy(t.Place(t.Path("roleRef")), "Point the roleRef of %s at a role that allows it, or add %s.", g.Binding, g.Role)
			return "wrong-binding"
		case index.Covers(g.Rules, r) && kube.KindOf(g.Role) == kube.ClusterRole && r.Namespace == "":
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s grants that in one namespace only.", g.Role, g.Binding)
			f.remedy(t.SetValue(t.Path("kind"), kube.ClusterRoleBinding.Kind), "Make %s a ClusterRoleBinding, or keep the program to its own namespace.", g.Binding)
			f.Withheld = "it would grant all of the role in every namespace, which is for a person to decide"
			return "wrong-binding"
		}
	}
	for _, g := range x.Grants {
		if t := template(rel, rel.Manifests.Get(g.Binding)); t.Manifest != nil && len(x.ByServiceAccount[d.ServiceAccount]) == 0 && g.Allows(r) && !boundElsewhere(rel, g) {
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s does not name %s.", g.Role, g.Binding, d.ServiceAccount)
			f.remedy(t.Place(t.Path("subjects")), "Name %s among the subjects of %s, or run the pod as the account that is named there.", d.ServiceAccount, g.Binding)
			return "wrong-binding"
		}
	}
	return ""
}

// boundElsewhere reports whether a binding serves someone as it is.
func boundElsewhere(rel *index.Release, g *index.Grant) bool {
	return slices.ContainsFunc(g.Subjects, func(s rbacv1.Subject) bool {
		account, ok := kube.SubjectServiceAccount(g.Binding.Namespace, s)
		return !ok || len(rel.UsedBy()[account]) > 0
	})
}
