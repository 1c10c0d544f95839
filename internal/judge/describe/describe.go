// Package describe holds the phrases that the messages and the evidence of several checks share.
package describe

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Installer names the program that creates and deletes a release's objects and runs its hooks. Flux has Helm do that work, so
// the result is "Helm" unless the installer uses Helm only to render the chart.
func Installer(rel *index.Release) string {
	if traits := rel.Environment.Traits; traits.AppliesWithoutHelm {
		return traits.Title
	}
	return "Helm"
}

// Actor names whoever made a request. For a pod, it names the Job or workload that the chart's author wrote.
func Actor(rel *index.Release, actor record.Actor) string {
	if pod := rel.Objects.Pod(actor.Pod); pod != nil {
		return pod.AuthoredRef().String()
	}
	serviceAccount, isServiceAccount := kube.ServiceAccountOfUser(actor.User)
	switch {
	case actor.User == record.UserInstaller && actor.Party == record.PartyUser:
		return "the user"
	case actor.User == record.UserInstaller:
		return rel.Environment.Traits.Title
	case actor.User == record.UserHarness:
		return "the scenario"
	case actor.User == "":
		return "someone unknown"
	case isServiceAccount && actor.Party == "" && serviceAccount.Namespace == metav1.NamespaceSystem:
		return "the " + serviceAccount.Name // a controller of the control plane
	case isServiceAccount:
		return serviceAccount.String()
	}
	return actor.User
}

// Hook says what sort of hook a manifest is, as in "a post-delete hook". It returns "" for an ordinary object.
func Hook(m *record.Manifest) string {
	if m.Hook == nil || len(m.Hook.Events) == 0 {
		return ""
	}
	return "a " + prose.List(m.Hook.Events, "and") + " hook"
}

// Request describes a request to the API server, as in "get jobs.batch/setup/status".
func Request(r *record.Request) string {
	text := r.Verb + " " + schema.GroupResource{Group: r.Group, Resource: r.Resource}.String()
	for _, part := range []string{r.Name, r.Subresource} {
		if part != "" {
			text += "/" + part
		}
	}
	return text
}

// PhaseError says why a phase failed: the installer's error, or the reason why the harness stopped waiting.
func PhaseError(phase *record.Phase) string {
	if phase.Stop != nil {
		return "stopped early, since " + phase.Stop.Object.String() + " could not go on: " + phase.Stop.Cause
	}
	return phase.Error
}

// Repeats returns a suffix such as "  (3 times)" for a line of evidence, or "" for something that happened once.
func Repeats(count int) string {
	if count < 2 {
		return ""
	}
	return fmt.Sprintf("  (%d times)", count)
}

// Offset formats a time as the seconds since start, as in "+2.5s".
func Offset(start, at time.Time) string { return fmt.Sprintf("%+.1fs", at.Sub(start).Seconds()) }

var (
	klogHeader = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] `)
	klogFields = regexp.MustCompile(`^"([^"]*)" .*?\berr="((?:[^"\\]|\\.)*)"`)
)

// LogLine shortens a line of a log for use as evidence. Of a klog line it keeps only the message and the error.
func LogLine(line string) string {
	line = klogHeader.ReplaceAllString(line, "")
	if match := klogFields.FindStringSubmatch(line); match != nil {
		line = match[1] + ": " + strings.ReplaceAll(match[2], `\"`, `"`)
	}
	return prose.Brief(line)
}
