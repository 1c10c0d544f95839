package logline

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// noSuchKind matches client-go's error for a kind that the cluster does not serve. A structured log escapes its quotes.
var noSuchKind = regexp.MustCompile(`no matches for kind \\*"(\w+)\\*" in version \\*"([\w.-]+)/(\w+)\\*"`)

// NeededKinds returns the kinds that a controller's log says it cannot do without. A controller that carries on has often
// only looked for an optional kind, so unless it has crashed, only the kinds that it waits to watch or fails to
// reconcile without count. The phrases are controller-runtime's.
func NeededKinds(log string, hasCrashed bool) []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	for line := range strings.Lines(log) {
		match := noSuchKind.FindStringSubmatch(line)
		if match != nil && (hasCrashed || containsAny(line, "should be installed before calling Start", "Reconciler error")) {
			kinds = append(kinds, schema.GroupVersionKind{Group: match[2], Version: match[3], Kind: match[1]})
		}
	}
	return kinds
}
