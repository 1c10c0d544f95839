package embedded_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	// What a log says about the network counts for nothing.
	s.create(s.controller("broken", "create", "echo 'dial tcp: network is unreachable'; exit 1"))

	for _, name := range []string{"crashes", "waits", "agent"} {
		s.await(name, simulated)
	}
	s.awaitEvent(diagnose.ReasonNeedsRealCluster, "it tried to reach the network")
	s.awaitEvent(diagnose.ReasonNeedsRealCluster, "it needs a real node, for its volume v0")
	s.awaitEvent(diagnose.ReasonNoNetwork, "")
	s.await("broken", func(p *corev1.Pod) bool { return p.Status.ContainerStatuses[0].RestartCount > 2 && !simulated(p) })
}
