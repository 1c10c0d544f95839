package probe

import (
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// failedInstall makes the install fail part-way, and then uninstalls.
var failedInstall = Probe{Name: record.ProbeFailedInstall, Scripts: failedInstallScripts}

func failedInstallScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	if len(hooksAt(ordinary, "pre-delete", "post-delete")) == 0 {
		return nil
	}
	s := script.Base(p)
	s.Install = script.Install(release.Main, refuseOrdinaryObjects)
	return []script.Script{s}
}

// refuseOrdinaryObjects refuses the objects that are neither hooks nor CRDs. Helm creates Namespaces, ServiceAccounts and
// RBAC objects early, so those are let through, unless a failing pre-install Job could end a real install before them.
func refuseOrdinaryObjects(r *release.Release, call proxy.Call) error {
	if call.Object == nil || release.IsHelmRecord(call) || kube.HookOf(call.Object) != nil || call.APIGroup == kube.CRD.Group {
		return nil
	}
	createdEarly := call.Resource == "namespaces" || call.Resource == "serviceaccounts" || call.APIGroup == rbacv1.GroupName
	if createdEarly && len(r.Hooks("pre-install")) == 0 {
		return nil
	}
	return errors.New("refused by the failed-install probe")
}
