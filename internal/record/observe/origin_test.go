package observe

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAStatefulSetsPVCHasAnOrdinal(t *testing.T) {
	v := newView()
	v.add(&Object{
		Object: record.Object{Ref: kube.RefTo(kube.StatefulSet, "app", "web")},
		Live: kube.Decode[unstructured.Unstructured]([]byte(`{"apiVersion": "apps/v1", "kind": "StatefulSet",
			"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}}`)),
	})
	for name, want := range map[string]bool{"data-web-0": true, "data-web-12": true, "data-web": false, "logs-web-0": false} {
		pvc := &Object{Object: record.Object{Ref: kube.RefTo(kube.PVC, "app", name)}}
		if got := v.statefulSetOf(pvc) != nil; got != want {
			t.Errorf("%s is the StatefulSet's: got %v, want %v", name, got, want)
		}
	}
}
