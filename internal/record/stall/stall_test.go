package stall_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func at(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }

// history is a recording under construction. An object's UID is its name.
type history struct {
	record.Recording
	t *testing.T
}

// add adds an object that the release created at second 1. The pointer lasts until the next call.
func (h *history) add(manifest string) *record.Object {
	h.t.Helper()
	state, err := yaml.YAMLToJSON([]byte(manifest))
	var u unstructured.Unstructured
	if err == nil {
		err = json.Unmarshal(state, &u)
	}
	if err != nil {
		h.t.Fatal(err)
	}
	h.Objects = append(h.Objects, record.Object{
		Ref: kube.RefOf(&u), UID: u.GetName(), Party: record.PartyRelease, Created: record.Act{At: at(1)}, State: state,
	})
	return &h.Objects[len(h.Objects)-1]
}

func (h *history) hook() {
	h.add(`{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: pre-delete}}}`)
}

// hookPod adds the hook, and its pod with a status.
func (h *history) hookPod(status string) {
	h.hook()
	pod := h.add(`{apiVersion: v1, kind: Pod, metadata: {name: pod}, status: ` + status + `}`)
	pod.Parent, pod.Link = "hook", record.LinkOwner
}

func (h *history) lacksServiceAccount() {
	h.hook()
	h.Events = append(h.Events, record.Event{
		UID: "hook", Warning: true, Reason: "FailedCreate", Last: at(2), Message: `forbidden: serviceaccount "cleaner" not found`,
	})
}

func (h *history) fail(lastLines ...string) {
	for _, line := range lastLines {
		h.Containers = append(h.Containers, record.Container{
			Pod: "pod", Name: "main", Finished: at(2), ExitCode: 1, Log: []record.Line{{Text: line}},
		})
	}
}

func (h *history) running(name string) {
	h.add(`{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `},
		spec: {serviceAccountName: operator}, status: {phase: Running}}`)
	h.Containers = append(h.Containers, record.Container{Pod: name, Name: "main"})
}

func (h *history) terminating(finalizer string) {
	h.add(`{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [` + finalizer + `]}}`).Deleted.At = at(2)
}

func (h *history) pendingPVC(reason, message string, count int) {
	h.add(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, status: {phase: Pending}}`)
	h.Events = append(h.Events, record.Event{UID: "data", Reason: reason, Message: message, Count: count})
}

func (h *history) view(second int) *observe.View {
	h.End = at(second)
	return observe.ViewOf(&h.Recording)
}

const never = -1

// first returns the first second from 2 on at which a condition holds.
func (h *history) first(condition func(*observe.View) bool) int {
	for second := 2; second < 120; second++ {
		if condition(h.view(second)) {
			return second
		}
	}
	return never
}

func waiting(reason string) string {
	return fmt.Sprintf(`{phase: Pending, containerStatuses: [{state: {waiting: {reason: %s}}}]}`, reason)
}

// pulling tells of a hook's pod that has begun some pulls, of which some failed.
func pulling(attempts, failures int, message string) func(*history) {
	return func(h *history) {
		h.Events = append(h.Events, record.Event{
			UID: "pod", At: at(2), Count: attempts, Reason: "Pulling", Message: `Pulling image "app:1"`,
		})
		if failures == 0 {
			h.hookPod(waiting("ContainerCreating"))
			return
		}
		h.hookPod(waiting("ImagePullBackOff"))
		h.Events = append(h.Events, record.Event{
			UID: "pod", Last: at(2), Count: failures, Warning: true, Reason: "Failed",
			Message: `Failed to pull image "app:1": ` + message,
		})
	}
}

func TestPulls(t *testing.T) {
	for name, test := range map[string]struct {
		tell func(*history)
		over int
	}{
		"under way":        {pulling(1, 0, ""), never},
		"between attempts": {pulling(1, 1, "502 Bad Gateway"), never},
		"refused":          {pulling(1, 1, "403 Forbidden"), 2},
		"done": {func(h *history) {
			pulling(1, 0, "")(h)
			h.Events = append(h.Events, record.Event{UID: "pod", Reason: "Pulled", Message: `Successfully pulled image "app:1" in 3s`})
		}, 2},
	} {
		h := &history{t: t}
		test.tell(h)
		if got := h.first(func(v *observe.View) bool { return len(stall.Pulls(v)) == 0 }); got != test.over {
			t.Errorf("%s: over at second %d, want %d", name, got, test.over)
		}
	}
}

