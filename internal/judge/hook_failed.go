package judge

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

const hookFailed = "hook-failed"

var _ = define(definition{
	name:    hookFailed,
	summary: "A hook's pod failed, could not start, or never ended.",
	doc: `A container of a hook's Job or Pod failed or could not start, or the pod was refused admission, cannot be scheduled, or is kept alive by a sidecar. A failed pre-delete hook removes nothing, so the release cannot be uninstalled. After a failed post-delete hook the release is gone all the same, and the cleanup is never tried again.

Not a fault: the exit code of a native sidecar. Success after a retry is a warning. An image that could not be pulled for want of a registry makes the run inconclusive, and so does a node that is too small, of another sort or whose disk is full. A missing account, ConfigMap, Secret or claim is reported by hook-serviceaccount or hook-dependency.

To fix it, go by the evidence, which has the container's last error or the reason for the refusal. A delete hook must succeed when its target is already gone, and when it runs twice.`,
	run: func(rel *index.Release) []*fault {
		var found []*fault
		for _, h := range rel.Hooks {
			if f := hookFailure(rel, h); f != nil {
				found = append(found, f)
			}
		}
		return found
	},
})

func hookFailure(rel *index.Release, h *index.HookRun) *fault {
	if crashes := h.Crashes(); len(crashes) > 0 {
		return crashFault(rel, h, crashes)
	}
	if h.Succeeded || !h.FailedItsPhase() && rel.Environment.Traits.RunsHooks || missingAccount(rel, h) || len(missingNeeds(rel, h)) > 0 {
		return nil
	}
	if f := obstacleFault(rel, h); f != nil || h.Object == nil {
		return f
	}
	job := kube.Decode[batchv1.Job](h.Object.State)
	if f := sidecarFault(rel, h); f != nil && h.FailedItsPhase() {
		return f
	}
	if c := kube.JobCondition(job, batchv1.JobFailed); c != nil && c.Reason == batchv1.JobReasonDeadlineExceeded && h.Phase.Stop == nil {
		f := hookFault(rel, h).is("deadline", "It did not finish within its activeDeadlineSeconds.")
		f.prove(h.Start, "created, and later failed: %s", prose.Brief(c.Message))
		t := template(rel, h.Manifest)
		f.remedy(t.Place(t.Find("activeDeadlineSeconds")), "Find what it waits for, or give it longer.")
		return f
	}
	return nil
}

func crashFault(rel *index.Release, h *index.HookRun, crashes []index.Container) *fault {
	// Later attempts often only stumble over the first one's remains.
	c := crashes[max(0, slices.IndexFunc(crashes, func(c index.Container) bool { return len(c.Log) > 0 }))]
	t := template(rel, h.Manifest)
	f := hookFault(rel, h).is("exited", "Its container %s exited %d.", c.Name, c.ExitCode)
	f.Where.Container = c.Number
	f.prove(c.Finished, "container %s exited %d%s", c.Name, c.ExitCode, times(len(crashes)))
	cause := c.Message
	if f.Where.Line = c.FailureLine(); f.Where.Line > 0 {
		cause = c.Log[f.Where.Line-1].Text
	}
	if cause != "" {
		f.state("it said: %s", gist(cause))
	}
	fixCommand(rel, f, h, cause)
	switch c.Reason {
	case "OOMKilled":
		f.is("out-of-memory", "Its container %s ran out of memory.", c.Name)
		f.remedy(t.Place(t.Find("memory:")), "Raise the container's memory limit.")
	case "StartError", "ContainerCannotRun":
		f.is("cannot-start", "Its container %s could not start.", c.Name)
	}
	if h.Succeeded {
		f.Severity, f.Message = Warning, strings.TrimSuffix(f.Message, ".")+", and it succeeded only on a retry."
	}
	f.suspect(h.Ref, rbacDenied, hookServiceAccount)
	f.suspect(h.Ref, namespaceWrong)
	return f
}

