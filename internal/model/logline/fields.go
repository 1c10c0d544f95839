package logline

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	// levelKeys are the keys under which JSON loggers write the level. If an entry has several, the earliest in this list is
	// used.
	levelKeys = []string{
		"level", "lvl", "severity", "levelname", "level_name", "loglevel", "log_level", "log.level", "@level", "@l",
		"severitytext", "s",
	}
	// jsonErrorHints are substrings, of which every JSON error entry contains at least one. Most lines contain none, and
	// need not be parsed.
	jsonErrorHints = []string{
		"err", "fatal", "panic", "crit", "severe", "emerg", "alert", "fail", ":50", ":60", ": 50", ": 60", `"e"`, `"f"`,
	}
	logfmtLevelPair = regexp.MustCompile(`(?i)(?:^|\s)(?:level|lvl|severity)=(\w+)`)
)

// jsonLevel returns the level of a line of JSON: a log entry, or the reply of an API that a script printed.
func jsonLevel(line string) level {
	if !containsAny(strings.ToLower(line), jsonErrorHints...) {
		return harmless
	}
	var written map[string]any
	if json.Unmarshal([]byte(line), &written) != nil {
		return unstated
	}
	entry := make(map[string]any, len(written))
	for key, value := range written {
		entry[strings.ToLower(key)] = value
	}
	if nested, ok := entry["log"].(map[string]any); ok {
		entry["log.level"] = nested["level"]
	}
	if stated := levelField(entry); stated != unstated {
		return stated
	}
	// klog gives every entry a verbosity, except for an error.
	isKlogError := entry["caller"] != nil && entry["v"] == nil && holdsMessage(entry["err"])
	status := entry["status"]
	hasFailedStatus := status == "error" || status == "failed" || status == "Failure" && entry["kind"] == "Status"
	return severeIf(isKlogError || hasFailedStatus || holdsMessage(entry["error"]) || holdsMessage(entry["errors"]))
}

// levelField returns the level that a JSON entry has under one of the levelKeys.
func levelField(entry map[string]any) level {
	for _, key := range levelKeys {
		switch value := entry[key].(type) {
		case string:
			if value != "" {
				name, _, _ := strings.Cut(value, "+") // slog writes levels such as ERROR+2.
				return severeIf(levelNamed(name) >= ambiguous || name == "E" || name == "F")
			}
		case float64:
			// pino and Bunyan number their levels from 10 to 60. Other loggers put a name beside their number.
			if key == "level" && value >= 10 && value <= 60 {
				return severeIf(value >= 50)
			}
		}
	}
	return unstated
}

// holdsMessage reports whether a JSON value is a message, or a list or an object that is not empty.
func holdsMessage(field any) bool {
	switch value := field.(type) {
	case string:
		return !isNonMessage(value)
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	}
	return false
}

// logfmtLevel returns the level of a line of key=value pairs.
func logfmtLevel(line string) level {
	if !strings.Contains(line, "=") || !containsAny(line, "level=", "lvl=", "severity=", "LEVEL=", "Level=") {
		return unstated
	}
	if strings.Contains(line, "level=info") && strings.Count(line, "level=") == 1 {
		return harmless
	}
	// A sentence or a Kubernetes label may contain "level=" too.
	first, _, hasMore := strings.Cut(line, " ")
	startsWithPair := hasMore && strings.Contains(first, "=")
	if !startsWithPair && !containsAny(line, "msg=", "message=", "err=", "error=") {
		return unstated
	}
	if m := logfmtLevelPair.FindStringSubmatch(withoutQuotedPhrases(line)); m != nil {
		return severeIf(levelNamed(m[1]) >= ambiguous)
	}
	return unstated
}

// withoutQuotedPhrases removes the quoted phrases from a line, since they may mention another level.
// A single quoted word stays, without its quotes.
func withoutQuotedPhrases(line string) string {
	var kept strings.Builder
	for {
		before, rest, found := strings.Cut(line, `"`)
		kept.WriteString(before)
		if !found {
			return kept.String()
		}
		end := 0
		for end < len(rest) && rest[end] != '"' {
			if rest[end] == '\\' {
				end++
			}
			end++
		}
		if phrase := rest[:min(end, len(rest))]; !strings.ContainsAny(phrase, " =") {
			kept.WriteString(phrase)
		}
		line = rest[min(end+1, len(rest)):]
	}
}
