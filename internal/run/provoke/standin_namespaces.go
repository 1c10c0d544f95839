package provoke

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// StandInNamespaces creates the namespaces that a chart sends objects to, and leaves to its user.
var StandInNamespaces = Provocation{
	Name:        "stand-in namespaces",
	Needs:       guard.DisposableCluster,
	AfterRender: createNamespaces,
}

func createNamespaces(ctx context.Context, l Lifecycle, r *release.Release) error {
	var others []string
	for _, doc := range r.Rendered().Docs {
		name := doc.GetNamespace()
		if name != r.Namespace && len(validation.IsDNS1123Label(name)) == 0 && !plan.CreatesNamespace(r.Rendered(), name) {
			others = ordered.Add(others, name)
		}
	}
	if len(others) == 0 || r.Bundle.Chart == nil {
		return nil
	}
	for _, name := range others {
		if hookMayCreate(r, name) {
			continue
		}
		if err := createNamespace(ctx, l, name); err != nil {
			return fmt.Errorf("a stand-in for the namespace %s: %w", name, err)
		}
	}
	return nil
}

// hookMayCreate reports whether the script of a pre-install hook seems to create a namespace.
func hookMayCreate(r *release.Release, namespace string) bool {
	set := r.Rendered()
	return slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool {
		if !doc.Hook.On("pre-install") || !kube.IsAwaitedHook(doc.Unstructured) {
			return false
		}
		script := set.Script(doc.Unstructured)
		return script.Says(namespace) && script.Says("create") && script.Says("namespace", "ns")
	})
}

func createNamespace(ctx context.Context, l Lifecycle, name string) error {
	s := l.Session()
	if err := s.AwaitNamespaceNotTerminating(ctx, name); err != nil {
		return err
	}
	if _, err := s.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	ref := kube.RefTo(kube.Namespace, "", name)
	message := ref.String() + " is not in the test cluster, so it got a stand-in."
	s.Log.AddGap(record.Gap{Kind: record.GapClusterPart, Object: ref, Message: message})
	return s.EnsureNamespace(ctx, name, false)
}
