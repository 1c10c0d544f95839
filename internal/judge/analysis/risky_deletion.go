package analysis

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// No advice may help a destructive command to succeed. The functions in this file recognise such commands.

// RiskOfDeletion says what a hook's deletion would destroy where it finds its target, in words that can stand alone as a
// clause. errorText is the NotFound of that deletion. It returns "" for a deletion that is plainly a cleanup.
func RiskOfDeletion(rel *index.Release, hook *index.HookRun, errorText string) string {
	for _, request := range hook.Requests() {
		if request.Verb != "delete" || request.Code != http.StatusNotFound || !strings.Contains(errorText, `"`+request.Name+`"`) {
			continue
		}
		target := rel.Kinds.Target(request)
		if risk := riskTo(rel, hook, target); risk != "" {
			return risk
		}
		if hook.RanInUninstall() && IsForeignName(rel, target) {
			return fmt.Sprintf("nothing in the release makes %s, so wherever it exists it is someone else's", target)
		}
	}
	return ""
}

// riskTo says what is lost if a hook deletes an object, or returns "" if nothing is.
func riskTo(rel *index.Release, hook *index.HookRun, target record.Ref) string {
	kind := kube.KindOf(target)
	holdsData := kind == kube.Secret || kube.HoldsData(kind)
	createsIt := slices.ContainsFunc(hook.Requests(), func(r *record.Request) bool {
		return r.Verb == "create" && rel.Kinds.Target(r) == target
	})
	isReleases := rel.Manifests.Get(target) != nil || strings.Contains(target.Name, rel.Name) ||
		slices.ContainsFunc(rel.Objects.AllNamed(target), rel.Owns)
	switch {
	case !holdsData || createsIt:
		return ""
	case !hook.RanInUninstall():
		return fmt.Sprintf("wherever %s exists, each %s deletes it with all that it holds", target, hook.Phase.Name)
	case !isReleases && (kind == kube.Namespace || kind == kube.CRD || kind == kube.PV):
		return fmt.Sprintf("%s is not the release's, and goes with all that it holds", target)
	}
	return ""
}

// RiskOfGranting says what a hook could destroy if a denied request were allowed, as RiskOfDeletion does, or returns "".
func RiskOfGranting(rel *index.Release, denial *index.Denial) string {
	i := slices.IndexFunc(rel.Hooks, func(hook *index.HookRun) bool { return slices.Contains(hook.Pods, denial.Pod) })
	if i < 0 || denial.Subresource != "" {
		return ""
	}
	hook := rel.Hooks[i]
	target := rel.Kinds.Target(denial.Request)
	theirs := foreignTargetOf(rel, denial)
	sweeps := denial.Name == "" && denial.Selector == "" && denial.Fields == "" &&
		(denial.Verb == "deletecollection" || denial.Verb == "list" && deletesAll(rel, hook))
	switch {
	case sweeps:
		return fmt.Sprintf("it would delete all %s, other people's too", denial.Resource)
	case denial.Verb != "delete":
		return ""
	case theirs != nil:
		return fmt.Sprintf("it would delete %s, which %s", theirs.Ref, WhyNotTheReleases(rel, theirs))
	case hook.RanInUninstall() || rel.WorkloadUsing(target) != nil:
		return riskTo(rel, hook, target)
	}
	return ""
}

// foreignTargetOf returns somebody else's object that a denied request, or one of its repetitions, was about. It returns nil
// if there is none.
func foreignTargetOf(rel *index.Release, denial *index.Denial) *index.Object {
	for _, r := range denial.Pod.Requests {
		isAlike := r.Code == denial.Code && r.Verb == denial.Verb && r.Group == denial.Group && r.Resource == denial.Resource
		if o := rel.Objects.Latest(rel.Kinds.Target(r)); isAlike && o != nil && WhyNotTheReleases(rel, o) != "" {
			return o
		}
	}
	return nil
}

// deletesAll reports whether a hook's script has a "kubectl delete --all".
func deletesAll(rel *index.Release, hook *index.HookRun) bool {
	return slices.ContainsFunc(rel.Script(hook.Manifest).Commands, func(command []string) bool {
		return slices.Contains(command, "delete") && slices.Contains(command, "--all")
	})
}
