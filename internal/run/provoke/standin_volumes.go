package provoke

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// EmptyVolumes gives an empty volume to each PVC that is to be filled from a snapshot, another PVC or a volume populator.
// The test cluster's provisioner would never bind it.
var EmptyVolumes = Provocation{
	Name:      "empty volumes",
	Needs:     guard.DisposableCluster,
	Intercept: dropDataSources,
}

func dropDataSources(_ context.Context, l Lifecycle, _ *release.Release, call proxy.Call) error {
	if call.Object == nil {
		return nil
	}
	var claims []any
	switch call.Resource {
	case "persistentvolumeclaims":
		claims = []any{call.Object.Object}
	case "statefulsets":
		templates, _, _ := unstructured.NestedFieldNoCopy(call.Object.Object, "spec", "volumeClaimTemplates")
		claims, _ = templates.([]any)
	}
	for _, claim := range claims {
		fields, _ := claim.(map[string]any)
		spec, _ := fields["spec"].(map[string]any)
		if spec["dataSource"] != nil || spec["dataSourceRef"] != nil {
			delete(spec, "dataSource")
			delete(spec, "dataSourceRef")
			l.Session().Log.Unchecked(record.GapClusterPart,
				"The test cluster cannot fill a PVC from a data source, so each such PVC got an empty volume.")
		}
	}
	return nil
}
