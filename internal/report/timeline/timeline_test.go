package timeline

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func at(seconds float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(seconds * float64(time.Second)))
}

func object(kind, uid, parent string, created, gone float64) record.Object {
	o := record.Object{Ref: record.Ref{Kind: kind, Name: "x"}, UID: uid, Parent: parent, Party: record.PartyRelease}
	o.Created.At = at(created)
	if gone > 0 {
		o.Gone = at(gone)
	}
	return o
}

// hookPod records a hook's pod that is made at 2 s and ends, if at all, at 6 s.
func hookPod(phase string, others ...record.Object) *record.Recording {
	pod := object("Pod", "pod", "", 2, 0)
	pod.State = json.RawMessage(fmt.Sprintf(`{"spec": {"serviceAccountName": "x"}, "status": {"phase": %q}}`, phase))
	return &record.Recording{
		Start: at(0), End: at(10), Phases: []record.Phase{{Name: record.PhaseUninstall, Start: at(1)}},
		Release:    record.Release{Manifests: []record.Manifest{{Ref: pod.Ref, Hook: &record.Hook{}}}},
		Objects:    append(others, pod),
		Containers: []record.Container{{Pod: "pod", Finished: at(6)}},
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAPodWithoutItsServiceAccount(t *testing.T) {
	account := func(from, to float64) record.Object { return object("ServiceAccount", fmt.Sprint(from), "", from, to) }
	for name, c := range map[string]struct {
		recording *record.Recording
		want      []Span
	}{
		"removed after the pod ended": {hookPod("Succeeded", account(1, 7)), nil},
		"removed under the pod":       {hookPod("Succeeded", account(1, 4)), []Span{{From: 4, To: 6}}},
		"the pod runs on":             {hookPod("Running", account(1, 4)), []Span{{From: 4, To: 10}}},
		"made again":                  {hookPod("Running", account(5, 0), account(1, 4)), []Span{{From: 4, To: 5}}},
		"not recorded":                {hookPod("Running"), nil},
	} {
		t.Run(name, func(t *testing.T) { equal(t, c.want, New(c.recording, nil)[0].Rows[0].WithoutServiceAccount) })
	}
}

func TestEveryObjectGetsOneRow(t *testing.T) {
	recording := hookPod("Running",
		object("Child", "child", "parent", 3, 0), object("Parent", "parent", "", 1, 0), object("Orphan", "orphan", "unknown", 2, 0),
		object("Hen", "hen", "egg", 4, 0), object("Egg", "egg", "hen", 5, 0))
	recording.Requests = []record.Request{{At: at(3), Code: 401}, {At: at(3), Code: 404}}
	var got []string
	for _, row := range New(recording, nil)[0].Rows {
		got = append(got, fmt.Sprint(row.Kind, row.Depth, " ", len(row.Marks)))
	}
	equal(t, []string{"Pod0 0", "Parent0 0", "Child1 0", "Orphan0 0", "Hen0 0", "Egg1 0", "Other0 1"}, got)
}

func TestALongLogKeepsItsEndsAndTheCitedLine(t *testing.T) {
	recording := hookPod("Running")
	for i := range 10000 {
		recording.Containers[0].Log = append(recording.Containers[0].Log, record.Line{At: at(3), Text: fmt.Sprint(i + 1)})
		recording.Requests = append(recording.Requests, record.Request{At: at(3), Code: 403, By: record.Actor{Pod: "pod"}})
	}
	row := New(recording, []judge.Finding{{Where: judge.Where{Container: 1, Line: 5000}}})[0].Rows[0]
	lines := row.Logs[0].Lines
	equal(t, 2*linesAtEachEnd+2*linesOfContext+3, len(lines))
	equal(t, Line{Text: "4779 more lines are in the recording"}, lines[linesAtEachEnd])
	equal(t, Line{5000, 3, "5000", true}, lines[linesAtEachEnd+1+linesOfContext])
	equal(t, "10000", lines[len(lines)-1].Text)
	equal(t, maxMarks+1, len(row.Marks))
}

func TestLocate(t *testing.T) {
	timelines := New(hookPod("Running", object("Job", "job", "", 1, 0)), nil)
	for name, c := range map[string]struct {
		finding judge.Finding
		want    *Position
	}{
		"by UID": {
			judge.Finding{Where: judge.Where{UID: "job", Container: 1, Line: 2}}, &Position{Row: 1, Container: 1, Line: 2},
		},
		"by name":           {judge.Finding{Object: record.Ref{Kind: "Job", Name: "x"}}, &Position{Row: 1, LogRow: -1}},
		"only a moment":     {judge.Finding{Where: judge.Where{Seconds: 3}}, &Position{Row: -1, LogRow: -1, Seconds: 3}},
		"no such container": {judge.Finding{Where: judge.Where{Container: 9}}, nil},
		"no such lifecycle": {judge.Finding{Where: judge.Where{Lifecycle: 1, UID: "job"}}, nil},
	} {
		t.Run(name, func(t *testing.T) { equal(t, c.want, Locate(timelines, c.finding)) })
	}
}

func TestAnErrorLineIsMarkedWithoutAFinding(t *testing.T) {
	recording := hookPod("Running")
	recording.Containers[0].Log = []record.Line{{At: at(3), Text: "0 errors"}, {At: at(4), Text: "error: no"}}
	equal(t, []Mark{{4, LogError, "error: no"}}, New(recording, nil)[0].Rows[0].Marks)
}