func obstacleFault(rel *index.Release, h *index.HookRun) *fault {
	t := template(rel, h.Manifest)
	report := func(b diagnose.Obstacle, code, message string) *fault {
		f := hookFault(rel, h).is(code, "%s", message)
		f.prove(b.At, "%s: %s", b.Reason, prose.Brief(b.Message))
		return f
	}
	if h.Object != nil {
		if b, troubled := h.Object.ImageObstacle(); troubled {
			if !b.WrongImage() {
				return nil // a gap, not a fault
			}
			f := report(b, "no-image", "Its image does not exist.")
			f.remedy(t.Place(t.Find("image:")), "Correct the image's name or tag.")
			return f
		}
	}
	started := len(h.Containers()) > 0
	for _, b := range slices.Backward(h.Obstacles()) {
		var f *fault
		switch {
		case b.Is(diagnose.PodSecurityViolation) && len(h.Pods) == 0:
			f = report(b, "pod-security", "Pod Security admission refuses its pod.")
			fixSecurity(rel, f, h, b.Message)
		case b.AboutCreation() && len(h.Pods) == 0:
			f = report(b, "refused", "The API server refuses its pod.")
			f.remedy(edit.Change{}, "Change the pod so that it is admitted; the evidence has the reason.")
		case b.Is(diagnose.Unschedulable) && !started:
			f = report(b, "unschedulable", "Its pod cannot be scheduled.")
			f.remedy(t.Place(max(t.Find("nodeSelector"), t.Find("affinity"))), "Relax its node selector, affinity or requests, or let the values set them.")
		case b.Is(diagnose.ContainerNotCreated, diagnose.ContainerNotStarted),
			b.Is(diagnose.VolumeSourceMissing, diagnose.MountFailed) && !started:
			f = report(b, "cannot-start", "Its container could not start.")
			f.remedy(edit.Change{}, "Fix the pod's spec; the evidence has the kubelet's reason.")
		}
		if f != nil {
			return f
		}
	}
	return nil
}

func fixSecurity(rel *index.Release, f *fault, h *index.HookRun, refusal string) {
	t := template(rel, h.Manifest)
	// A container's own context settles all that "restricted" asks beyond "baseline".
	simple := len(h.Spec.Containers) == 1 && len(h.Spec.InitContainers) == 0 && h.Spec.Containers[0].SecurityContext == nil
	image := t.FindOnly("image:")
	if !simple || image < 0 || prose.Mentions(refusal, `"baseline`, "hostP", "host namespaces", "volume types", "runAsUser=0") {
		f.remedy(t.Place(t.Find("securityContext")), "Give the hook's pod the security context that the chart's workloads have; the evidence lists each violation.")
		return
	}
	lines := []string{"securityContext:", "  allowPrivilegeEscalation: false", "  capabilities: {drop: [ALL]}", "  runAsNonRoot: true"}
	if pod := h.Spec.SecurityContext; pod == nil || pod.RunAsUser == nil {
		lines = append(lines, "  runAsUser: 65534")
	}
	lines = append(lines, "  seccompProfile: {type: RuntimeDefault}")
	f.remedy(t.Beside(image, lines...), "Give the hook's container a restricted security context, as the chart's workloads have.")
}

// sidecarFault finds a pod whose work is done while another container runs on.
func sidecarFault(rel *index.Release, h *index.HookRun) *fault {
	sidecar, found := h.Sidecar()
	if !found {
		return nil
	}
	done, running := sidecar.Done, sidecar.Running
	f := hookFault(rel, h).is("sidecar", "Its container %s is done, but %s runs on, so the pod never ends.", done.Name, running.Name)
	f.prove(done.Finished, "container %s exited 0", done.Name)
	f.prove(h.Phase.End, "container %s was still running", running.Name)
	t := template(rel, h.Manifest)
	f.remedy(t.Place(t.Find("name: "+running.Name)), "Make %s a native sidecar: move it to `initContainers` and give it `restartPolicy: Always`.", running.Name)
	return f
}
