package hooks

import (
	"slices"
	"strings"

	psa "k8s.io/pod-security-admission/api"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// This file finds the hooks that run on the test cluster, and not on a stricter or a managed one.

// runsAsRoot is the violation of a pod that does not promise to run as another user than root.
const runsAsRoot = "runAsNonRoot != true"

// checkSecurityContext returns the draft for a hook that a security policy refuses, although it admits the workloads, or nil.
// That policy is the Pod Security level "restricted", or else only its ban on root.
func checkSecurityContext(rel *index.Release, hook *record.Manifest) *finding.Draft {
	isEnforced := func(probe *record.Recording) bool { return probe != nil && probe.Probe == record.ProbeRestricted }
	if slices.ContainsFunc(rel.Probes, isEnforced) {
		return nil // the probe shows the refusal itself
	}
	var example *record.Manifest
	var tolerated []string
	for _, m := range rel.Manifests.All {
		if m.Hook == nil && kube.IsWorkload(m.Ref) {
			example = m
			tolerated = ordered.Add(tolerated, restrictedViolations(m)...)
		}
	}
	violations := ordered.Without(restrictedViolations(hook), tolerated)
	if example == nil || len(violations) == 0 || len(tolerated) > 0 && !slices.Contains(violations, runsAsRoot) {
		return nil
	}
	draft := portabilityWarning(rel, hook)
	draft.Describe("security-context",
		"It lacks the security context that the chart's workloads have, so a policy that admits them may refuse its pod.")
	draft.AddFact("unlike %s, it violates the Pod Security level restricted: %s", example.Ref, strings.Join(violations, ", "))
	draft.Suspect(draft.Object, catalog.FailedHook)
	draft.Advise("Give it the same `securityContext`.").Propose(remedy.ShowText(hook, "securityContext"))
	return draft
}

func restrictedViolations(workload *record.Manifest) []string {
	return kube.PodSecurityViolations(psa.LevelRestricted, kube.PodOf(workload.Ref, workload.Body))
}

// checkImageTag returns the draft for a hook whose image does not exist on a managed cluster, or nil.
func checkImageTag(rel *index.Release, hook *record.Manifest) *finding.Draft {
	if !hook.ImageTakesVersionSuffix {
		return nil
	}
	draft := portabilityWarning(rel, hook)
	draft.Describe("image-tag", "Its image's tag is the cluster's version, which on EKS and GKE has a suffix that no tag has.")
	draft.AddFact(`rendered for EKS, the tag has the "+" or the "-eks-…" of its version`)
	draft.Advise("Take only the numbers of .Capabilities.KubeVersion, as with `regexFind`.").Propose(remedy.ShowText(hook, "image:"))
	return draft
}
