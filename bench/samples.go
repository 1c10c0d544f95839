package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	madeup "github.com/lifecycle/lifecycle/internal/plan/sample"
)

// operatorChart has an operator that puts a finalizer on the objects of five kinds, and gives each a ConfigMap.
const operatorChart = "bench/charts/operator"

// operatorWithSamples compares the default run of an operator's chart with one that gives it no custom resources.
func (b *bench) operatorWithSamples(ctx context.Context) error {
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(operatorChart+"/without-samples.yaml"), b.runOnEmbedded(operatorChart))
	if err != nil {
		return err
	}
	without := b.recordTime("An operator with five kinds, without samples", samples[0])
	with := b.recordTime("The same with samples", samples[1])
	b.compare("An operator with five kinds: with samples ÷ without", with/without, 3, "")
	return nil
}

// madeUpObjects counts the CRDs in a folder for which a real API server accepts no object that lifecycle makes up.
func (b *bench) madeUpObjects(ctx context.Context) error {
	if b.crds == "" {
		return nil
	}
	set, err := manifest.Load(b.crds, []string{b.crds})
	if err != nil {
		return err
	}
	refused, err := countRefusals(ctx, set.Docs)
	if err != nil {
		return err
	}
	label := fmt.Sprintf("Of %d CRDs, those that accept no made-up object", len(set.Docs))
	b.compare(label, 100*float64(refused)/float64(len(set.Docs)), 10, "%")
	return nil
}

// countRefusals starts a cluster, and returns for how many of some CRDs it accepts no made-up object.
func countRefusals(ctx context.Context, docs []manifest.Doc) (count int64, err error) {
	c, err := provide.Start(ctx, cluster.Options{Type: cluster.Embedded, PullNever: true})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	config := c.Config()
	config.QPS = -1
	crds := apiextensions.NewForConfigOrDie(config).CustomResourceDefinitions()
	objects := dynamic.NewForConfigOrDie(config)
	var refused atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(12) // the API server slows down with each CRD that it has
	for _, doc := range docs {
		group.Go(func() error {
			crd, err := crds.Create(ctx, kube.As[apiextensionsv1.CustomResourceDefinition](doc.Unstructured), metav1.CreateOptions{})
			if err != nil {
				return err
			}
			attempts, err := offerMadeUpObject(ctx, objects, crd)
			fmt.Fprintf(os.Stderr, "%3d attempts  %s: %v\n", attempts, crd.Name, err)
			if madeup.IsRefusal(err) {
				refused.Add(1)
			} else if err != nil {
				return fmt.Errorf("%s: %w", crd.Name, err)
			}
			return crds.Delete(ctx, crd.Name, metav1.DeleteOptions{})
		})
	}
	err = group.Wait()
	return refused.Load(), err
}

// offerMadeUpObject makes up an object of a CRD's storage version, and returns how many objects it offered to the API server.
func offerMadeUpObject(
	ctx context.Context, objects dynamic.Interface, crd *apiextensionsv1.CustomResourceDefinition,
) (attempts int, err error) {
	isStored := func(version apiextensionsv1.CustomResourceDefinitionVersion) bool { return version.Storage }
	version := crd.Spec.Versions[slices.IndexFunc(crd.Spec.Versions, isStored)].Name
	namespace := ""
	if crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
		namespace = metav1.NamespaceDefault
	}
	resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: version, Resource: crd.Spec.Names.Plural}
	client := objects.Resource(resource).Namespace(namespace)
	// A very large CRD can keep the API server from serving any new one for minutes.
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.List(ctx, metav1.ListOptions{})
		return err == nil, nil
	})
	if err != nil {
		return 0, err
	}
	request := madeup.Request{CRD: crd, Version: version, Name: madeup.NameFor(crd.Spec.Names.Kind)}
	_, err = request.MakeUp(func(u *unstructured.Unstructured) error {
		attempts++
		_, err := client.Create(ctx, u, metav1.CreateOptions{})
		return err
	})
	return attempts, err
}
