package embedded_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// A collector watches each resource once, from its start, so a second watch shows a further one.
func TestAFurtherCollectorStarts(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	audit, err := shared.Audit(ctx)
	check(t, err)
	defer func() { _ = audit.Close() }()
	check(t, shared.RefreshGarbageCollector(ctx))
	watches := map[string]bool{}
	for entries := json.NewDecoder(audit); len(watches) < 2; {
		var entry struct {
			AuditID, Verb, UserAgent string
			ObjectRef                struct{ Resource string }
		}
		check(t, entries.Decode(&entry))
		if entry.Verb == "watch" && entry.ObjectRef.Resource == "customresourcedefinitions" &&
			strings.Contains(entry.UserAgent, "metadata-informers") {
			watches[entry.AuditID] = true
		}
	}
}
