package logline

import (
	"regexp"
	"slices"
	"strings"
)

// This file reads the English sentences in which scripts report their own failures.

var (
	// failedAction matches the start of a sentence such as "Failed to delete". In "Error VERBing", it captures the verb.
	failedAction = regexp.MustCompile(`(?i)^(?:` + strings.Join([]string{
		`failed to \w`,
		`(?:failed|error) (?:delet|remov|creat|dropp|connect|read|writ|open)ing `,
		`error (?:while|when|during) `,
		`error (\w+ing)\b.*: `,
		`(?:could not|couldn't|cannot|can't|unable to) (?:connect|reach|resolve|authenticate|access|open|read|write|` +
			`parse|create|update|patch|apply|execute|upload|download|delete|remove|drop)\b`,
		`(?:could not|couldn't|unable to) (?:get|list|load|fetch) .*: `,
	}, "|") + `)`)
	// expectedFailure matches the words with which a script says that it expected a failure, or will try again.
	expectedFailure = regexp.MustCompile(`(?i)\b(?:` +
		`retr(?:y|ying)|try(?:ing)? again|attempt \d+|waiting|sleeping|not ready|yet|` +
		`ignor(?:ing|ed)|skipping|continuing|proceeding|falling back|using (?:the )?defaults?|assuming|` +
		`(?:may|might) not|already|expected|optional|non-fatal|nothing to|ok$)\b`)
)

// statesFailure recognizes a sentence that reports a failure, such as "Failed to connect", "Error deleting a: timeout",
// "upload failed" or "rpc error: timeout".
func statesFailure(message string) bool {
	if saysSomethingFailed(message) || namesKindOfError(message) {
		return true
	}
	if !hasPrefixFold(message, "failed ", "error ", "could", "can", "unable to ") {
		return false
	}
	match := failedAction.FindStringSubmatch(message)
	if match == nil {
		return false
	}
	isSetting := hasPrefixFold(match[1], "handling", "reporting", "logging", "tracking") // Error reporting: on
	return !isSetting && !strings.HasSuffix(message, ": 0")
}

// saysSomethingFailed recognizes "SUBJECT failed", alone or followed by a reason.
func saysSomethingFailed(message string) bool {
	subject, rest, found := strings.Cut(message, " failed")
	if !found {
		subject, rest, found = strings.Cut(message, " FAILED")
	}
	if !found {
		return false
	}
	if reason, hasReason := strings.CutPrefix(rest, ": "); hasReason {
		isWgetProgress := strings.HasSuffix(subject, "...") // Connecting to shop... failed: REASON
		return isReason(reason) && (isShortSubject(subject) || isWgetProgress)
	}
	endsClause := rest == "" || rest == "." || hasPrefixFold(rest, "!", " with ", " to ", " in ", " after ", " for ", " (")
	return endsClause && isShortSubject(subject)
}

// namesKindOfError recognizes "SUBJECT error: REASON" and "SUBJECT exception: REASON".
func namesKindOfError(message string) bool {
	kind, reason, found := strings.Cut(message, ": ")
	if !found || !hasSuffixFold(kind, " error", " exception") || !isReason(reason) {
		return false
	}
	return !strings.Contains(kind, "  ") && isShortSubject(kind[:strings.LastIndexByte(kind, ' ')])
}

// isReason reports whether the text after "failed:" or "error:" explains a failure, and is not a count or a setting.
func isReason(text string) bool {
	first, _, _ := strings.Cut(text, " ")
	isNumber := first != "" && isDigit(first[0])
	isHTTPError := len(first) == 3 && (first[0] == '4' || first[0] == '5') && isDigit(first[1])
	return !isNonMessage(text) && (!isNumber || isHTTPError)
}

// qualifiers are words that show that "failed" or "error" is part of a condition, a status or a count, and does not report a
// failure, as "if" does in "if the job failed".
var qualifiers = strings.Fields(`no not none nothing never zero if whether when unless on that which is are as
	marked status state phase last previous standard total removed deleted`)

// isShortSubject reports whether a text is a few words that name a thing or an action, such as "Backup of the database".
func isShortSubject(text string) bool {
	words := strings.Fields(strings.ToLower(text))
	isShort := len(words) <= 3 || len(words) <= 5 && words[1] == "of"
	isTableRow := strings.Contains(text, "  ")
	if len(words) == 0 || !isShort || isTableRow {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool {
		return isDigit(word[0]) || word[0] == '#' || hasSuffixFold(word, ",", ":") || slices.Contains(qualifiers, word)
	})
}
