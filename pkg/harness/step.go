package harness

import (
	"cmp"
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/proxy"
)

// step is what the proxy does with each request of a release's installer.
func (r *release) step(ctx context.Context, c proxy.Call) error {
	r.mu.Lock()
	before, rendered := r.call, r.target.Rendered
	isHook := c.Object != nil && kube.Awaited(c.Object) && c.Object.GetUID() == ""
	if isHook {
		r.call.hooks++
	} else if isWrite(c) && !isBookkeeping(c) && (c.Object == nil || kube.HookOf(c.Object) == nil) && c.Resource != "customresourcedefinitions" {
		r.call.wrote = r.call.wrote || c.Verb != "delete" || before.action == "delete"
	}
	r.mu.Unlock()

	if c.Verb == "delete" && (c.Resource == "jobs" || c.Resource == "pods" || c.Resource == "namespaces") {
		_ = r.lifecycle.session.DrainLogs(ctx) // a log that is lost says so itself
	}
	if before.stage != nil {
		if err := before.stage(c, before); err != nil {
			return err
		}
	}
	if c.Object != nil && c.Resource != "secrets" && c.Resource != "configmaps" && c.Resource != "customresourcedefinitions" {
		r.lifecycle.images.replace(c.Object.Object)
	}
	switch {
	case isHook:
		return r.standInForRoles(ctx, c.Object, rendered)
	case c.Path == "/apis" && before.action != "" && r.isHelm():
		return r.standInForHooks(ctx, before, rendered)
	}
	return nil
}

func isWrite(c proxy.Call) bool { return c.IsResourceRequest && kube.Writes(c.Verb) }

// isBookkeeping reports whether a call is about Helm's own record of the release.
func isBookkeeping(c proxy.Call) bool {
	if c.Resource != "secrets" {
		return false
	}
	// Helm's typed client may send protobuf, which the proxy leaves unread.
	if c.Object == nil {
		return c.Verb == "create" || strings.HasPrefix(c.Name, "sh.helm.release.")
	}
	return strings.HasPrefix(c.Object.GetName(), "sh.helm.release.")
}

// accountOf returns the ServiceAccount that a workload's pods run as.
func accountOf(workload *unstructured.Unstructured) string {
	spec := kube.PodTemplate(workload).Spec
	return cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
}
