package logline

import (
	"regexp"
	"strings"
)

// notAnAbsenceMark is the suffix with which Mark keeps a line in the class Error, if masking its secrets has made the line
// look like a NotFound.
const notAnAbsenceMark = "(Failure)"

var (
	// absentObject matches an error that says that an object to be inspected or deleted does not exist. If the missing
	// object was to be used, such as a file to copy or a table to query, the line is a plain Error.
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
	// absenceHints are substrings, of which every match of absentObject contains at least one. Testing for them first avoids
	// running the regular expression on most lines.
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
