package run

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/sample"
	"github.com/lifecycle/lifecycle/pkg/record"
)

type schemaProps = apiextensionsv1.JSONSchemaProps

// crdWithSpec returns a cluster-scoped CRD that has a schema for its spec, and some rules for the whole object.
func crdWithSpec(
	name string, spec schemaProps, rules ...apiextensionsv1.ValidationRule,
) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(name) + "s"
	spec.Type = "object"
	root := &schemaProps{Type: "object", Properties: map[string]schemaProps{"spec": spec}, XValidations: rules}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".rules.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "rules.example.com",
			Scope: apiextensionsv1.ClusterScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "A" + name, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root},
			}},
		},
	}
}

// makeUpOn has a cluster serve a CRD for as long as it takes to make up an object of it.
func makeUpOn(ctx context.Context, h *Runner, crd *apiextensionsv1.CustomResourceDefinition) error {
	config := h.Config()
	config.QPS = -1
	crds := apiextensions.NewForConfigOrDie(config).CustomResourceDefinitions()
	if _, err := crds.Create(ctx, crd, metav1.CreateOptions{}); err != nil {
		return err
	}
	defer func() { _ = crds.Delete(ctx, crd.Name, metav1.DeleteOptions{}) }() // the cluster is removed anyway
	resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: "v1", Resource: crd.Spec.Names.Plural}
	client := dynamic.NewForConfigOrDie(config).Resource(resource)
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.List(ctx, metav1.ListOptions{})
		return err == nil, nil
	})
	if err != nil {
		return err
	}
	_, err = sample.Request{CRD: crd, Version: "v1", Name: "a"}.MakeUp(func(u *unstructured.Unstructured) error {
		_, err := client.Create(ctx, u, metav1.CreateOptions{})
		return err
	})
	return err
}

func TestTheAPIServerAcceptsMadeUpObjects(t *testing.T) {
	text, err := os.ReadFile("testdata/rules.yaml")
	must(t, err)
	var specs map[string]schemaProps
	must(t, yaml.UnmarshalStrict(text, &specs))
	fixedName := apiextensionsv1.ValidationRule{Rule: "self.metadata.name == 'cluster'", Message: "there is only one"}
	crds := []*apiextensionsv1.CustomResourceDefinition{crdWithSpec("singleton", schemaProps{}, fixedName)}
	for name, spec := range specs {
		crds = append(crds, crdWithSpec(name, spec))
	}
	h := shared(t)
	var running sync.WaitGroup
	for _, crd := range crds {
		running.Go(func() {
			if err := makeUpOn(t.Context(), h, crd); err != nil {
				t.Errorf("%s: %v", crd.Name, err)
			}
		})
	}
	impossible := crdWithSpec("impossible", schemaProps{}, apiextensionsv1.ValidationRule{Rule: "false", Message: "never"})
	if err := makeUpOn(t.Context(), h, impossible); err == nil || !strings.Contains(err.Error(), "never") {
		t.Errorf("for a rule that nothing meets: %v", err)
	}
	running.Wait()
}

func TestNoSampleOnAnExistingCluster(t *testing.T) {
	t.Parallel()
	owner := started(t, embedded)
	t.Cleanup(owner.pool.First().RunWorkloads(metav1.NamespaceAll))
	r := run(t, asExisting(t, owner.Config()), "samples/all")
	expectMention(t, expect(t, r, judge.Pass).Unchecked, "a sample is never created on an existing cluster")
	if len(r.Probes) > 0 || slices.ContainsFunc(r.Objects, func(o record.Object) bool { return o.Group == "samples.example.com" }) {
		t.Errorf("%d further lifecycles, or a custom resource was created", len(r.Probes))
	}
}

func TestWhereSamplesComeFrom(t *testing.T) {
	r := run(t, shared(t), "samples/all")
	result := expect(t, r, judge.Pass)
	if len(r.Probes) != 1 {
		t.Fatalf("%d further lifecycles, want 1", len(r.Probes))
	}
	var got []string
	for _, o := range r.Probes[0].Objects {
		if o.Sample != nil && o.Fate == record.FateAny && o.Survived() {
			got = append(got, o.String()+" "+o.Sample.From)
		}
	}
	slices.Sort(got)
	want := []string{
		"Annotated/listed " + sample.Annotation, "Filed/filed config/samples/filed.yaml", "Given/mine mine.yaml",
		"Stale/sample-stale " + record.FromSchema,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the samples %q, want %q", got, want)
	}
	expectMention(t, result.Unchecked, `Excepted was not tested: the scenario's "samples" leaves that out`)
	expectMention(t, result.Unchecked, "Unwatched was not tested: no running controller watched that")
}
