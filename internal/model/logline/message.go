package logline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// failure reports whether a message without a level has the shape of an error.
func failure(message string) bool {
	if message == "" || begins(message, "caused by: ") {
		return false
	}
	if begins(message, openings...) || exception(message) || coded(message) {
		return true
	}
	if begins(message, "timed out") {
		return !excuse.MatchString(strings.Replace(message, " waiting ", " ", 1))
	}
	if program, complaint, ok := strings.Cut(message, ": "); ok && programName(program) {
		return (complains(complaint) || misused(program, complaint) || systemError(message) || exception(complaint)) && !chatter.MatchString(message)
	}
	return (exclaims(message) || admission(message) || systemError(message)) && !excuse.MatchString(message)
}

// openings are how runtimes and common tools begin to say that they have failed.
var openings = []string{
	"error from server", "unable to connect to the server", "the connection to the server", "command terminated with exit code", "error response from ",
	pythonTrace, "exception in thread ", "rake aborted!", "rails aborted!", "npm error ", "error command failed", "panic recovered:", "error occurred during ", "unexpected error running ",
	"unable to locate credentials", "you must specify a region", "connect timeout on endpoint", "read timeout on endpoint", "error making api request",
	"received exception from server", "access denied for user ", "failed: error ", "parse error near line ", "runtime error near line ",
}

// exclamations are errors when they stand alone or head a message, but may also begin a harmless sentence.
var exclamations = []string{
	"an error occurred", "an error has occurred", "an unexpected error occurred", "unhandled exception", "uncaught exception", "fatal error",
	"segmentation fault", "killed", "permission denied", "access denied", "connection refused",
}

func exclaims(message string) bool {
	for _, phrase := range exclamations {
		if begins(message, phrase) {
			rest := message[len(phrase):]
			return rest == "" || begins(rest, ".", "!", " (", " while ", " when ", " during ") || rest[0] == ':' && (rest == ":" || !empty(rest))
		}
	}
	if strings.HasPrefix(message, "HTTP/") {
		_, status, _ := strings.Cut(message, " ")
		return strings.HasPrefix(status, "50") || strings.HasPrefix(status, "401") || strings.HasPrefix(status, "403")
	}
	if begins(message, "thread '") {
		return strings.Contains(message, "' panicked at ")
	}
	thrown, uncaught := strings.CutPrefix(message, "Uncaught ")
	return uncaught && exception(thrown)
}

var (
	// exceptionName is KeyError, java.io.IOException or PG::ConnectionBad, and then its message.
	exceptionName = regexp.MustCompile(`^(?:(?:[\w$]+\.)*(?:[A-Z][\w$]*)?(?:Error|Exception)|` +
		`(?:[A-Z]\w*::)+(?:E[A-Z]+|\w*(?:Error|Exception|Invalid|Bad|Not[A-Z]|No[A-Z]|Fail|Denied|Timeout|Undefined|Unknown|Violation)\w*)|` +
		`[a-z\d_.]+\.(?:errors?|exceptions|errorfactory)\.[A-Z]\w*|socket\.(?:\w*error|timeout))(?: \[\w+\])?(?:: | \()(.*)`)
	bareException = regexp.MustCompile(`^(?:(?:[a-z]\w*\.){2,}[A-Z][\w$]*(?:Error|Exception)|(?:Assertion|Memory|NotImplemented|Timeout)Error)$`)
	rubyException = regexp.MustCompile(`^\S+:\d+:in .*': .* \([A-Z][\w:]*\)$`)
)

// exception recognises the line of a stack trace that names what was thrown.
func exception(message string) bool {
	name, rest, _ := strings.Cut(message, " ")
	switch {
	case strings.HasSuffix(name, ":in"):
		return rubyException.MatchString(message)
	case !mentions(name, "Error", "Exception", "::", ".error", ".exceptions.", "socket."):
		return false
	case rest == "":
		return bareException.MatchString(name)
	}
	// Rails puts the message in parentheses, and the colon last.
	if !strings.HasSuffix(name, ":") && !strings.HasSuffix(message, "):") && !strings.HasPrefix(rest, "[") {
		return false
	}
	m := exceptionName.FindStringSubmatch(message)
	return m != nil && !empty(m[1]) && !mentions(name, "OnError:", "LastError:")
}

