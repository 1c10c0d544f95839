package provoke

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAnObjectLingersUntilItsDeleterWaitsOrSaysThatItCannot(t *testing.T) {
	for requests, want := range map[string]bool{
		"list":               false,
		"list watch":         true,
		"list denied":        false,
		"denied denied":      false,
		"denied list":        false,
		"denied list denied": true,
	} {
		now, deleter := time.Now(), record.Actor{User: "hook", Pod: "pod"}
		pod := json.RawMessage(`{"apiVersion": "v1", "kind": "Pod"}`)
		r := &record.Recording{End: now, Kinds: []record.Kind{{Kind: "Secret", Resource: "secrets"}}, Objects: []record.Object{
			{Ref: record.Ref{Kind: "Secret"}, UID: "held", Deleted: record.Act{At: now, By: deleter}},
			{Ref: record.Ref{Kind: "Pod"}, UID: "pod", Party: record.PartyRelease, State: pod},
		}}
		for verb := range strings.FieldsSeq(requests) {
			request := record.Request{At: now, By: deleter, Verb: verb, Resource: "secrets", Code: 200}
			if verb == "denied" {
				request.Verb, request.Code = "watch", 403
			}
			r.Requests = append(r.Requests, request)
		}
		view := observe.ViewOf(r)
		if got := hasLingeredEnough(view, view.ByUID("held")); got != want {
			t.Errorf("after %s: %v", requests, got)
		}
		view.Now = now.Add(LingerTime + time.Millisecond)
		if !hasLingeredEnough(view, view.ByUID("held")) {
			t.Errorf("after %s, it stays for good", requests)
		}
	}
}
