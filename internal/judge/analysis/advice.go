package analysis

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The functions in this file turn an error of Kubernetes or of the installer into advice that says what to change.

// AdviseOnObstacle says how a workload's pod gets past an obstacle. The manifest may be nil.
func AdviseOnObstacle(draft *finding.Draft, workload *record.Manifest, obstacle diagnose.Obstacle) {
	show := func(texts ...string) { draft.Propose(remedy.ShowText(workload, texts...)) }
	key := missingKeyError.FindStringSubmatch(obstacle.Message)
	switch {
	case obstacle.AboutImage():
		draft.Advise("Correct the image's name or tag. For the test, `images` in .lifecycle.yaml can name another.")
		show("image:")
	case key != nil:
		draft.Advise("Add the key %s to the Secret or ConfigMap that the pod reads, or name a key that it has.", key[1])
		show(key[1])
	case strings.Contains(obstacle.Message, "runAsNonRoot"):
		draft.Advise("Give the pod a numeric `runAsUser` other than 0, since it has runAsNonRoot.")
		show("runAsNonRoot")
	case obstacle.Is(diagnose.PodSecurityViolation):
		draft.Advise("Give the pod the `securityContext` that the namespace's Pod Security level asks for: %s.",
			prose.Clause(obstacle.Message[strings.LastIndex(obstacle.Message, "violates PodSecurity"):]))
		show("securityContext")
	case obstacle.AboutCreation():
		AdviseOnRefusal(draft, workload, obstacle.Message)
	case obstacle.Is(diagnose.Unschedulable) && strings.Contains(strings.ToLower(obstacle.Message), "persistentvolumeclaim"):
		draft.Advise("Have it mount a PVC that exists and can be bound. Check the PVC's name, StorageClass and selector.")
		show("claimName", "volumeClaimTemplates")
	case obstacle.Is(diagnose.Unschedulable):
		draft.Advise("Relax its node selector, affinity or requests, or let the values set them.")
		show("nodeSelector", "affinity")
	case obstacle.Is(diagnose.VolumeSourceMissing, diagnose.MountFailed):
		draft.Advise("Point its volume at an object or a path that exists when the pod starts, or mark the volume as optional.")
		show("volumes:")
	case obstacle.Reason == "Unhealthy":
		draft.Advise("Point its probe at a port, path or command that answers, or give it a longer `failureThreshold`.")
		show("Probe:")
	case obstacle.Reason == kube.ReasonProvisioningFailed:
		draft.Advise("Ask for a StorageClass and an access mode that exist, or leave storageClassName to the values.")
		show("storageClassName")
	default:
		draft.Advise("Change the setting of its container that the kubelet objects to: %s.", prose.Clause(obstacle.Message))
		show("containers:")
	}
}

var missingKeyError = regexp.MustCompile(`(?:couldn't find key|non-existent (?:config|secret) key:) (\S+)`)

// AdviseOnCrash says what to do about a container that exits with an error. The manifest may be nil.
func AdviseOnCrash(draft *finding.Draft, workload *record.Manifest, container index.Container) {
	switch line := container.FailureLine(); {
	case container.Reason == "OOMKilled":
		draft.Advise("Raise the memory limit of its container %s.", container.Name)
	case line > 0:
		draft.Advise("Change the arguments or the configuration of its container %s, which stops at: %s. "+
			"If it needs a setting from the user, give that under `values` in .lifecycle.yaml.",
			container.Name, prose.Clause(describe.LogLine(container.Log[line-1].Text)))
	default:
		draft.Advise("Its container %s exits %d and logs nothing. Make its command say why, as a script does with `set -x`.",
			container.Name, container.ExitCode)
	}
	draft.Propose(remedy.ShowContainer(workload, container.Name))
}

var (
	// invalidFieldError captures the path of the first field that the API server objects to, and its objection.
	invalidFieldError = regexp.MustCompile(`is invalid: \[?([\w.\[\]/-]+): (.*?)(?:, [a-z][\w.\[\]/-]*: |\]?$)`)
	// wrongTypeError captures the path and the type of a field whose value has another type.
	wrongTypeError = regexp.MustCompile(`cannot unmarshal .*? into Go struct field \w*\.?([\w.]+) of type (\S+)`)
	// unknownFieldError captures the field that a schema lacks, in the words of Helm's validation and of the API server.
	unknownFieldError     = regexp.MustCompile(`unknown field "([^"]+)"|\.([\w.]+): field not declared in schema`)
	missingNamespaceError = regexp.MustCompile(`namespaces "([^"]+)" not found`)
	// WebhookError captures the name of a webhook that refused a request or could not be called.
	WebhookError = regexp.MustCompile(`(?:failed calling|admission) webhook "([^"]+)"`)
	listIndex    = regexp.MustCompile(`\[[^\]]*\]`)
)

