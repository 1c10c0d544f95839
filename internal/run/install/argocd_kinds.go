package install

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Argo CD starts no sync while the kind of one of its objects is not served. Here such a kind may only be missing because the
// test cluster is bare, and then gets a stand-in CRD in its turn. So the sync goes on, and fails at the object if the CRD
// turns out to come from the sync itself, through a hook or an operator.

// noteUnservedKinds notes the kinds for which Argo CD would refuse to start a sync of some objects.
func (op *operation) noteUnservedKinds(docs []manifest.Doc) {
	op.unserved = map[schema.GroupKind]bool{}
	defined := standin.DefinedKinds(op.target.Rendered.Docs)
	for _, doc := range docs {
		kind := kube.ObjectKind(doc.Unstructured)
		_, isDefined := defined[kind]
		if isDefined || op.unserved[kind] || !kube.IsCustomGroup(kind.Group) || op.hasOption(doc.Unstructured, kube.SkipDryRunOption) {
			continue
		}
		named := doc.DeepCopy()
		named.SetName("any") // it may have only a generateName
		op.unserved[kind] = len(op.asResource(named)) == 0
	}
}

// checkServedInTime returns an error if an object's kind got its real CRD only after the sync had started.
func (op *operation) checkServedInTime(ctx context.Context, info *resource.Info) error {
	if !op.unserved[info.Mapping.GroupVersionKind.GroupKind()] {
		return nil
	}
	client, err := op.client.Factory.DynamicClient()
	if err != nil {
		return err
	}
	name := info.Mapping.Resource.GroupResource().String()
	crds := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	crd, err := crds.Get(ctx, name, metav1.GetOptions{})
	if err == nil && standin.IsCRD(crd.GetAnnotations()) {
		return nil
	}
	object := kube.RefTo(info.Mapping.GroupVersionKind.GroupKind(), info.Namespace, info.Name)
	return UnservedKindError{Object: object, crd: name}
}

// UnservedKindError says that an object's kind was not served when a sync began.
type UnservedKindError struct {
	Object record.Ref
	crd    string
}

func (e UnservedKindError) Error() string {
	return fmt.Sprintf("%s was not served when the sync began", e.crd)
}
