package run

import (
	"errors"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeFailedInstall] = probe{scripts: failedInstallScripts} }

func failedInstallScripts(plan *Plan, ordinary *record.Recording) []script {
	if len(hooksOf(ordinary, "pre-delete", "post-delete")) == 0 {
		return nil
	}
	s := ordinaryScript(plan)
	s.install = installRelease(underTest, injectInstallFailure)
	return []script{s}
}

// injectInstallFailure refuses the ordinary objects. Helm creates accounts and
// roles early, so those are spared, unless a failing pre-install Job could end
// the install before them.
func injectInstallFailure(r *release, p *record.Phase) (done func()) {
	early := []string{"namespaces", "serviceaccounts"}
	spare := len(r.hooks("pre-install")) == 0
	return r.injectFault(p, func(c proxy.Call, _ call) error {
		ordinary := c.Object != nil && !isBookkeeping(c) && kube.HookOf(c.Object) == nil && c.APIGroup != kube.CRD.Group
		if !ordinary || spare && (slices.Contains(early, c.Resource) || c.APIGroup == rbacv1.GroupName) {
			return nil
		}
		return errors.New("refused by the failed-install probe")
	})
}
