package logline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file reads lines of the form "PROGRAM: COMPLAINT", such as "rm: cannot remove 'a'".

// isProgramName reports whether a word may be the "rm" or "/bin/sh" that a program puts before its complaint.
func isProgramName(word string) bool {
	return word != "" && !isUpper(word[0]) && !strings.ContainsAny(word, " \t\"=")
}

// The text after a program's name reports a failure if it begins with one of complaintPrefixes, ends with one of
// complaintSuffixes, or contains one of complaintParts.
var (
	complaintPrefixes = []string{
		"cannot ", "can't ", "couldn't ", "could not ", "unable to ", "failed to ",
		"error (", "error while ", "error is not recoverable", "got error", "parse error", "syntax error",
		"invalid option", "illegal option", "unrecognized option", "unknown option", "invalid input", "missing operand",
		"bad address", "server returned error", "download timed out",
		"*** ", "-e expression #", "no module named ", "panic serving ", "exiting with failure",
	}
	complaintSuffixes = []string{
		" authentication failed", "' failed", ": not in gzip format", ": unexpected end of file", " - No such process",
		": target is busy.",
		// A shell's own complaints come after a line number.
		": unbound variable", "parameter not set", "parameter null or not set", "bad substitution", "operator expected",
		"expression expected", ": too many arguments", ": ambiguous redirect", ": unexpected operator", ": bad number",
		": unknown operand",
	}
	complaintParts = []string{
		": ERROR: ", ": FATAL: ", ": fatal: ", "cd: can't cd ",
		": syntax error", ": Syntax error", ": unexpected EOF while", ": Illegal option", " Segmentation fault ", " Killed  ",
	}
)

var (
	// curlExitCode matches the "(22) The requested URL" that follows "curl: ".
	curlExitCode = regexp.MustCompile(`^\(\d{1,2}\) [A-Za-z]`)
	// harmlessComplaint matches the lines that have the form of a complaint, and report no failure.
	harmlessComplaint = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`terminal|ioctl|frontend|re-open stdin`,         // The container has no terminal.
		`cannot find name for|^sudo: unable to resolve`, // Its user or its host has no name.
		`broken pipe`, // The reader of a pipe has read enough.
		`warning: |retrying`,
		`^(?:message|reason|description|waiting):`, // These are keys of YAML, and not programs.
	}, "|"))
)

// isComplaint reports whether the text after a program's name says that something failed.
func isComplaint(text string) bool {
	return hasPrefixFold(text, complaintPrefixes...) ||
		hasSuffixFold(text, complaintSuffixes...) ||
		containsAny(text, complaintParts...) ||
		strings.HasPrefix(text, "(") && curlExitCode.MatchString(text) ||
		statesFailure(text)
}

var (
	// utilities are the programs that say "invalid" or "missing" only about their arguments.
	utilities = strings.Fields(`awk base64 cat chgrp chmod chown cp curl cut date dd find grep head install ln ls mkdir mv
		rm rmdir sed seq sleep sort tail tar timeout touch tr wget xargs`)
	usageErrorPrefixes = []string{
		"invalid ", "missing ", "extra operand", "unknown ", "unrecognized ", "refusing to ", "option ", "no url specified", "target ",
	}
)

// isUsageError reports whether a common utility complains about its arguments.
func isUsageError(program, complaint string) bool {
	return slices.Contains(utilities, path.Base(program)) &&
		(hasPrefixFold(complaint, usageErrorPrefixes...) || containsAny(complaint, "omitting directory", "are the same file"))
}
