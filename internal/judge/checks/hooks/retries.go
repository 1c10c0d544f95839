package hooks

import (
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// classifyLog returns the class of each line of a container's log. An error that a retry overcame counts as fine.
func classifyLog(rel *index.Release, hook *index.HookRun, container index.Container) []logline.Class {
	var texts []string
	for _, line := range container.Log {
		texts = append(texts, line.Text)
	}
	classes := logline.ClassifyLog(texts)
	if container.ExitCode != 0 || container.Finished.IsZero() || !slices.Contains(classes, logline.Error) {
		return classes
	}
	forgiveRetriedRequests(rel.Objects.Pod(container.Pod).Requests, texts, classes)
	for _, loop := range rel.Script(hook.Manifest).Retries {
		forgiveRetryLoop(loop, texts, classes)
	}
	return classes
}

// forgiveRetriedRequests reclassifies as fine each line that quotes the error of a request which later succeeded.
func forgiveRetriedRequests(requests []*record.Request, texts []string, classes []logline.Class) {
	for i, request := range requests {
		if request.Code < http.StatusBadRequest || request.Message == "" || !analysis.SucceededLater(request, requests[i+1:]) {
			continue
		}
		for n, text := range texts {
			if strings.Contains(text, request.Message) {
				classes[n] = logline.Fine
			}
		}
	}
}

// forgiveRetryLoop reclassifies as fine the errors of a script's retry loop, unless the loop used up all of its tries.
func forgiveRetryLoop(loop shell.Retry, texts []string, classes []logline.Class) {
	var errorLines []int
	// One try may print several different lines, but each of them only once.
	occurrences := map[string]int{}
	for n, text := range texts {
		printedByLoop := func(command []string) bool { return seemsPrintedBy(command, text) }
		if classes[n] != logline.Error || !slices.ContainsFunc(loop.Commands, printedByLoop) {
			continue
		}
		errorLines = append(errorLines, n)
		message := withoutNumbers(text)
		occurrences[message]++
		if loop.Tries > 0 && occurrences[message] >= loop.Tries {
			return
		}
	}
	for _, n := range errorLines {
		classes[n] = logline.Fine
	}
}

// compoundName matches a name with a dot or a hyphen in it, such as that of a host or an object.
var compoundName = regexp.MustCompile(`[a-z0-9][a-z0-9.-]*[.-][a-z0-9.-]*[a-z0-9]`)

// seemsPrintedBy reports whether an error line evidently comes from a command: it names the program, or one of its arguments.
func seemsPrintedBy(command []string, line string) bool {
	if strings.HasPrefix(line, path.Base(command[0])+":") {
		return true
	}
	return slices.ContainsFunc(command[1:], func(argument string) bool {
		repeatsName := !strings.HasPrefix(argument, "-") && prose.Mentions(line, compoundName.FindAllString(argument, -1)...)
		repeatsPath := strings.Contains(argument, "/") && strings.HasSuffix(line, "/"+path.Base(argument))
		return repeatsName || repeatsPath
	})
}

var digits = regexp.MustCompile(`\d+`)

func withoutNumbers(text string) string { return digits.ReplaceAllString(text, "") }
