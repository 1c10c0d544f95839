package logline

import (
	"regexp"
	"strings"
)

// notAnAbsenceMark is what Mark appends to keep a line an Error when masking has left it looking like a NotFound.
const notAnAbsenceMark = "(Failure)"

var (
	// absentObject matches an error about an object that was to be looked at or removed, and is not there.
	// An absent object that was to be used, such as a file to copy or a table to query, is a plain error.
	absentObject = regexp.MustCompile(strings.Join([]string{
		// kubectl and Helm
		`\(NotFound\)|" not found|no matching resources found|doesn't have a resource type|release: not found`,
		// Cloud tools
		`\((?:NoSuch\w+|[\w.]*NotFound\w*|404)\) when calling the (?:Delete|Describe|Get|Head|List)`,
		`\(\w+NotFound\) [A-Z]|\(gcloud\.\S+\.(?:delete|describe|rm|ls)\) .*(?:NOT_FOUND|not found|404)`,
		`BucketNotFoundException: 404|CommandException: No URLs matched`,
		`(?:Failed|Unable) to (?:remove|stat|list|validate) .*does not exist`,
		// Databases
		`^drop(?:db|user): .*does not exist|ERROR: +database "[^"]+" does not exist`,
		`Can't drop database .*doesn't exist|index_not_found_exception`,
		// Scripts
		`(?i:(?:failed to|unable to|could not) (?:delete|remove|drop) .*(?:not found|does not exist))`,
		// Files
		`^(?:\S*/)?(?:rm|rmdir|unlink|ls|stat): .*No such file or directory$`,
	}, "|"))
	// absenceHints are parts of everything that absentObject matches. They spare most lines the regular expression.
	absenceHints = []string{"ound", "OUND", "exist", "NoSuch", "No such", "404", "No URLs", "resource type"}
	// missingPrerequisite matches the absence of something that no script expects to be missing.
	missingPrerequisite = regexp.MustCompile(
		`(?i)\b(?:file|command|executable|module|template|table|column|variable) \\?"[^"]*" not found`)
)

// isAbsence reports whether an error only says that something is not there, which scripts commonly expect.
func isAbsence(line string) bool {
	if strings.HasPrefix(line, "panic") || containsAny(line, "forbidden", notAnAbsenceMark) {
		return false
	}
	if strings.HasPrefix(line, "Error from server (NotFound)") || strings.HasSuffix(line, "(NotFound)") {
		return true
	}
	return containsAny(line, absenceHints...) && absentObject.MatchString(line) && !missingPrerequisite.MatchString(line)
}