func TestDetector(t *testing.T) {
	readiness := stall.Detector{WaitsForReadiness: true}
	deletion := stall.Detector{WaitsForDeletion: true}
	for name, test := range map[string]struct {
		detector stall.Detector
		tell     func(*history)
		second   int
		cause    string
	}{
		"a hook that runs":  {tell: func(h *history) { h.hookPod(`{phase: Running}`) }, second: never},
		"a missing account": {tell: (*history).lacksServiceAccount, second: 5, cause: `"cleaner" not found`},
		"an account that has come since": {second: never, tell: func(h *history) {
			h.lacksServiceAccount()
			h.add(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: cleaner}}`)
		}},
		"an API server that timed out": {second: never, tell: func(h *history) {
			h.lacksServiceAccount()
			h.Events[0].Message = `pods "hook-x" is forbidden: context deadline exceeded`
		}},
		"an operator may yet create it": {tell: func(h *history) { h.lacksServiceAccount(); h.running("operator") }, second: 15},
		"so may someone's own cluster": {
			detector: stall.Detector{ExistingCluster: true}, tell: (*history).lacksServiceAccount, second: 63,
		},
		"a hook of an earlier call":      {detector: stall.Detector{Since: at(2)}, tell: (*history).lacksServiceAccount, second: never},
		"an image that is never pulled":  {tell: func(h *history) { h.hookPod(waiting("ErrImageNeverPull")) }, second: 5},
		"an image that does not exist":   {tell: pulling(1, 1, "app:1: not found"), second: 15},
		"a refused login":                {tell: pulling(1, 1, "401 Unauthorized"), second: 15},
		"a pull that may work next time": {tell: pulling(3, 3, "429 Too Many Requests"), second: never},
		"one that is being tried again":  {tell: pulling(5, 4, "503 Service Unavailable"), second: never},
		"one that has failed too often":  {tell: pulling(4, 4, "dial tcp: connection refused"), second: 33},
		"failures alike but for numbers": {second: 2, cause: "3 times in the same way, with exit code 1: try 3",
			tell: func(h *history) {
				h.hookPod(`{phase: Running}`)
				h.fail("try 1", "try 2", "try 3")
			}},
		"failures that differ": {second: never, tell: func(h *history) {
			h.hookPod(`{phase: Running}`)
			h.fail("no database", "no database", "no table")
		}},
		"a hook that is only ever denied": {second: 15, cause: "it keeps being denied: no watch", tell: func(h *history) {
			h.hookPod(`{phase: Running}`)
			denied := record.Request{
				At: at(2), Verb: "watch", Resource: "pods", Code: http.StatusForbidden, Message: "no watch", By: record.Actor{Pod: "pod"},
			}
			h.Requests = slices.Repeat([]record.Request{denied}, 4)
		}},
		"a PVC that its provisioner cannot serve": {detector: readiness, second: 5, cause: "only supports", tell: func(h *history) {
			h.pendingPVC(kube.ReasonProvisioningFailed, "NodePath only supports ReadWriteOnce", 1)
		}},
		"a provisioner that failed once": {detector: readiness, second: never, tell: func(h *history) {
			h.pendingPVC(kube.ReasonProvisioningFailed, "timed out", 1)
		}},
		"a provisioner that fails again": {detector: readiness, second: 5, cause: "quota", tell: func(h *history) {
			h.pendingPVC(kube.ReasonProvisioningFailed, "over the quota", 2)
		}},
		"a PVC that no pod mounts": {detector: readiness, second: 5, cause: "no pod mounts it", tell: func(h *history) {
			h.pendingPVC(kube.ReasonWaitForFirstConsumer, "", 1)
		}},
		"a PVC whose pod is yet to be made": {detector: readiness, second: never, tell: func(h *history) {
			h.pendingPVC(kube.ReasonWaitForFirstConsumer, "", 1)
			h.add(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop},
				spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}`)
		}},
		"an add-on's finalizer": {detector: deletion, second: 13, cause: "nothing removes its finalizers", tell: func(h *history) {
			h.terminating("snapshot.storage.kubernetes.io/volumesnapshot-bound-protection")
		}},
		"the control plane's finalizer": {detector: deletion, second: never, tell: func(h *history) {
			h.terminating(kube.PVCProtectionFinalizer)
		}},
		"an uninstall that does not wait": {tell: func(h *history) { h.terminating("example.com/never") }, second: never},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history{t: t}
			test.tell(h)
			test.detector.Party = record.PartyRelease
			var found *stall.Stall
			second := h.first(func(v *observe.View) bool { found = test.detector.FindStall(v); return found != nil })
			if second != test.second || found != nil && !strings.Contains(found.Cause, test.cause) {
				t.Errorf("got %+v at second %d, want %q at %d", found, second, test.cause, test.second)
			}
		})
	}
}

