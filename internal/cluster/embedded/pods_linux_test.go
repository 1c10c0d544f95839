package embedded_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

const inputsOutput = `green swordfish 64 inputs-large-$(POD)-$(UNSET) inputs
1234:5678 /work sidecar init
green swordfish large app="shop"
Read-only file system
Read-only file system
reopened
configmap/settings
Forbidden
`

func TestHookGetsWhatAKubeletGives(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	s.apply("inputs.yaml")
	pod := s.wantOutput("inputs", inputsOutput)
	if got := pod.Status.ContainerStatuses[0].State.Terminated.Message; got != "goodbye" {
		t.Errorf("termination message = %q", got)
	}
	if got := s.log("inputs", corev1.PodLogOptions{Container: "sidecar"}); got != "stopped\n" {
		t.Errorf("the sidecar printed %q, want it to get SIGTERM", got)
	}

	audit, err := s.Audit(t.Context())
	check(t, err)
	defer func() { _ = audit.Close() }()
	for entries := json.NewDecoder(audit); ; {
		var entry struct {
			User           authenticationv1.UserInfo
			ResponseStatus metav1.Status
		}
		check(t, entries.Decode(&entry))
		if entry.User.Username == "system:serviceaccount:"+s.name+":hook" && entry.ResponseStatus.Code == 403 {
			if got := entry.User.Extra["authentication.kubernetes.io/pod-uid"]; len(got) != 1 || got[0] != string(pod.UID) {
				t.Errorf("the denial names the pod %v, want %s", got, pod.UID)
			}
			return
		}
	}
}

func TestSimulatedPodsSpreadHoldClaimsAndGo(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	set := s.apply("database.yaml")[0]
	pod := s.await("db-2", ready)
	if id := pod.Status.ContainerStatuses[0].ContainerID; !strings.HasPrefix(id, cluster.SimulatedIDPrefix) {
		t.Errorf("containerID = %q", id)
	}
	claim, err := s.CoreV1().PersistentVolumeClaims(s.name).Get(t.Context(), "data-db-2", metav1.GetOptions{})
	check(t, err)
	check(t, s.objects.Delete(t.Context(), set, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	s.awaitGone(pod)
	s.awaitGone(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}})
}

func mount(pod *corev1.Pod, path string, source corev1.VolumeSource) *corev1.Pod {
	name := fmt.Sprint("v", len(pod.Spec.Volumes))
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts,
		corev1.VolumeMount{Name: name, MountPath: path})
	return pod
}

func claimed(name string) corev1.VolumeSource {
	return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
}

func TestClaimKeepsDataBetweenPods(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	s.create(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		},
	}})
	s.create(mount(script("write", "echo kept > /data/file; echo lost > /usr/bin/file"), "/data", claimed("data")))
	s.wantOutput("write", "")
	s.create(mount(script("read", "cat /data/file; test ! -e /usr/bin/file"), "/data", claimed("data")))
	s.wantOutput("read", "kept\n")
}

func TestMissingDependencies(t *testing.T) {
	t.Parallel()
	for _, policy := range []corev1.RestartPolicy{corev1.RestartPolicyNever, corev1.RestartPolicyAlways} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			s := shared.space(t)
			late := corev1.LocalObjectReference{Name: "late"}
			volume := mount(script("volume", "true"), "/config",
				corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: late}})
			env := script("env", "true")
			env.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: late}}}
			// The gate holds the pod back until its account is gone.
			account := script("account", "true")
			account.Spec.ServiceAccountName, account.Spec.SchedulingGates = "brief", []corev1.PodSchedulingGate{{Name: "test"}}
			brief := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "brief"}}
			s.create(brief)
			for _, pod := range []*corev1.Pod{volume, env, account} {
				pod.Spec.RestartPolicy = policy
				s.create(pod)
			}
			check(t, s.objects.Delete(t.Context(), brief))
			gated := account.DeepCopy()
			account.Spec.SchedulingGates = nil
			check(t, s.objects.Patch(t.Context(), account, client.MergeFrom(gated)))

			s.awaitEvent("FailedMount", `MountVolume.SetUp failed for volume "v0" : configmap "late" not found`)
			s.awaitEvent("FailedMount", `failed to fetch token: serviceaccounts "brief" not found`)
			s.awaitEvent("Failed", `Error: secret "late" not found`)
			s.await("volume", waiting("ContainerCreating"))
			s.await("env", waiting("CreateContainerConfigError"))

			s.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "late"}})
			s.await("volume", func(p *corev1.Pod) bool { return ready(p) || p.Status.Phase == corev1.PodSucceeded })
			check(t, s.objects.Delete(t.Context(), account))
			s.awaitGone(account)
		})
	}
}

func TestFailuresToStart(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	command, root, name := script("command", ""), script("root", "true"), script("name", "true")
	command.Spec.Containers[0].Command = []string{"no-such-program"}
	root.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true)}
	name.Spec.Containers[0].Image = "registry.invalid/Not An Image:"
	init := script("init", "true")
	init.Spec.InitContainers = script("", "exit 3").Spec.Containers
	init.Spec.InitContainers[0].Name = "first"
	for _, pod := range []*corev1.Pod{command, root, name, init} {
		s.create(pod)
	}
	end := s.await("command", finished).Status.ContainerStatuses[0].State.Terminated
	if end.Reason != "StartError" || end.ExitCode != 128 ||
		!strings.Contains(end.Message, `exec: "no-such-program": executable file not found in $PATH`) {
		t.Errorf("a missing program ends with %v", end)
	}
	s.await("root", waiting("CreateContainerConfigError"))
	s.await("name", waiting("InvalidImageName"))
	if pod := s.await("init", finished); pod.Status.Phase != corev1.PodFailed || !waiting("PodInitializing")(pod) {
		t.Errorf("after a failed init container: %s", &pod.Status)
	}
}

