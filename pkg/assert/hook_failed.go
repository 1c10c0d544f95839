package assert

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
)

var hookFailedCheck = definition{
	name:    hookFailed,
	summary: "A hook's pod failed, could not start, or never ended.",
	doc: `A container of a hook's Job or Pod failed or could not start, or the pod was refused admission, cannot be scheduled, or is kept alive by a sidecar. A failed pre-delete hook removes nothing, so the release cannot be uninstalled. After a failed post-delete hook the release is gone all the same, and the cleanup is never tried again.

Not a fault: the exit code of a native sidecar. Success after a retry is a warning. An image that could not be pulled for want of a registry makes the run inconclusive, and so does a node that is too small or whose disk is full. A missing account, ConfigMap, Secret or claim is reported by hook-serviceaccount or hook-dependency.

To fix it, go by the evidence, which has the container's last error or the reason for the refusal. A delete hook must succeed when its target is already gone, and when it runs twice.`,
	run: func(v *view) []*fault {
		var found []*fault
		for _, h := range v.hooks {
			if f := v.hookFailure(h); f != nil {
				found = append(found, f)
			}
		}
		return found
	},
}

func (v *view) hookFailure(h *hookRun) *fault {
	if crashes := v.hookCrashes(h); len(crashes) > 0 {
		return v.crashFault(h, crashes)
	}
	if h.succeeded || !h.broken() && v.usesHelm() || v.missingAccount(h) || len(v.missingNeeds(h)) > 0 {
		return nil
	}
	if f := v.obstacleFault(h); f != nil || h.object == nil {
		return f
	}
	job := decode[batchv1.Job](h.object.State)
	if f := v.sidecarFault(h); f != nil && h.broken() {
		return f
	}
	if c := jobCondition(&job, batchv1.JobFailed); c != nil && c.Reason == batchv1.JobReasonDeadlineExceeded && h.phase.Stop == nil {
		f := v.hookFault(h, "It did not finish within its activeDeadlineSeconds.")
		v.prove(f, h.start, "created, and later failed: %s", brief(c.Message))
		t := v.template(h.manifest)
		f.remedy(t.place(t.find("activeDeadlineSeconds")), "Find what it waits for, or give it longer.")
		return f
	}
	return nil
}

func (v *view) crashFault(h *hookRun, crashes []container) *fault {
	// Later attempts often only stumble over the first one's remains.
	c := crashes[max(0, slices.IndexFunc(crashes, func(c container) bool { return len(c.Log) > 0 }))]
	t := v.template(h.manifest)
	f := v.hookFault(h, "Its container %s exited %d.", c.Name, c.ExitCode)
	f.Where.Container = c.number
	v.prove(f, c.Finished, "container %s exited %d%s", c.Name, c.ExitCode, times(len(crashes)))
	cause := c.Message
	if f.Where.Line = lastWords(c.Container); f.Where.Line > 0 {
		cause = c.Log[f.Where.Line-1].Text
	}
	if cause != "" {
		f.state("it said: %s", gist(cause))
	}
	v.fixCommand(f, h, cause)
	switch c.Reason {
	case "OOMKilled":
		f.Message = "Its container " + c.Name + " ran out of memory."
		f.remedy(t.place(t.find("memory:")), "Raise the container's memory limit.")
	case "StartError", "ContainerCannotRun":
		f.Message = "Its container " + c.Name + " could not start."
	}
	if h.succeeded {
		f.Severity, f.Message = Warning, strings.TrimSuffix(f.Message, ".")+", and it succeeded only on a retry."
	}
	f.suspect(h.ref, rbacDenied, hookServiceAccount)
	return f
}

