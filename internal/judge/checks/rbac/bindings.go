package rbac

import (
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// bindingSearch looks for a role that has a permission and yet does not give it to a ServiceAccount.
// Each of its explain methods reports whether it found one, and if so adds the reason and the advice to the draft.
type bindingSearch struct {
	rel            *index.Release
	draft          *finding.Draft
	serviceAccount record.Ref
	permission     index.Permission
}

// explainAbsentGrant reports whether the role or the binding that gives the permission did not exist at the time of a denial.
func (s bindingSearch) explainAbsentGrant(grant *index.Grant, at time.Time) bool {
	absent := s.rel.RBAC().MissingAt(grant, at)
	if absent == nil {
		return false
	}
	s.draft.AddSentence("%s allows it, but %s did not exist then.", grant.Role, absent)
	s.draft.AddLifetime(*absent)
	s.draft.Suspect(s.draft.Object, catalog.MissingServiceAccount)
	s.draft.Advise("The rule is right. Make %s exist for as long as the pod runs.", absent)
	s.draft.Propose(remedy.ShowObject(s.rel.Manifests.Get(*absent)))
	return true
}

// explainWrongBinding looks for any mistake in one of the chart's bindings.
func (s bindingSearch) explainWrongBinding() bool {
	return s.explainSubjectNamespace() || s.explainRoleRef() || s.explainMissingSubject()
}

// explainSubjectNamespace looks for a binding that names the ServiceAccount in another namespace.
func (s bindingSearch) explainSubjectNamespace() bool {
	rbac := s.rel.RBAC()
	for _, grant := range rbac.ByName[s.serviceAccount.Name] {
		binding := s.rel.Manifests.Get(grant.Binding)
		namesIt := slices.Contains(rbac.ByServiceAccount[s.serviceAccount], grant)
		if binding == nil || namesIt || !index.Covers(grant.Rules, s.permission) || s.servesOthers(grant) {
			continue
		}
		s.draft.AddSentence("The binding is what is wrong: %s allows it, but %s names the account in another namespace.",
			grant.Role, grant.Binding)
		s.draft.AddFact("the ServiceAccount is in namespace %s", s.serviceAccount.Namespace)
		s.draft.Suspect(s.serviceAccount, catalog.UnsetNamespace)
		s.draft.Suspect(grant.Binding, catalog.WrongNamespace)
		m := s.rel.Manifests.Get(s.serviceAccount)
		if landedElsewhere := m != nil && m.Namespace == "" && s.serviceAccount.Namespace != s.rel.Namespace; landedElsewhere {
			s.draft.Advise("Set metadata.namespace on %s and on what uses it.", s.serviceAccount).Propose(remedy.ShowObject(m))
		} else if s.serviceAccount.Namespace != s.rel.Namespace {
			s.draft.Advise("In %s, give the subject the same namespace as %s.", grant.Binding, s.serviceAccount)
			s.draft.Propose(remedy.ShowField(binding, "subjects"))
		} else {
			s.draft.Advise("In %s, set the subject's namespace to %s.", grant.Binding, remedy.ReleaseNamespace(s.rel))
			s.draft.Propose(remedy.ShowObject(binding))
		}
		return true
	}
	return false
}

// explainRoleRef looks for a binding of the ServiceAccount whose role does not exist, or is granted in one namespace only.
func (s bindingSearch) explainRoleRef() bool {
	for _, grant := range s.rel.RBAC().ByServiceAccount[s.serviceAccount] {
		binding := s.rel.Manifests.Get(grant.Binding)
		if binding == nil {
			continue
		}
		if s.rel.Manifests.Get(grant.Role) == nil && s.rel.Objects.Latest(grant.Role) == nil {
			s.draft.AddSentence("The binding is what is wrong: %s refers to %s, which does not exist.", grant.Binding, grant.Role)
			s.draft.Advise("Point the roleRef of %s at a role that allows it, or add %s.", grant.Binding, grant.Role)
			s.draft.Propose(remedy.ShowField(binding, "roleRef"))
			return true
		}
		if s.permission.Namespace == "" && kube.KindOf(grant.Role) == kube.ClusterRole && index.Covers(grant.Rules, s.permission) {
			s.draft.AddSentence("The binding is what is wrong: %s allows it, but %s grants that in one namespace only.",
				grant.Role, grant.Binding)
			s.draft.Advise("Make %s a ClusterRoleBinding, or keep the program to its own namespace.", grant.Binding)
			s.draft.Propose(remedy.SetField(binding, "kind", kube.ClusterRoleBinding.Kind))
			s.draft.Withheld = "it would grant all of the role in every namespace, which is for a person to decide"
			return true
		}
	}
	return false
}

// explainMissingSubject looks for an unused binding that would give the permission, if no binding names the ServiceAccount.
func (s bindingSearch) explainMissingSubject() bool {
	if len(s.rel.RBAC().ByServiceAccount[s.serviceAccount]) > 0 {
		return false
	}
	for _, grant := range s.rel.RBAC().Grants {
		binding := s.rel.Manifests.Get(grant.Binding)
		if binding == nil || !grant.Allows(s.permission) || s.servesOthers(grant) {
			continue
		}
		s.draft.AddSentence("The binding is what is wrong: %s allows it, but %s does not name %s.",
			grant.Role, grant.Binding, s.serviceAccount)
		s.draft.Advise("Name %s among the subjects of %s, or run the pod as the ServiceAccount that is named there.",
			s.serviceAccount, grant.Binding)
		s.draft.Propose(remedy.ShowField(binding, "subjects"))
		return true
	}
	return false
}

// servesOthers reports whether a binding has a purpose as it is written: it names a user, a group, or a ServiceAccount that a
// workload uses.
func (s bindingSearch) servesOthers(grant *index.Grant) bool {
	return slices.ContainsFunc(grant.Subjects, func(subject rbacv1.Subject) bool {
		serviceAccount, isServiceAccount := kube.SubjectServiceAccount(grant.Binding.Namespace, subject)
		return !isServiceAccount || len(s.rel.UsedBy()[serviceAccount]) > 0
	})
}
