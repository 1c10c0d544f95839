package logline

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	// levelKeys are in the order in which they are believed.
	levelKeys   = []string{"level", "lvl", "severity", "levelname", "level_name", "loglevel", "log_level", "log.level", "@level", "@l", "severitytext", "s"}
	logfmtLevel = regexp.MustCompile(`(?i)(?:^|\s)(?:level|lvl|severity)=(\w+)`)
)

// jsonLevel reads a log entry, or the reply of an API that a script printed.
func jsonLevel(line string) level {
	// Most lines are harmless, and are not worth parsing.
	if !mentions(strings.ToLower(line), "err", "fatal", "panic", "crit", "severe", "emerg", "alert", "fail", ":50", ":60", ": 50", ": 60", `"e"`, `"f"`) {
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
	for _, key := range levelKeys {
		switch value := entry[key].(type) {
		case string:
			if value != "" {
				value, _, _ = strings.Cut(value, "+") // slog's ERROR+2
				return severeIf(named(value) >= grave || value == "E" || value == "F")
			}
		case float64:
			// The numbers of pino and Bunyan. Other loggers put a name beside theirs.
			if key == "level" && value >= 10 && value <= 60 {
				return severeIf(value >= 50)
			}
		}
	}
	// klog gives every entry a verbosity, except an error.
	if entry["caller"] != nil && entry["v"] == nil && filled(entry["err"]) {
		return severe
	}
	status := entry["status"]
	return severeIf(filled(entry["error"]) || filled(entry["errors"]) ||
		status == "error" || status == "failed" || status == "Failure" && entry["kind"] == "Status")
}

// filled reports whether a field of JSON holds a message, or something with messages in it.
func filled(field any) bool {
	switch value := field.(type) {
	case string:
		return !empty(value)
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	}
	return false
}

// pairLevel reads a line of key=value pairs.
func pairLevel(line string) level {
	if !strings.Contains(line, "=") || !mentions(line, "level=", "lvl=", "severity=", "LEVEL=", "Level=") {
		return unstated
	}
	if strings.Contains(line, "level=info") && strings.Count(line, "level=") == 1 {
		return harmless
	}
	// A sentence or a label may name a level too.
	if first, _, _ := strings.Cut(line, " "); !mentions(line, "msg=", "message=", "err=", "error=") && (first == line || !strings.Contains(first, "=")) {
		return unstated
	}
	if m := logfmtLevel.FindStringSubmatch(unquoted(line)); m != nil {
		return severeIf(named(m[1]) >= grave)
	}
	return unstated
}

// unquoted drops the quoted phrases of a line, which may tell of another line's level.
func unquoted(line string) string {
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