func TestCrashLoop(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	changes, err := s.CoreV1().Pods(s.name).Watch(t.Context(), metav1.ListOptions{})
	check(t, err)
	defer changes.Stop()
	pod := mount(script("crash", `echo >> /work/runs; n=$(wc -l < /work/runs); echo attempt $n; [ $n = 3 ] || exit $n`),
		"/work", corev1.VolumeSource{})
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	s.create(pod)

	var seen []string
	for change := range changes.ResultChan() {
		pod := change.Object.(*corev1.Pod)
		for _, c := range pod.Status.ContainerStatuses {
			if end := c.State.Terminated; end != nil {
				seen = append(seen, fmt.Sprintf("%d:exit %d", c.RestartCount, end.ExitCode))
			} else if last := c.LastTerminationState.Terminated; c.State.Waiting != nil && last != nil {
				seen = append(seen, fmt.Sprintf("%d:%s after %d", c.RestartCount, c.State.Waiting.Reason, last.ExitCode))
			}
		}
		if finished(pod) {
			break
		}
	}
	if got, want := strings.Join(seen, ", "), "0:exit 1, 1:exit 2, 1:CrashLoopBackOff after 2, 2:exit 0"; got != want {
		t.Errorf("states = %s, want %s", got, want)
	}
	s.wantOutput("crash", "attempt 3\n")
	got := s.log("crash", corev1.PodLogOptions{Previous: true, Timestamps: true})
	if !regexp.MustCompile(`^\S+\.\d{9}Z attempt 2\n$`).MatchString(got) {
		t.Errorf("previous log = %q", got)
	}
}

func TestJobCompletes(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "job"},
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: script("", "true").Spec}},
	}
	s.create(job)
	s.eventually("the Job", func() error {
		if err := s.objects.Get(t.Context(), client.ObjectKeyFromObject(job), job); err != nil || job.Status.CompletionTime != nil {
			return err
		}
		return fmt.Errorf("its status is %s", &job.Status)
	})
}

func TestWorkloadsRunOnRequestAndStopGracefully(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	workload := func(name, text string, grace int64) *corev1.Pod {
		pod := script(name, text+"; touch /ready; echo up; while :; do sleep 1000 & wait; done")
		pod.Finalizers = []string{"test.example/hold"}
		pod.Spec.RestartPolicy, pod.Spec.TerminationGracePeriodSeconds = corev1.RestartPolicyAlways, &grace
		pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"cat", "/ready"}}},
		}
		pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{
			PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"touch", "/tmp/warned"}}},
		}
		s.create(pod)
		return s.await(name, ready)
	}
	undo := s.RunWorkloads(s.name)
	polite, deaf := workload("polite", `trap "ls /tmp; exit 7" TERM`, 600), workload("deaf", ":", 1)
	undo()
	if id := workload("after", ":", 1).Status.ContainerStatuses[0].ContainerID; !strings.HasPrefix(id, cluster.SimulatedIDPrefix) {
		t.Errorf("after undo, containerID = %q", id)
	}

	stream, err := s.CoreV1().Pods(s.name).GetLogs("polite", &corev1.PodLogOptions{Follow: true}).Stream(t.Context())
	check(t, err)
	defer func() { _ = stream.Close() }()
	lines := bufio.NewReader(stream)
	if line, err := lines.ReadString('\n'); line != "up\n" {
		t.Fatalf("first line = %q, %v", line, err)
	}
	for pod, want := range map[*corev1.Pod]int32{polite: 7, deaf: 137} {
		check(t, s.objects.Delete(t.Context(), pod))
		if got := s.await(pod.Name, finished).Status.ContainerStatuses[0].State.Terminated.ExitCode; got != want {
			t.Errorf("%s exited with %d, want %d", pod.Name, got, want)
		}
	}
	if rest, err := io.ReadAll(lines); string(rest) != "warned\n" || err != nil {
		t.Errorf("the rest of the log = %q, %v", rest, err)
	}
}

func TestMissingImageWithPullNever(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	s.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "scripts"}, Data: map[string]string{
		"run.sh": "#!/bin/sh\nset -o pipefail\n[[ -n $HOME ]] && echo mounted\n",
	}})
	scripts := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: "scripts"},
		DefaultMode:          new(int32(0o555)),
	}}
	for name, c := range map[string]struct {
		image         string
		command, args []string
		prefix, log   string
	}{
		"shell":      {"example.invalid/alpine", []string{"/bin/ash", "-c", "echo shell"}, nil, cluster.ToolboxIDPrefix, "shell\n"},
		"entrypoint": {"example.invalid/kubectl:1", nil, []string{"config", "get-clusters"}, cluster.ToolboxIDPrefix, "NAME\n"},
		"file":       {"example.invalid/alpine", []string{"/scripts/run.sh"}, nil, cluster.ToolboxIDPrefix, "mounted\n"},
		"program":    {"example.invalid/app", []string{"sh", "-c", "echo never; /app/migrate"}, nil, cluster.SimulatedIDPrefix, ""},
		"args":       {"example.invalid/certgen", nil, []string{"create"}, cluster.SimulatedIDPrefix, ""},
	} {
		pod := mount(script(name, ""), "/scripts", scripts)
		pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true)}
		main := &pod.Spec.Containers[0]
		main.Image, main.Command, main.Args = c.image, c.command, c.args
		s.create(pod)
		if id := s.wantOutput(name, c.log).Status.ContainerStatuses[0].ContainerID; !strings.HasPrefix(id, c.prefix) {
			t.Errorf("%s: containerID = %q, want %s", name, id, c.prefix)
		}
	}
}
