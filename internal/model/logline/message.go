package logline

import (
	"regexp"
	"strings"
)

// looksLikeError reports whether a message that states no level has the shape of an error.
func looksLikeError(message string) bool {
	// The cause of a Java exception belongs to the stack trace above it.
	if message == "" || hasPrefixFold(message, "caused by: ") {
		return false
	}
	if hasPrefixFold(message, errorPrefixes...) || isException(message) || startsWithErrorCode(message) {
		return true
	}
	if IsFromShell(message) {
		return true
	}
	if hasPrefixFold(message, "timed out") {
		// In "timed out waiting for", the word "waiting" does not announce a retry.
		return !expectedFailure.MatchString(strings.Replace(message, " waiting ", " ", 1))
	}
	if program, complaint, ok := strings.Cut(message, ": "); ok && isProgramName(program) {
		failed := isComplaint(complaint) || isUsageError(program, complaint) || endsWithSystemError(message) || isException(complaint)
		return failed && !harmlessComplaint.MatchString(message)
	}
	failed := isErrorHeadline(message) || statesFailure(message) || endsWithSystemError(message)
	return failed && !expectedFailure.MatchString(message)
}

// errorPrefixes are how runtimes and common tools begin to say that they have failed.
var errorPrefixes = []string{
	// kubectl and Docker
	"error from server", "unable to connect to the server", "the connection to the server",
	"command terminated with exit code", "error response from ",
	// Language runtimes and their tools
	pythonTrace, "exception in thread ", "rake aborted!", "rails aborted!", "npm error ", "error command failed",
	"panic recovered:", "error occurred during ", "unexpected error running ",
	// Cloud tools and Vault
	"unable to locate credentials", "you must specify a region", "connect timeout on endpoint", "read timeout on endpoint",
	"error making api request",
	// Databases
	"received exception from server", "access denied for user ", "failed: error ",
	"parse error near line ", "runtime error near line ",
}

// headlines are phrases that mean an error if they are the whole line or are followed by its cause. Since they may also
// begin a harmless sentence, mayFollowHeadline checks the rest of the line.
var headlines = []string{
	"an error occurred", "an error has occurred", "an unexpected error occurred", "unhandled exception", "uncaught exception",
	"fatal error", "segmentation fault", "killed", "permission denied", "access denied", "connection refused",
}

// isErrorHeadline recognizes one of the headlines, the status line of a failed HTTP request, and an uncaught panic or exception.
func isErrorHeadline(message string) bool {
	for _, headline := range headlines {
		if hasPrefixFold(message, headline) {
			return mayFollowHeadline(message[len(headline):])
		}
	}
	if strings.HasPrefix(message, "HTTP/") {
		_, status, _ := strings.Cut(message, " ")
		return strings.HasPrefix(status, "50") || strings.HasPrefix(status, "401") || strings.HasPrefix(status, "403")
	}
	if hasPrefixFold(message, "thread '") { // Rust
		return strings.Contains(message, "' panicked at ")
	}
	thrown, uncaught := strings.CutPrefix(message, "Uncaught ")
	return uncaught && isException(thrown)
}

func mayFollowHeadline(rest string) bool {
	if rest == "" || rest == ":" {
		return true
	}
	return hasPrefixFold(rest, ".", "!", " (", " while ", " when ", " during ") || rest[0] == ':' && !isNonMessage(rest)
}

var (
	// exceptionWithMessage matches a name such as KeyError, java.io.IOException or PG::ConnectionBad, and captures its message.
	exceptionWithMessage = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`(?:[\w$]+\.)*(?:[A-Z][\w$]*)?(?:Error|Exception)`,
		`(?:[A-Z]\w*::)+(?:E[A-Z]+|\w*(?:Error|Exception|Invalid|Bad|Not[A-Z]|No[A-Z]|` +
			`Fail|Denied|Timeout|Undefined|Unknown|Violation)\w*)`,
		`[a-z\d_.]+\.(?:errors?|exceptions|errorfactory)\.[A-Z]\w*`,
		`socket\.(?:\w*error|timeout)`,
	}, "|") + `)(?: \[\w+\])?(?:: | \()(.*)`)
	exceptionWithoutMessage = regexp.MustCompile(
		`^(?:(?:[a-z]\w*\.){2,}[A-Z][\w$]*(?:Error|Exception)|(?:Assertion|Memory|NotImplemented|Timeout)Error)$`)
	rubyException = regexp.MustCompile(`^\S+:\d+:in .*': .* \([A-Z][\w:]*\)$`)
)

// isException recognizes the line of a stack trace that names what was thrown.
func isException(message string) bool {
	name, rest, _ := strings.Cut(message, " ")
	switch {
	case strings.HasSuffix(name, ":in"):
		return rubyException.MatchString(message)
	case !containsAny(name, "Error", "Exception", "::", ".error", ".exceptions.", "socket."):
		return false
	case rest == "":
		return exceptionWithoutMessage.MatchString(name)
	}
	// Rails puts the message in parentheses, and the colon last. Node.js puts a code in brackets before the colon.
	if !strings.HasSuffix(name, ":") && !strings.HasSuffix(message, "):") && !strings.HasPrefix(rest, "[") {
		return false
	}
	match := exceptionWithMessage.FindStringSubmatch(message)
	return match != nil && !isNonMessage(match[1]) && !containsAny(name, "OnError:", "LastError:")
}

var (
	errorCode = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`ORA-\d{5}: `,                    // Oracle
		`Msg \d+, Level (?:1[1-9]|2\d),`, // SQL Server
		`Code: \d+\. DB::\w*Exception`,   // ClickHouse
		`SQLSTATE\[`,                     // PHP's PDO
		`(?:NOAUTH|NOPERM|WRONGPASS|WRONGTYPE|MISCONF|CLUSTERDOWN) `, // Redis
		`READONLY You `,              // Redis
		`InvalidRequest: `,           // Cassandra
		`The \w+ "[^"]*" is invalid`, // kubectl
	}, "|") + `)`)
	// errorCodePrefixes are tested first, to avoid running the regular expression errorCode on most lines.
	errorCodePrefixes = []string{
		"ora-", "msg ", "code: ", "sqlstate", "noauth", "noperm", "wrong", "misconf", "clusterdown",
		"readonly", "invalidrequest", "the ",
	}
)

func startsWithErrorCode(message string) bool {
	return isUpper(message[0]) && hasPrefixFold(message, errorCodePrefixes...) && errorCode.MatchString(message)
}

// systemErrors are the operating system's and Go's own words for a call that failed.
var systemErrors = []string{
	"permission denied", "operation not permitted", "no such file or directory", "read-only file system",
	"no space left on device", "is a directory", "not a directory", "directory not empty", "device or resource busy",
	"input/output error", "exec format error", "argument list too long", "cannot allocate memory", "too many open files",
	"connection refused", "connection reset by peer", "connection timed out", "no route to host", "network is unreachable",
	"no such host", "name or service not known", "i/o timeout", "temporary failure in name resolution",
	"context deadline exceeded", "certificate signed by unknown authority",
}

// endsWithSystemError reports whether one of the systemErrors follows the last colon, where programs in any language put it.
func endsWithSystemError(message string) bool {
	i := strings.LastIndex(message, ": ")
	return i >= 0 && hasPrefixFold(message[i+len(": "):], systemErrors...)
}