// errorCode is how Oracle, SQL Server, ClickHouse, Redis, Cassandra and kubectl begin an error.
var errorCode = regexp.MustCompile(`^(?:ORA-\d{5}: |Msg \d+, Level (?:1[1-9]|2\d),|Code: \d+\. DB::\w*Exception|SQLSTATE\[|(?:NOAUTH|NOPERM|WRONGPASS|WRONGTYPE|MISCONF|CLUSTERDOWN) |READONLY You |InvalidRequest: |The \w+ "[^"]*" is invalid)`)

func coded(message string) bool {
	return capital(message[0]) && begins(message, "ora-", "msg ", "code: ", "sqlstate", "noauth", "noperm", "wrong", "misconf", "clusterdown", "readonly", "invalidrequest", "the ") && errorCode.MatchString(message)
}

// programName reports whether a word may be the "rm" or "/bin/sh" with which a program signs its complaint.
func programName(word string) bool {
	return word != "" && !capital(word[0]) && !strings.ContainsAny(word, " \t\"=")
}

var (
	curlCode = regexp.MustCompile(`^\(\d{1,2}\) [A-Za-z]`)
	// chatter is what programs say in a container that has no terminal or no named user, and when a pipe's reader has had enough.
	chatter = regexp.MustCompile(`(?i)terminal|ioctl|frontend|re-open stdin|cannot find name for|broken pipe|^sudo: unable to resolve|warning: |retrying|^(?:message|reason|description|waiting):`)
)

// complains reports whether what follows a program's name is a complaint.
func complains(text string) bool {
	return begins(text, "cannot ", "can't ", "couldn't ", "could not ", "unable to ", "failed to ", "error (", "error while ", "error is not recoverable",
		"got error", "parse error", "invalid option", "illegal option", "unrecognized option", "unknown option", "invalid input", "missing operand", "bad address",
		"server returned error", "download timed out", "*** ", "-e expression #", "no module named ", "panic serving ", "exiting with failure") ||
		ends(text, " authentication failed", "' failed", ": not in gzip format", ": unexpected end of file", " - No such process", ": target is busy.") ||
		mentions(text, ": ERROR: ", ": FATAL: ", ": fatal: ", "cd: can't cd ") ||
		strings.HasPrefix(text, "(") && curlCode.MatchString(text) || admission(text) ||
		// The shells' own, which come after the number of a line.
		ends(text, ": unbound variable", "parameter not set", "parameter null or not set", "bad substitution", "operator expected",
			"expression expected", ": too many arguments", ": ambiguous redirect", ": unexpected operator", ": bad number", ": unknown operand") ||
		mentions(text, ": syntax error", ": Syntax error", ": unexpected EOF while", ": Illegal option", " Segmentation fault ", " Killed  ") || begins(text, "syntax error")
}

// utilities are the programs whose "invalid …" and "missing …" are about their arguments.
var utilities = strings.Fields("awk base64 cat chgrp chmod chown cp curl cut date dd find grep head install ln ls mkdir mv rm rmdir sed seq sleep sort tail tar timeout touch tr wget xargs")

func misused(program, complaint string) bool {
	return slices.Contains(utilities, path.Base(program)) &&
		(begins(complaint, "invalid ", "missing ", "extra operand", "unknown ", "unrecognized ", "refusing to ", "option ", "no url specified", "target ") ||
			mentions(complaint, "omitting directory", "are the same file"))
}

