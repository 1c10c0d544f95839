package logline

import (
	"regexp"
	"strings"
)

// noAbsence is the mark of an error whose own sign of being no mere absence was masked.
const noAbsence = "(Failure)"

var (
	// absent is an object that was to be looked at or removed, and is not there.
	// One that was to be used, such as a file to copy or a table to query, is a plain error.
	absent = regexp.MustCompile(strings.Join([]string{
		// kubectl and Helm
		`\(NotFound\)|" not found|no matching resources found|doesn't have a resource type|release: not found`,
		// Cloud tools
		`\((?:NoSuch\w+|[\w.]*NotFound\w*|404)\) when calling the (?:Delete|Describe|Get|Head|List)`,
		`\(\w+NotFound\) [A-Z]|\(gcloud\.\S+\.(?:delete|describe|rm|ls)\) .*(?:NOT_FOUND|not found|404)`,
		`BucketNotFoundException: 404|CommandException: No URLs matched|(?:Failed|Unable) to (?:remove|stat|list|validate) .*does not exist`,
		// Databases
		`^drop(?:db|user): .*does not exist|ERROR: +database "[^"]+" does not exist|Can't drop database .*doesn't exist|index_not_found_exception`,
		// Scripts
		`(?i:(?:failed to|unable to|could not) (?:delete|remove|drop) .*(?:not found|does not exist))`,
		// Files
		`^(?:\S*/)?(?:rm|rmdir|unlink|ls|stat): .*No such file or directory$`,
	}, "|"))
	// needed is what no script expects to be missing.
	needed = regexp.MustCompile(`(?i)\b(?:file|command|executable|module|template|table|column|variable) \\?"[^"]*" not found`)
)

// absence reports whether an error is one that scripts commonly expect.
func absence(line string) bool {
	if strings.HasPrefix(line, "panic") || mentions(line, "forbidden", noAbsence) {
		return false
	}
	return strings.HasPrefix(line, "Error from server (NotFound)") || strings.HasSuffix(line, "(NotFound)") ||
		mentions(line, "ound", "OUND", "exist", "NoSuch", "No such", "404", "No URLs", "resource type") && absent.MatchString(line) && !needed.MatchString(line)
}