func TestIsThirdPartyFinalizer(t *testing.T) {
	for finalizer, want := range map[string]bool{
		"example.com/cleanup": true,
		"snapshot.storage.kubernetes.io/volumesnapshot-bound-protection": true,
		kube.PVCProtectionFinalizer:                                      false,
		"foregroundDeletion":                                             false,
		observe.Finalizer:                                                false,
	} {
		if got := stall.IsThirdPartyFinalizer(finalizer); got != want {
			t.Errorf("IsThirdPartyFinalizer(%q) = %v", finalizer, got)
		}
	}
}

func TestPendingDeletions(t *testing.T) {
	h := &history{t: t}
	h.add(`{apiVersion: v1, kind: ConfigMap, metadata: {name: stays}}`)
	h.terminating("example.com/never")
	h.add(`{apiVersion: v1, kind: Secret, metadata: {name: owner, namespace: app}}`).Gone = at(3)
	h.add(`{apiVersion: v1, kind: ConfigMap, metadata: {name: child, namespace: app, ownerReferences: [{uid: owner}]}}`)
	h.add(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: uncollectable, ownerReferences: [{uid: owner}]}}`)
	h.add(`{apiVersion: v1, kind: Namespace, metadata: {name: app}}`).Deleted.At = at(2)
	h.add(`{apiVersion: v1, kind: Pod, metadata: {name: stopping, deletionGracePeriodSeconds: 30}}`).Deleted.At = at(2)
	h.add(`{apiVersion: v1, kind: Pod, metadata: {name: user},
		spec: {nodeName: node, volumes: [{persistentVolumeClaim: {claimName: mounted}}]}}`)
	h.add(`{apiVersion: v1, kind: Pod, metadata: {name: unscheduled},
		spec: {volumes: [{persistentVolumeClaim: {claimName: free}}]}}`)
	h.add(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: free,
		finalizers: [kubernetes.io/pvc-protection]}}`).Deleted.At = at(2)
	h.add(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: mounted,
		finalizers: [kubernetes.io/pvc-protection]}}`).Deleted.At = at(2)

	rest := stall.PendingDeletions(h.view(4))
	got := []string{observe.Names(rest.Blocked), observe.Names(rest.WaitingForContents), observe.Names(rest.InProgress)}
	want := []string{
		"ConfigMap/held, PersistentVolume/uncollectable, PersistentVolumeClaim/mounted",
		"Namespace/app, PersistentVolumeClaim/free",
		"ConfigMap/child, Pod/stopping",
	}
	if !slices.Equal(got, want) {
		t.Errorf("blocked, waiting and in progress are %q, want %q", got, want)
	}
	if !rest.LastProgress.Equal(at(32)) {
		t.Errorf("progress is at %s, want the end of the grace period", rest.LastProgress)
	}
}

func TestAwaitedActivity(t *testing.T) {
	bind := func(h *history) {
		h.running("operator")
		h.add(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: operator-binding},
			subjects: [{kind: ServiceAccount, name: operator}]}`)
	}
	list := record.Request{At: at(2), Verb: "list", Resource: "pods", By: record.Actor{Pod: "operator"}}
	for name, test := range map[string]struct {
		tell   func(*history)
		second int
	}{
		"a pod without permissions": {func(h *history) { h.running("web") }, 2},
		"a pod that is yet to start": {func(h *history) {
			h.add(`{apiVersion: v1, kind: Pod, metadata: {name: web}, status: {phase: Pending}}`)
		}, 11},
		"a pod with permissions, yet silent": {bind, 11},
		"a pod that repeats itself": {func(h *history) {
			bind(h)
			again := list
			again.At = at(4)
			h.Requests = []record.Request{list, again}
		}, 5},
		"a write that waits for a new CRD": {func(h *history) {
			bind(h)
			refused := list
			refused.Message = "cannot find RESTMapping"
			h.Requests = []record.Request{refused}
		}, never},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history{t: t}
			test.tell(h)
			if got := h.first(func(v *observe.View) bool { return stall.AwaitedActivity(v, at(2)) == "" }); got != test.second {
				t.Errorf("calm at second %d, want %d", got, test.second)
			}
		})
	}
}

func TestIdleWaitsLongerForAnOperator(t *testing.T) {
	h := &history{t: t}
	idle := func(v *observe.View) bool { return stall.IdleReason(v, false) != "" }
	h.add(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`)
	alone := h.first(idle)
	h.running("operator")
	if withOperator := h.first(idle); alone != 13 || withOperator != 61 {
		t.Errorf("idle at second %d, and with an operator at %d; want 13 and 61", alone, withOperator)
	}
}
