package embedded_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// hostVariable is in the environment that the cluster starts from.
const hostVariable = "LIFECYCLE_TEST_HOST_ONLY"

// hostFolder makes a folder with one file, both open to every user, and checks in the end that it is unchanged.
func hostFolder(t *testing.T) string {
	// The controller manager erases only under /tmp.
	dir, err := os.MkdirTemp("/tmp", "lifecycle-test-")
	check(t, err)
	file := filepath.Join(dir, "file")
	check(t, os.WriteFile(file, []byte("host"), 0o666))
	check(t, os.Chmod(file, 0o666))
	check(t, os.Chmod(dir, 0o777))
	t.Cleanup(func() {
		entries, _ := os.ReadDir(dir)
		if content, err := os.ReadFile(file); string(content) != "host" || len(entries) != 1 {
			t.Errorf("the host's folder was changed: %q, %v, %v", content, entries, err)
		}
		check(t, os.RemoveAll(dir))
	})
	return dir
}

// hostListener returns a port on the host's loopback interface, and checks in the end that nobody called.
func hostListener(t *testing.T) (port string) {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	var calls atomic.Int32
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			calls.Add(1)
			_ = conn.Close()
		}
	}()
	t.Cleanup(func() {
		check(t, l.Close())
		if n := calls.Load(); n > 0 {
			t.Errorf("the host's listener was called %d times", n)
		}
	})
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func TestContainerSeesNothingOfTheHost(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	dir, port := hostFolder(t), hostListener(t)
	pod := script("privileged", fmt.Sprintf(`
		test -e %[1]s/file || echo no file
		ls -A /mounted; echo chart > /mounted/file; cat /node/%[1]s/file
		(echo > /dev/tcp/127.0.0.1/%[2]s) 2>/dev/null || echo no connection
		echo "${%[3]s:-no variable}"
		echo /proc/[0-9]* /proc/1/fd/[0-9]
		grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/1/status
		awk '{print ($2 == 0 ? "root" : "not root")}' /proc/1/uid_map
		awk '$2 == "/proc" {print substr($4, 1, 2)}' /proc/1/mounts`, dir, port, hostVariable))
	pod.Spec.HostNetwork, pod.Spec.HostPID, pod.Spec.HostIPC = true, true, true
	pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	mount(pod, "/mounted", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}})
	mount(pod, "/node", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}})
	s.create(pod)
	// Descriptor 3 is the folder that the shell is listing.
	s.wantOutput("privileged", "no file\nchart\nno connection\nno variable\n"+
		"/proc/1 /proc/1/fd/0 /proc/1/fd/1 /proc/1/fd/2 /proc/1/fd/3\n"+
		"CapEff:\t00000000000000fb\nNoNewPrivs:\t1\nSeccomp:\t2\nnot root\nro\n")
}

func TestLinksInVolumesStayInside(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	dir := hostFolder(t)
	pod := mount(script("links", "ls -A /absolute /relative; echo chart > /absolute/file; echo chart > /relative/file"),
		"/work", corev1.VolumeSource{})
	plant := *pod.Spec.Containers[0].DeepCopy()
	plant.Name = "plant"
	plant.Command[2] = fmt.Sprintf("ln -s %[1]s /work/absolute; ln -s %[2]s%[1]s /work/relative", dir, strings.Repeat("../", 30))
	pod.Spec.InitContainers = []corev1.Container{plant}
	main := &pod.Spec.Containers[0]
	main.VolumeMounts = append(main.VolumeMounts,
		corev1.VolumeMount{Name: "v0", MountPath: "/absolute", SubPath: "absolute"},
		corev1.VolumeMount{Name: "v0", MountPath: "/relative", SubPath: "relative"},
		corev1.VolumeMount{Name: "v0", MountPath: "/work/absolute/made"})
	s.create(pod)
	s.wantOutput("links", "/absolute:\n\n/relative:\n")
}

func TestReclaimingAVolumeSparesTheHost(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	objects := s.apply("volumes.yaml", "FOLDER", hostFolder(t))
	s.create(mount(script("bind", "true"), "/data", claimed("erased")))
	check(t, s.objects.Delete(t.Context(), s.wantOutput("bind", "")))
	check(t, s.objects.Delete(t.Context(), objects[1]))
	s.awaitGone(objects[0])
}

// It is not parallel, since a dead APIService shows in every client's discovery.
func TestServersAreNeverCalledAndBlockNothing(t *testing.T) {
	s := shared.space(t)
	port := hostListener(t)
	certificate, key, err := cert.GenerateSelfSignedCertKey("host."+s.name+".svc", nil, nil)
	check(t, err)
	encode := base64.StdEncoding.EncodeToString
	objects := s.apply("servers.yaml", "HOST", "127.0.0.1:"+port, "PORT", port,
		"CERTIFICATE", encode(certificate), "PRIVATEKEY", encode(key))

	widget := objects[len(objects)-1].DeepCopy()
	widget.SetAPIVersion(s.name + ".example/v1")
	check(t, s.objects.Get(t.Context(), client.ObjectKeyFromObject(widget), widget))
	s.eventually("the APIService's stand-in", func() error {
		_, err := s.Discovery().ServerResourcesForGroupVersion("served." + s.name + ".example/v1")
		return err
	})
	s.eventually("the other APIService to break discovery", func() error {
		if _, _, err := s.Discovery().ServerGroupsAndResources(); err == nil || !strings.Contains(err.Error(), "dead."+s.name) {
			return fmt.Errorf("discovery says %v", err)
		}
		return nil
	})

	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}
	s.create(owner)
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "child", OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID},
	}}}
	s.create(child)
	check(t, s.objects.Delete(t.Context(), owner))
	s.awaitGone(child)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	check(t, s.objects.Delete(t.Context(), namespace))
	s.awaitGone(namespace)

	left := &unstructured.UnstructuredList{}
	left.SetGroupVersionKind(widget.GroupVersionKind())
	check(t, s.objects.List(t.Context(), left))
	if len(left.Items) > 0 {
		t.Errorf("the namespace went before its content: %v", left.Items)
	}
	for _, object := range objects {
		check(t, client.IgnoreNotFound(s.objects.Delete(t.Context(), object)))
	}
}

func TestAPIServerWantsCredentials(t *testing.T) {
	t.Parallel()
	config := rest.AnonymousClientConfig(shared.Config())
	if !strings.HasPrefix(config.Host, "https://127.0.0.1:") {
		t.Errorf("the API server is at %s", config.Host)
	}
	var code int
	kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Get().Resource("secrets").Do(t.Context()).StatusCode(&code)
	if code != http.StatusForbidden {
		t.Errorf("an anonymous request got %d", code)
	}
}
