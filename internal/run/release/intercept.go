package release

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Progress says how far the installer's current operation has come.
type Progress struct {
	// Action is "install", "upgrade", "rollback" or "delete", as in the names of hook events. It is "" before the first call.
	Action string
	// HooksCreated counts the hook Jobs and Pods that the operation has created.
	HooksCreated int
	// PastPreHooks is set once the operation has written an object that is neither a hook nor a CRD.
	PastPreHooks bool
}

// Progress returns how far the current call of the installer has come. An interceptor sees the state before its request.
func (r *Release) Progress() Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress
}

func (r *Release) trackProgress(_ context.Context, call proxy.Call) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	isHook := call.Object != nil && kube.HookOf(call.Object) != nil
	// Outside an uninstall, a delete request only removes the earlier copy of a hook (before-hook-creation).
	deletesOldHook := call.Verb == "delete" && r.progress.Action != "delete"
	switch {
	case CreatesHook(call):
		r.progress.HooksCreated++
	case call.IsWrite() && !isHook && !deletesOldHook && !IsHelmRecord(call) && call.Resource != "customresourcedefinitions":
		r.progress.PastPreHooks = true
	}
	return nil
}

// readLogsBeforeDeletion saves the logs of the pods that a request is about to delete.
func (r *Release) readLogsBeforeDeletion(ctx context.Context, call proxy.Call) error {
	if call.Verb == "delete" && slices.Contains([]string{"jobs", "pods", "namespaces"}, call.Resource) {
		_ = r.session.ReadLogs(ctx) // a log that is lost is marked so in the recording
	}
	return nil
}

// CreatesHook reports whether a request creates a hook's Job or Pod.
func CreatesHook(call proxy.Call) bool {
	return call.Object != nil && kube.IsAwaitedHook(call.Object) && call.Object.GetUID() == ""
}

// IsHelmRecord reports whether a request is about the Secret in which Helm stores the release.
func IsHelmRecord(call proxy.Call) bool {
	const prefix = "sh.helm.release."
	if call.Resource != "secrets" {
		return false
	}
	if call.Object == nil { // Helm's typed client may send protobuf, which the proxy does not decode
		return call.Verb == "create" || strings.HasPrefix(call.Name, prefix)
	}
	return strings.HasPrefix(call.Object.GetName(), prefix)
}

// Fault injects a failure on purpose. It may change a request of a release's installer, or refuse the request with an error.
type Fault func(*Release, proxy.Call) error

// WithFault returns an action during which a fault, if it is not nil, sees each request.
// If the fault refuses one, the phase is marked as staged, so that its failure is not blamed on the chart.
func (r *Release) WithFault(fault Fault, action Action) Action {
	if fault == nil {
		return action
	}
	return func(ctx context.Context, phase *record.Phase) error {
		var refused atomic.Bool
		r.setFault(func(_ context.Context, call proxy.Call) error {
			err := fault(r, call)
			if err != nil {
				refused.Store(true)
			}
			return err
		})
		defer r.setFault(nil)
		err := action(ctx, phase)
		phase.Staged = phase.Staged || refused.Load()
		return err
	}
}

func (r *Release) setFault(fault proxy.Interceptor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

func (r *Release) applyFault(ctx context.Context, call proxy.Call) error {
	r.mu.Lock()
	fault := r.fault
	r.mu.Unlock()
	if fault == nil {
		return nil
	}
	return fault(ctx, call)
}

// InterruptAfterHooks returns a fault that lets count hooks be created, and then refuses all writes, as if Helm had been
// killed.
func InterruptAfterHooks(count int) Fault {
	return func(r *Release, call proxy.Call) error {
		if call.IsWrite() && r.Progress().HooksCreated >= count {
			return fmt.Errorf("interrupted by the %s probe", r.session.Log.Probe)
		}
		return nil
	}
}
