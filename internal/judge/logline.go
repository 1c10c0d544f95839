package judge

import (
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/text/prose"
)

var (
	klogHeader = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] `)
	klogFields = regexp.MustCompile(`^"([^"]*)" .*?\berr="((?:[^"\\]|\\.)*)"`)
)

// gist is a line of a log without klog's header and incidental fields.
func gist(line string) string {
	line = klogHeader.ReplaceAllString(line, "")
	if m := klogFields.FindStringSubmatch(line); m != nil {
		line = m[1] + ": " + strings.ReplaceAll(m[2], `\"`, `"`)
	}
	return prose.Brief(line)
}