// AdviseOnRefusal says how to change an object that the API server refused with a message. The manifest may be nil.
func AdviseOnRefusal(draft *finding.Draft, m *record.Manifest, message string) {
	if !adviseOnKnownError(draft, m, message) {
		draft.Advise("Change the object so that this no longer holds: %s.", prose.Clause(message))
	}
}

// adviseOnKnownError gives the advice for an error of the API server or the installer, and reports whether it knows any.
func adviseOnKnownError(draft *finding.Draft, m *record.Manifest, message string) bool {
	showField := func(path string) {
		draft.Propose(remedy.ShowNearestField(m, strings.Split(listIndex.ReplaceAllString(path, ""), ".")...))
	}
	if match := invalidFieldError.FindStringSubmatch(prose.Brief(message)); match != nil {
		if strings.HasPrefix(match[2], "Required value") {
			draft.Advise("Set %s. If it comes from a value, give that a default or demand it with `required`.", match[1])
		} else {
			draft.Advise("Change %s: %s.", match[1], prose.Clause(match[2]))
		}
		showField(match[1])
	} else if match := wrongTypeError.FindStringSubmatch(message); match != nil {
		draft.Advise("Give %s a value of the type %s. A number or a boolean becomes a string with `quote`.", match[1], match[2])
		showField(match[1])
	} else if match := unknownFieldError.FindStringSubmatch(message); match != nil {
		draft.Advise("Remove the field %s, or correct its name or its indentation.", cmp.Or(match[1:]...))
		showField(cmp.Or(match[1:]...))
	} else if match := missingNamespaceError.FindStringSubmatch(message); match != nil {
		draft.Advise("Create the namespace %s in the chart. If it is the user's to create, add `%s` to .lifecycle.yaml.",
			match[1], objectsEntry(kube.RefTo(kube.Namespace, "", match[1]), ""))
	} else {
		return adviseOnInstallProblem(draft, message)
	}
	return true
}

// adviseOnInstallProblem is the part of adviseOnKnownError for the errors that no single field causes.
func adviseOnInstallProblem(draft *finding.Draft, message string) bool {
	webhook := WebhookError.FindStringSubmatch(message)
	unserved := unservedKindError.FindStringSubmatch(message)
	switch {
	case webhook != nil && strings.Contains(message, "failed calling"):
		draft.Advise("Create what the webhook %s checks only once its pods are ready, as in a post-install hook. "+
			"Or exempt the release's own objects with an `objectSelector`.", webhook[1])
	case webhook != nil:
		draft.Advise("Change the object so that the webhook %s admits it, or exempt it with an `objectSelector`.", webhook[1])
	case unserved != nil && !kube.IsCustomGroup(schema.FromAPIVersionAndKind(unserved[2], unserved[1]).Group):
		draft.Advise("Correct the kind %s or the apiVersion %s. That API group is built in, so no CRD is missing.",
			unserved[1], unserved[2])
	case unserved != nil || prose.Mentions(message, "no matches for kind", "ensure CRDs are installed"):
		draft.Advise("Ship the CRD in the chart's crds/ folder. If another chart brings it, add `%s` to .lifecycle.yaml.",
			RequiresEntry)
	case strings.Contains(message, "sh.helm.release") && prose.Mentions(message, "Too long", "too large"):
		draft.Advise("Make the chart smaller, since Helm stores it in a Secret of at most 1 MiB: " +
			"list large files in .helmignore, or move CRDs to a chart of their own.")
	case strings.Contains(message, "already exists"):
		draft.Advise("Give each object a name of its own: the chart renders this one twice, or a hook has already created it.")
	case strings.Contains(message, "exceeded quota") || strings.Contains(message, "failed quota"):
		draft.Advise("Give its containers the `resources` that the quota counts, within its limits, or raise the quota.")
	case prose.Mentions(message, "deadline exceeded", "timed out"):
		draft.Advise(adviceForSlowObject)
	default:
		return false
	}
	return true
}