// systemError recognises the system's own words for a failed call, which programs in any language put last.
func systemError(message string) bool {
	at := strings.LastIndex(message, ": ")
	if at < 0 {
		return false
	}
	reason := message[at+2:]
	return begins(reason, "permission denied", "operation not permitted", "no such file or directory", "read-only file system",
		"no space left on device", "is a directory", "not a directory", "directory not empty", "device or resource busy", "input/output error",
		"exec format error", "argument list too long", "cannot allocate memory", "too many open files", "connection refused", "connection reset by peer",
		"connection timed out", "no route to host", "network is unreachable", "no such host", "name or service not known", "i/o timeout",
		"temporary failure in name resolution", "context deadline exceeded", "certificate signed by unknown authority")
}

var (
	failedAction = regexp.MustCompile(`(?i)^(?:failed to \w|(?:failed|error) (?:delet|remov|creat|dropp|connect|read|writ|open)ing |error (?:while|when|during) |error (\w+ing)\b.*: |(?:could not|couldn't|cannot|can't|unable to) ` +
		`(?:connect|reach|resolve|authenticate|access|open|read|write|parse|create|update|patch|apply|execute|upload|download|delete|remove|drop)\b|(?:could not|couldn't|unable to) (?:get|list|load|fetch) .*: )`)
	// excuse is how a script says that it expected a failure, or will try again.
	excuse = regexp.MustCompile(`(?i)\b(?:retr(?:y|ying)|try(?:ing)? again|attempt \d+|waiting|sleeping|ignor(?:ing|ed)|skipping|continuing|proceeding|(?:may|might) not|` +
		`already|not ready|yet|falling back|using (?:the )?defaults?|assuming|expected|optional|non-fatal|nothing to|ok$)\b`)
)

// admission recognises a sentence whose subject is a failure: "Failed to …",
// "Error deleting …: …", "upload failed" or "rpc error: …".
func admission(message string) bool {
	if somethingFailed(message) || kindOfError(message) {
		return true
	}
	if !begins(message, "failed ", "error ", "could", "can", "unable to ") {
		return false
	}
	m := failedAction.FindStringSubmatch(message)
	return m != nil && !begins(m[1], "handling", "reporting", "logging", "tracking") && !ends(message, ": 0")
}

func somethingFailed(message string) bool {
	subject, rest, found := strings.Cut(message, " failed")
	if !found {
		if subject, rest, found = strings.Cut(message, " FAILED"); !found {
			return false
		}
	}
	if reason, given := strings.CutPrefix(rest, ": "); given {
		return !empty(reason) && !count(reason) && (short(subject) || strings.HasSuffix(subject, "...")) // wget's progress
	}
	return short(subject) && (rest == "" || rest == "." || begins(rest, "!", " with ", " to ", " in ", " after ", " for ", " ("))
}

func kindOfError(message string) bool {
	kind, reason, found := strings.Cut(message, ": ")
	if !found || !ends(kind, " error", " exception") || empty(reason) || count(reason) {
		return false
	}
	return !strings.Contains(kind, "  ") && short(kind[:strings.LastIndexByte(kind, ' ')])
}

// count reports whether a text begins with a number that is no HTTP error.
func count(text string) bool {
	number, _, _ := strings.Cut(text, " ")
	return number != "" && digit(number[0]) && (len(number) != 3 || number[0] != '4' && number[0] != '5' || !digit(number[1]))
}

// hedges make what follows them a condition, a state or a count.
var hedges = strings.Fields("no not none nothing never zero if whether when unless on that which is are as marked status state phase last previous standard total removed deleted")

// short reports whether a text is a few words that name a thing or an action.
func short(subject string) bool {
	words := strings.Fields(strings.ToLower(subject))
	return len(words) > 0 && (len(words) <= 3 || len(words) <= 5 && words[1] == "of") && !strings.Contains(subject, "  ") && !slices.ContainsFunc(words, func(word string) bool {
		return digit(word[0]) || word[0] == '#' || ends(word, ",", ":") || slices.Contains(hedges, word)
	})
}
