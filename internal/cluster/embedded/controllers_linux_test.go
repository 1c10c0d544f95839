package embedded_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
)

// controller returns a long-running pod whose ServiceAccount has a verb on ConfigMaps.
func (s space) controller(name, verb, text string) *corev1.Pod {
	s.Helper()
	meta := metav1.ObjectMeta{Name: name}
	s.create(&corev1.ServiceAccount{ObjectMeta: meta})
	s.create(&rbacv1.Role{
		ObjectMeta: meta,
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{verb}}},
	})
	s.create(&rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: name}},
	})
	pod := script(name, text)
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	pod.Spec.ServiceAccountName = name
	return pod
}

func simulated(p *corev1.Pod) bool {
	return ready(p) && strings.HasPrefix(p.Status.ContainerStatuses[0].ContainerID, cluster.SimulatedIDPrefix)
}

func TestOnlyControllersWithAnImageRun(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	defer s.RunControllers(s.name)()
	withoutImage := s.controller("no-image", "create", "sleep infinity")
	withoutImage.Spec.Containers[0].Image = "example.invalid/operator:1"
	for pod, wantSimulated := range map[*corev1.Pod]bool{
		s.controller("writer", "create", "sleep infinity"): false,
		s.controller("reader", "get", "sleep infinity"):    true,
		withoutImage: true,
	} {
		s.create(pod)
		if got := simulated(s.await(pod.Name, ready)); got != wantSimulated {
			t.Errorf("%s: simulated is %t", pod.Name, got)
		}
	}
}

func TestControllerThatLacksSomethingIsSimulated(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	defer s.RunControllers(s.name)()
	// The pod has no route to the address of its own cluster's Service.
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "database"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 5432}}},
	}
	s.create(service)
	connect := "(: </dev/tcp/" + service.Spec.ClusterIP + "/5432) 2>/dev/null"

	s.create(s.controller("crashes", "create", connect))
	waits := s.controller("waits", "create", "until "+connect+"; do sleep 1; done")
	waits.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}},
	}
	s.create(waits)
	agent := s.controller("agent", "create", "test -S /kubelet/kubelet.sock")
	s.create(mount(agent, "/kubelet", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/kubelet"}}))
	inToolbox := s.controller("in-toolbox", "create", "cat /etc/operator.yaml && kubectl get configmaps")
	inToolbox.Spec.Containers[0].Image = "example.invalid/operator:1"
	s.create(inToolbox)
	// What a log says about the network counts for nothing.
	s.create(s.controller("broken", "create", "echo 'dial tcp: network is unreachable'; exit 1"))

	for _, name := range []string{"crashes", "waits", "agent", "in-toolbox"} {
		s.await(name, simulated)
	}
	s.awaitEvent(diagnose.ReasonNeedsRealCluster, "it tried to reach the network")
	s.awaitEvent(diagnose.ReasonNeedsRealCluster, "it needs a real node, for its volume v0")
	s.awaitEvent(diagnose.ReasonNoNetwork, "")
	s.await("broken", func(p *corev1.Pod) bool { return p.Status.ContainerStatuses[0].RestartCount > 2 && !simulated(p) })
}

func TestVolumesFollowTheirSources(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	defer s.RunControllers(s.name)()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "serving"}, StringData: map[string]string{"old": "1"}}
	s.create(secret)
	pod := s.controller("rotator", "create", "until [[ -e /certs/tls.crt && ! -e /certs/old ]]; do sleep 0.1; done; "+
		"cat /certs/*; sleep infinity")
	s.create(mount(pod, "/certs", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}}))
	s.await(pod.Name, ready)
	secret.Data = map[string][]byte{"tls.crt": []byte("issued\n")}
	check(t, s.objects.Update(t.Context(), secret))
	s.awaitLog(pod.Name, "issued\n")
}

func (s space) awaitLog(pod, want string) {
	s.Helper()
	s.eventually("the log of "+pod, func() error {
		if got := s.log(pod, corev1.PodLogOptions{}); got != want {
			return fmt.Errorf("it is %q, want %q", got, want)
		}
		return nil
	})
}

// The webhook's Service leads to the very port on which the test listens outside the cluster.
func TestControllerAndItsWebhookReachNothingOfTheHost(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	defer s.RunControllers(s.name)()
	dir, port := hostFolder(t), hostListener(t)
	pod := s.controller("guard", "create", fmt.Sprintf(`
		test -e %s/file -o -e /mounted/file || echo no file
		(: </dev/tcp/127.0.0.1/%[2]s) 2>/dev/null || echo no connection
		until [[ -e /signal/listen ]]; do sleep 0.1; done
		kubectl proxy --address=0.0.0.0 --port=%[2]s >/dev/null 2>&1`, dir, port))
	pod.Labels = map[string]string{"app": "guard"}
	pod.Spec.HostNetwork = true
	signal := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "signal"}}
	s.create(signal)
	mount(pod, "/mounted", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}})
	mount(pod, "/signal", corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: signal.Name}},
	})
	s.create(pod)
	s.await(pod.Name, ready)
	s.awaitLog(pod.Name, "no file\nno connection\n")
	// Nor does an address in the pod's status lead anywhere.
	forged := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/status/podIP","value":"127.0.0.1"},
		{"op":"replace","path":"/status/podIPs","value":[{"ip":"127.0.0.1"}]}]`))
	check(t, s.objects.Status().Patch(t.Context(), pod, forged))

	service := guardService(pod.Labels)
	service.Spec.Ports[0].TargetPort = intstr.Parse(port)
	s.create(service)
	s.guard("Validating", "Fail", "v1", nil)
	awaitFailure := func(cause string) {
		s.eventually("the call to fail", func() error {
			if err := s.offer("a", "fail"); err == nil || !strings.Contains(err.Error(), cause) {
				return fmt.Errorf("got %v, want %s", err, cause)
			}
			return nil
		})
	}
	awaitFailure("connection refused")

	signal.Data = map[string]string{"listen": ""}
	check(t, s.objects.Update(t.Context(), signal))
	awaitFailure("server gave HTTP response to HTTPS client") // which shows that the call ends in the pod
}