func (v *view) obstacleFault(h *hookRun) *fault {
	t := v.template(h.manifest)
	report := func(b obstacle, message string) *fault {
		f := v.hookFault(h, "%s", message)
		v.prove(f, b.at, "%s: %s", b.reason, brief(b.message))
		return f
	}
	if h.object != nil {
		if b, troubled := v.imageTrouble(h.object); troubled {
			if !b.wrongImage() {
				return nil // a gap, not a fault
			}
			f := report(b, "Its image does not exist.")
			f.remedy(t.place(t.find("image:")), "Correct the image's name or tag.")
			return f
		}
	}
	started := len(v.hookContainers(h)) > 0
	for _, b := range slices.Backward(v.hookObstacles(h)) {
		var f *fault
		switch {
		case b.reason == "FailedCreate" && len(h.pods) == 0 && strings.Contains(b.message, "violates PodSecurity"):
			f = report(b, "Pod Security admission refuses its pod.")
			v.fixSecurity(f, h, b.message)
		case b.reason == "FailedCreate" && len(h.pods) == 0:
			f = report(b, "The API server refuses its pod.")
			f.remedy(edit{}, "Change the pod so that it is admitted; the evidence has the reason.")
		case b.reason == "FailedScheduling" && !started:
			f = report(b, "Its pod cannot be scheduled.")
			f.remedy(t.place(max(t.find("nodeSelector"), t.find("affinity"))), "Relax its node selector, affinity or requests, or let the values set them.")
		case containsAny(b.reason, "CreateContainer", "RunContainerError"), b.reason == "Failed" && !b.aboutImage(), b.reason == "FailedMount" && !started:
			f = report(b, "Its container could not start.")
			f.remedy(edit{}, "Mend the pod's spec; the evidence has the kubelet's reason.")
		}
		if f != nil {
			return f
		}
	}
	return nil
}

func (v *view) fixSecurity(f *fault, h *hookRun, refusal string) {
	t := v.template(h.manifest)
	// A container's own context settles all that "restricted" asks beyond "baseline".
	simple := len(h.spec.Containers) == 1 && len(h.spec.InitContainers) == 0 && h.spec.Containers[0].SecurityContext == nil
	image := t.findOnly("image:")
	if !simple || image < 0 || containsAny(refusal, `"baseline`, "hostP", "host namespaces", "volume types", "runAsUser=0") {
		f.remedy(t.place(t.find("securityContext")), "Give the hook's pod the security context that the chart's workloads have; the evidence lists each violation.")
		return
	}
	lines := []string{"securityContext:", "  allowPrivilegeEscalation: false", "  capabilities: {drop: [ALL]}", "  runAsNonRoot: true"}
	if pod := h.spec.SecurityContext; pod == nil || pod.RunAsUser == nil {
		lines = append(lines, "  runAsUser: 65534")
	}
	lines = append(lines, "  seccompProfile: {type: RuntimeDefault}")
	for i := range lines {
		lines[i] = strings.Repeat(" ", keyIndent(t.lines[image])-indent(t.lines[image])) + lines[i]
	}
	f.remedy(t.below(image, lines...), "Give the hook's container a restricted security context, as the chart's workloads have.")
}

// sidecarFault finds a pod whose work is done while another container runs on.
func (v *view) sidecarFault(h *hookRun) *fault {
	for _, pod := range h.pods {
		var done, running *container
		for _, c := range v.containers[pod.UID] {
			switch {
			case c.Init:
			case c.Finished.IsZero() || !c.Finished.Before(h.phase.End) || dismissed(pod, c.Finished):
				running = &c
			default:
				done = &c
			}
		}
		if done == nil || running == nil {
			continue
		}
		f := v.hookFault(h, "Its container %s is done, but %s runs on, so the pod never ends.", done.Name, running.Name)
		v.prove(f, done.Finished, "container %s exited 0", done.Name)
		v.prove(f, h.phase.End, "container %s was still running", running.Name)
		t := v.template(h.manifest)
		f.remedy(t.place(t.find("name: "+running.Name)), "Make %s a native sidecar: move it to `initContainers` and give it `restartPolicy: Always`.", running.Name)
		return f
	}
	return nil
}
