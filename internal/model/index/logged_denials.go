package index

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var (
	// forbiddenLine captures the user, verb, resource, API group and namespace of a refusal by the authorizer.
	forbiddenLine = regexp.MustCompile(
		`User "(system:serviceaccount:[^"]+)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
	// blockOwnerDeletionLine captures the resource, API group and name of a refusal to set blockOwnerDeletion.
	blockOwnerDeletionLine = regexp.MustCompile(
		`([a-z0-9]+)(?:\.([a-z0-9.-]+))? "([^"]*)" is forbidden: ` + diagnose.BlockOwnerDeletionMessage)
)

// denialsInLogs returns the refusals that the release's pods printed, and the line that each was read from.
// They stand in for the audit log on a cluster that has none.
func denialsInLogs(rel *Release) (requests []record.Request, logLines []LogLine) {
	for i := range rel.Containers {
		container := Container{Container: &rel.Containers[i], Number: i + 1}
		pod := rel.Objects.Pod(container.Pod)
		if pod == nil || !rel.Owns(pod) {
			continue
		}
		for j, line := range container.Log {
			if request, found := parseDenial(line.Text, pod); found {
				request.At = container.TimeOf(line)
				requests = append(requests, request)
				logLines = append(logLines, LogLine{Container: container.Number, Line: j + 1})
			}
		}
	}
	return requests, logLines
}

// parseDenial returns the refused request that a line of a pod's log describes, or false if it describes none.
func parseDenial(line string, pod *Object) (record.Request, bool) {
	if !strings.Contains(line, " cannot ") {
		return record.Request{}, false
	}
	r := record.Request{
		Code:    http.StatusForbidden,
		Message: strings.ReplaceAll(line, `\`, ""), // Structured logs escape the quotes.
		By:      record.Actor{Party: pod.Party, Release: pod.Release, Pod: pod.UID},
	}
	if match := forbiddenLine.FindStringSubmatch(r.Message); match != nil {
		r.By.User = match[1]
		r.Verb = match[2]
		r.Resource, r.Subresource, _ = strings.Cut(match[3], "/")
		r.Group = match[4]
		r.Namespace = match[5]
		return r, true
	}
	if match := blockOwnerDeletionLine.FindStringSubmatch(r.Message); match != nil {
		r.By.User = kube.UserNameOf(pod.ServiceAccount())
		r.Verb = "create"
		r.Resource = match[1]
		r.Group = match[2]
		r.Name = match[3]
		r.Namespace = pod.Namespace
		r.Admission = true
		return r, true
	}
	return record.Request{}, false
}
