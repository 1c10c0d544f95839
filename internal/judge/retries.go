package judge

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// forgiveRetries clears the errors of a container that a later try of the same thing made good.
func forgiveRetries(rel *index.Release, h *index.HookRun, c index.Container, classes []logline.Class) {
	if c.ExitCode != 0 || c.Finished.IsZero() || !slices.Contains(classes, logline.Error) {
		return
	}
	// The audit log proves it for a request, whichever program made it.
	requests := rel.Objects.Pod(c.Pod).Requests
	for i, failed := range requests {
		if failed.Code >= 400 && failed.Message != "" && slices.ContainsFunc(requests[i+1:], func(r *record.Request) bool {
			return r.Code < 300 && index.PermissionFor(r) == index.PermissionFor(failed) && r.Name == failed.Name
		}) {
			for n, line := range c.Log {
				if classes[n] != logline.Fine && strings.Contains(line.Text, failed.Message) {
					classes[n] = logline.Fine
				}
			}
		}
	}
	// Otherwise a loop has succeeded if it failed less often than it would try.
	for _, retry := range rel.Script(h.Manifest).Retries {
		failures := map[string][]int{}
		for n, line := range c.Log {
			if classes[n] == logline.Error && slices.ContainsFunc(retry.Commands, func(command []string) bool { return mayPrint(command, line.Text) }) {
				// One try may print several lines, but each only once.
				key := digits.ReplaceAllString(line.Text, "")
				failures[key] = append(failures[key], n)
			}
		}
		if retry.Tries > 0 && slices.ContainsFunc(slices.Collect(maps.Values(failures)), func(lines []int) bool { return len(lines) >= retry.Tries }) {
			continue
		}
		for _, n := range slices.Concat(slices.Collect(maps.Values(failures))...) {
			classes[n] = logline.Fine
		}
	}
}

var nameLike = regexp.MustCompile(`[a-z0-9][a-z0-9.-]*[.-][a-z0-9.-]*[a-z0-9]`)

// mayPrint reports whether an error is evidently a command's: it names the program, or a name among its arguments.
func mayPrint(command []string, line string) bool {
	return strings.HasPrefix(line, path.Base(command[0])+":") || slices.ContainsFunc(command[1:], func(word string) bool {
		return !strings.HasPrefix(word, "-") && prose.Mentions(line, nameLike.FindAllString(word, -1)...) || strings.Contains(word, "/") && strings.HasSuffix(line, "/"+path.Base(word))
	})
}
