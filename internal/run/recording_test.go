package run

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestBothStatesOfWhatAHookPatched(t *testing.T) {
	t.Parallel()
	h := started(t, embedded)
	theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "dns"}, Data: map[string]string{"zone": "old"}}
	_, err := kubernetes.NewForConfigOrDie(h.Config()).CoreV1().ConfigMaps("kube-system").
		Create(t.Context(), theirs, metav1.CreateOptions{})
	must(t, err)

	r := run(t, h, "recorder/patches-kube-system")
	o := object(t, r, "ConfigMap/dns")
	initial := kube.Decode[corev1.ConfigMap](o.Initial).Data["zone"]
	last := kube.Decode[corev1.ConfigMap](o.State).Data["zone"]
	if initial != "old" || last != "new" {
		t.Errorf("it went from %q to %q", initial, last)
	}
	if len(o.Changes) != 1 || o.Changes[0].By.Release != r.Release.Key() || o.Release != "" {
		t.Errorf("it is of the release %q, with the changes %+v", o.Release, o.Changes)
	}
	if len(r.Gaps) > 0 {
		t.Errorf("got the gaps %+v", r.Gaps)
	}
	if initial := object(t, r, "Secret/lifecycle-bystander").Initial; initial != nil {
		t.Errorf("what never changed has the initial state %s", initial)
	}
}

func TestEachObjectNamesItsRelease(t *testing.T) {
	t.Parallel()
	r := run(t, shared(t), "recorder/neighbours").Probes[0]
	if len(r.Neighbours) != 2 {
		t.Fatalf("got the neighbours %+v", r.Neighbours)
	}
	pods := map[string]int{}
	for _, o := range r.Objects {
		if o.Party != record.PartyRelease && o.Party != record.PartyNeighbour {
			continue
		}
		if want := o.Namespace + "/" + kube.Metadata(o.State).Labels["release"]; o.Release != want {
			t.Errorf("%s is of the release %q, want %q", o.Ref, o.Release, want)
		}
		if kube.KindOf(o.Ref) == kube.Pod {
			pods[o.Release]++
		}
	}
	for _, release := range append(r.Neighbours, r.Release) {
		if pods[release.Key()] == 0 || !slices.Contains(r.RandomNamespaces, release.Namespace) {
			t.Errorf("%s has %d pods, and the random namespaces are %q", release.Key(), pods[release.Key()], r.RandomNamespaces)
		}
	}
	env := r.Environment
	if !env.Capabilities.RoomyNodes || env.Capabilities.ServiceNetwork || env.Traits != catalog.Installers[catalog.Helm] {
		t.Errorf("got the environment %+v", env)
	}
}

// fullDisk is a real cluster that says its disk is full.
type fullDisk struct{ cluster.Cluster }

func (fullDisk) DiskFull(context.Context) bool { return true }

func TestDiskFullTakesALogAndTheNode(t *testing.T) {
	t.Parallel()
	h := started(t, embedded)
	if run(t, h, "recorder/no-space").Environment.DiskFull {
		t.Error("a log alone was believed")
	}
	c := h.pool.First()
	c.Cluster = fullDisk{c.Cluster}
	if run(t, h, "waits/plain").Environment.DiskFull {
		t.Error("the node was asked although no log complained")
	}
	if !run(t, h, "recorder/no-space").Environment.DiskFull {
		t.Error("the full disk was not recorded")
	}
}
