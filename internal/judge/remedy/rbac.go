package remedy

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// AddRules adds rules to a role of the chart. Each rule is about one resource.
func AddRules(role *record.Manifest, rules []rbacv1.PolicyRule) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		return open(rel, role).AddRules(rules, func(name string) string { return TemplatedName(rel, name) })
	}}
}

// NewRole is a role that the chart does not have yet.
type NewRole struct {
	// Namespace is empty for a ClusterRole.
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// AddRoles adds roles above a workload in its template, each with a binding to the workload's ServiceAccount. Every pod may use
// the default ServiceAccount, so a workload that uses it gets a new ServiceAccount of its own.
func AddRoles(workload *record.Manifest, serviceAccount record.Ref, roles []NewRole) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, workload)
		name := cmp.Or(t.WrittenName(), TemplatedName(rel, workload.Name))
		subject := serviceAccountFor(rel, t, TemplatedName(rel, serviceAccount.Name))

		var changes []edit.Change
		var documents []string
		if serviceAccount.Name == kube.DefaultServiceAccount {
			subject.Name = name
			documents = append(documents, subject.AsServiceAccount())
			changes = append(changes, setServiceAccountName(t, name))
		}
		nameIsTaken := func(grant *index.Grant) bool {
			return grant.Role.Name == workload.Name || grant.Binding.Name == workload.Name
		}
		if slices.ContainsFunc(rel.RBAC().Grants, nameIsTaken) {
			name += "-access"
		}
		for _, role := range roles {
			metadata := edit.Object{Name: name, Namespace: role.Namespace, Serves: workload.Hook}
			if role.Namespace == rel.Namespace {
				metadata.Namespace = subject.Namespace
			} else if rel.Environment.Traits.RendersTemplates {
				metadata.Name += "-" + subject.Namespace // releases in other namespaces have such a role there too
			}
			documents = append(documents, edit.Rights{Object: metadata, Account: subject, Rules: role.Rules}.String())
		}
		return append(changes, t.Prepend(documents...))
	}}
}

// AddServiceAccount adds the ServiceAccount that a hook's pod names, as a hook that is created before it.
func AddServiceAccount(hook *record.Manifest) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, hook)
		serviceAccount := serviceAccountFor(rel, t, "")
		if serviceAccount.Name == "" {
			return nil
		}
		return []edit.Change{t.Prepend(serviceAccount.AsServiceAccount())}
	}}
}

// serviceAccountFor returns a workload's ServiceAccount as its template writes it. Unless exactly one line sets
// serviceAccountName, the result has fallbackName.
func serviceAccountFor(rel *index.Release, workload edit.Template, fallbackName string) edit.Object {
	serviceAccount := edit.Object{
		Name:      fallbackName,
		Namespace: cmp.Or(workload.WrittenNamespace(), ReleaseNamespace(rel)),
		Serves:    workload.Manifest.Hook,
	}
	if line := workload.FindOnly("serviceAccountName:"); line != noLine {
		serviceAccount.Name = workload.Value(line)
	}
	return serviceAccount
}

func setServiceAccountName(workload edit.Template, name string) edit.Change {
	if workload.Find("serviceAccount") != noLine {
		return workload.SetValue(workload.FindOnly("serviceAccountName:"), name)
	}
	return workload.Nest(workload.PodSpec(), "serviceAccountName: "+name)
}
