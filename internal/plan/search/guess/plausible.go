package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
)

// This file makes up values from the names of their keys. Hosts end in .invalid and addresses are those reserved for
// documentation, so a made-up value reaches nobody.

// Example is the text for a key whose name suggests no other.
const Example = "example"

var (
	flagName   = regexp.MustCompile(`^(enable|disable|create|install|use|skip|allow)d?($|[A-Z_])|(Enabled|Disabled|_enabled)$`)
	numberName = regexp.MustCompile(`(^port|Port|(?i:replicas|count|seconds|available))$`)
)

func looksLikeFlag(name string) bool   { return flagName.MatchString(name) }
func looksLikeNumber(name string) bool { return numberName.MatchString(name) }

// plausibleTexts gives a text for the endings of names, in the order of precedence.
var plausibleTexts = []struct {
	endings []string
	text    string
}{
	{[]string{"url", "uri", "endpoint"}, "https://example.invalid"},
	{[]string{"host", "hostname", "domain", "server", "address", "addr", "fqdn", "registry"}, "example.invalid"},
	{[]string{"email"}, "user@example.invalid"},
	{[]string{"schedule", "cron"}, "0 0 * * *"},
	{[]string{"size", "storage", "memory"}, "1Gi"},
	{[]string{"path", "dir", "directory"}, "/example"},
	{[]string{"version", "tag"}, "1.0.0"},
	{[]string{"interval", "timeout", "duration", "period"}, "30s"},
	{[]string{"cidr", "range", "subnet"}, "192.0.2.0/24"},
	{[]string{"ip"}, "192.0.2.1"},
	{[]string{"password", "token"}, "example-0123456789abcdef01234567"},
	{[]string{"available"}, "50%"},
}

func plausibleText(key *trace.Key) string {
	if key.Index >= 0 {
		key = key.Parent
	}
	name := strings.ToLower(key.Name)
	endsIn := func(ending string) bool {
		return strings.HasSuffix(name, ending) || strings.HasSuffix(name, ending+"s")
	}
	for _, known := range plausibleTexts {
		if slices.ContainsFunc(known.endings, endsIn) {
			return known.text
		}
	}
	return Example
}

func plausibleNumber(key *trace.Key) int64 {
	if strings.HasSuffix(strings.ToLower(key.Name), "port") {
		return 30080 // it is valid as a node port too
	}
	return 1
}

// fill is a list or a map with the shapes in which charts take it, the most common first.
type fill struct {
	// suffix ends the name of its key, in lower case.
	suffix string
	shapes []any
	// always is set for what real users fill, and so is filled even if no object waits for it.
	always bool
}

// The pods of a variant must still be scheduled, and a security context must suit both a pod and a container.
var fills = []fill{
	{"tolerations", []any{[]any{map[string]any{"key": Example, "operator": "Exists"}}}, true},
	{"nodeselector", []any{map[string]any{"kubernetes.io/os": "linux"}}, true},
	{"pullsecrets", []any{[]any{map[string]any{"name": Example}}, []any{Example}}, true},
	{"resources", []any{map[string]any{"requests": map[string]any{"cpu": "10m", "memory": "32Mi"}}}, true},
	{"securitycontext", []any{map[string]any{"runAsUser": int64(1000), "runAsGroup": int64(1000)}}, true},
	{"rules", []any{[]any{map[string]any{"apiGroups": []any{""}, "resources": []any{"events"}, "verbs": []any{"get"}}}}, false},
	{"annotations", []any{map[string]any{Example: Example}}, false},
	{"labels", []any{map[string]any{Example: Example}}, false},
	{"accessmodes", []any{[]any{"ReadWriteOnce"}}, false},
}

func fillOf(key *trace.Key) fill {
	name := strings.ToLower(key.Name)
	if at := slices.IndexFunc(fills, func(known fill) bool { return strings.HasSuffix(name, known.suffix) }); at >= 0 {
		return fills[at]
	}
	return fill{}
}

func usualFills(key *trace.Key) []any { return fillOf(key).shapes }

// shapesOf returns the values of one type.
func shapesOf[T any](values []any) []any {
	return slices.DeleteFunc(slices.Clone(values), func(value any) bool {
		_, fits := value.(T)
		return !fits
	})
}

// Fills returns the shapes of a list or a map that real users fill, or nil if the key is for none. current is what it holds.
func Fills(key *trace.Key, current any) []any {
	known := fillOf(key)
	if !known.always {
		return nil
	}
	switch current.(type) {
	case nil:
		return known.shapes
	case []any:
		return shapesOf[[]any](known.shapes)
	case map[string]any:
		return shapesOf[map[string]any](known.shapes)
	}
	return nil
}

// Name makes up a name that no other key gets, such as "example-worker" for worker.fullnameOverride.
func Name(key *trace.Key) string {
	words := strings.FieldsFunc(strings.ToLower(key.Parent.String()), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	name := strings.Join(slices.Insert(words, 0, Example), "-")
	return strings.TrimRight(name[:min(len(name), 40)], "-")
}
