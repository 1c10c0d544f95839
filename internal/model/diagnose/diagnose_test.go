package diagnose

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func at(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }

func TestKindsOfEvents(t *testing.T) {
	for _, test := range []struct {
		reason, message string
		want            Kind
	}{
		{"FailedCreate", `pods "a" is forbidden: violates PodSecurity "restricted:latest"`, PodSecurityViolation},
		{"FailedCreate", `pods "a" is forbidden: exceeded quota: small`, PodRefused},
		{"FailedCreate", `pods "ErrImagePull-test" is invalid: spec.containers: Required value`, PodRefused},
		{"FailedCreate", `pods "a" is forbidden: context deadline exceeded`, PodCreationFailed},
		{"FailedCreate", `pods "a" is forbidden: resource quota evaluation timed out`, PodCreationFailed},
		{"FailedCreate", `failed calling webhook "a.example.com"`, PodCreationFailed},
		{"FailedScheduling", `0/1 nodes are available: 1 Insufficient cpu`, Unschedulable},
		{"FailedMount", `MountVolume.SetUp failed: secret "a" not found`, VolumeSourceMissing},
		{"FailedMount", `failed to sync secret cache`, MountFailed},
		{"ErrImageNeverPull", `Container image "a" is not present with pull policy of Never`, ImageUnusable},
		{"Failed", `Failed to pull image "a": 503 Service Unavailable`, ImagePullFailed},
		{"Failed", `Error: secret "a" not found`, ContainerNotStarted},
		{"Unhealthy", `Readiness probe failed`, OtherWarning},
	} {
		got, found := Event(&record.Event{Warning: true, Reason: test.reason, Message: test.message})
		if !found || got.Kind != test.want {
			t.Errorf("%s: %s: got %+v, want kind %d", test.reason, test.message, got, test.want)
		}
	}
	for _, harmless := range []record.Event{{Reason: "Pulled"}, {Warning: true, Reason: "BackOff"}} {
		if got, found := Event(&harmless); found {
			t.Errorf("%s gives %+v", harmless.Reason, got)
		}
	}
}

func TestPodStatusNamesTheMissingObject(t *testing.T) {
	waiting := func(reason, message string) corev1.ContainerStatus {
		state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
		return corev1.ContainerStatus{State: state}
	}
	obstacles := PodStatus(&corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		waiting("ContainerCreating", ""),
		waiting("CreateContainerConfigError", `secret "db" not found`),
	}}, at(0))
	if len(obstacles) != 1 || !obstacles[0].Is(ContainerNotCreated) {
		t.Fatalf("got %+v", obstacles)
	}
	if missing, _ := obstacles[0].MissingObject("shop"); missing != kube.RefTo(kube.Secret, "shop", "db") {
		t.Errorf("got %+v", missing)
	}
}

func TestPVC(t *testing.T) {
	events := []*record.Event{
		{Reason: kube.ReasonWaitForFirstConsumer},
		{Reason: kube.ReasonExternalProvisioning},
		{Reason: "Provisioning"},
		{Reason: kube.ReasonProvisioningFailed, Message: `storageclass "fast" not found`},
		{Reason: kube.ReasonProvisioningFailed, Message: "timed out", Count: 1},
		{Reason: kube.ReasonProvisioningFailed, Message: "timed out", Count: 2},
	}
	var got []Kind
	for _, obstacle := range PVC(events, false) {
		got = append(got, obstacle.Kind)
	}
	want := []Kind{NoConsumer, AwaitingProvisioner, StorageClassMissing, ProvisioningFailedOnce, ProvisioningRefused}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if obstacles := PVC(events[:1], true); len(obstacles) > 0 {
		t.Errorf("a PVC with a consumer has the obstacles %+v", obstacles)
	}
}

func TestASidecarIsEndlessOnlyIfNothingElseHasWorkLeft(t *testing.T) {
	spec := &corev1.PodSpec{Containers: []corev1.Container{
		{Name: "first"}, {Name: "second"}, {Name: "relay", Command: []string{"sleep", "infinity"}},
	}}
	ended := func(c *record.Container) bool { return !c.Finished.IsZero() }
	attempts := []*record.Container{{Name: "first", Finished: at(1)}, {Name: "relay"}}
	for _, test := range []struct {
		second  *record.Container
		endless bool
	}{
		{nil, false},
		{&record.Container{Name: "second"}, false},
		{&record.Container{Name: "second", Finished: at(2), ExitCode: 1}, false},
		{&record.Container{Name: "second", Finished: at(3)}, true},
	} {
		if test.second != nil {
			attempts = append(attempts, test.second)
		}
		if sidecar, found := FindSidecar(spec, attempts, ended); !found || sidecar.Endless != test.endless {
			t.Errorf("after %+v: got %+v", test.second, sidecar)
		}
	}
}

func TestDenials(t *testing.T) {
	requests := []record.Request{
		0: {Verb: "get", Resource: "secrets", Name: "a", Code: 403},
		1: {Verb: "get", Resource: "secrets", Name: "b", Code: 403},
		2: {Verb: "get", Resource: "secrets", Name: "a", Code: 404},
		3: {Verb: "get", Resource: "namespaces", Name: "shop", Code: 403},
		4: {Verb: "get", Resource: "pods", Subresource: "exec", Code: 403},
		5: {Verb: "create", Resource: "pods", Subresource: "exec", Code: 101},
		6: {Verb: "create", Resource: "selfsubjectaccessreviews", Code: 403},
		7: {Verb: "create", Resource: "pods", Code: 403, Admission: true, Message: "exceeded quota"},
		8: {Verb: "get", Resource: "secrets", Name: "b", Code: 200, By: record.Actor{Pod: "another"}},
	}
	for i := range requests {
		requests[i].At = at(i)
	}
	type summary struct {
		index        int
		kind         DenialKind
		allowedLater bool
	}
	var got []summary
	for _, denial := range Denials(requests, func(r *record.Request) string { return r.By.Pod }) {
		got = append(got, summary{denial.Index, denial.Kind, denial.AllowedLater})
	}
	if want := []summary{{0, NotAuthorized, true}, {1, NotAuthorized, false}, {7, OtherAdmission, false}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
