package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// prepare sets the scene, and reports whether the install can go ahead.
func (l *lifecycle) prepare(ctx context.Context) (ok bool, err error) {
	ok = l.phase(record.Phase{Name: record.PhasePrepare}, func(p *record.Phase) error {
		if err = l.setUp(ctx); err != nil {
			return err
		}
		for _, b := range l.plan.requires {
			var required *release
			if required, err = l.openRelease(ctx, b, record.PartyRequired, b.Release.Release, l.namespaceOf(b)); err != nil {
				return err
			}
			if failure := required.deploy(ctx, p, required.installer.Install); failure != nil {
				return fmt.Errorf("requires: %s: %w", required.target.Release.Release, failure)
			}
		}
		if len(l.plan.requires) > 0 {
			l.awaitCalm(ctx)
		}
		return nil
	})
	return ok, err
}

func (l *lifecycle) setUp(ctx context.Context) error {
	for _, err := range l.stage.strandings() {
		l.unchecked("an earlier lifecycle's remains may be in the way: %v", err)
	}
	s := l.plan.scenario
	l.images = newImages(s.Images, l.options.PullNever)
	for _, image := range s.LoadImages {
		names, err := l.stage.load(ctx, image)
		if err != nil {
			return inputError{fmt.Errorf("%s: loading the image %s: %w", s.File, image, err)}
		}
		l.images.addLoaded(names)
	}
	if s.Workloads == "real" {
		where := l.namespaces()
		if l.alone {
			where = []string{""}
		}
		for _, namespace := range where {
			l.undo = append(l.undo, l.stage.cluster.RunWorkloads(namespace))
		}
	}
	return nil
}

// ensureNamespace creates a namespace unless it is there, and waits until pods can run in it.
func (l *lifecycle) ensureNamespace(ctx context.Context, name string) error {
	if err := l.awaitFree(ctx, name); err != nil {
		return err
	}
	if _, err := l.typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err == nil || apierrors.IsForbidden(err) && name == l.plan.main.pattern {
		return nil // whoever may not read it was given it by someone else
	}
	// The label leads to what a killed run left on someone's cluster.
	ours := metav1.ObjectMeta{Name: name, Labels: map[string]string{"lifecycle.test/temporary": "true"}}
	if _, err := l.typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: ours}, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating the namespace: %w", err)
	}
	furnished := l.await(ctx, controlPlanePatience, func(v *observe.View) bool {
		return v.Exists(record.Ref{Kind: "ServiceAccount", Namespace: name, Name: "default"}) &&
			v.Exists(record.Ref{Kind: "ConfigMap", Namespace: name, Name: "kube-root-ca.crt"})
	})
	if !furnished {
		return fmt.Errorf("the namespace %s did not get its default ServiceAccount", name)
	}
	return nil
}

// awaitFree waits while an earlier lifecycle's namespace of that name terminates.
func (l *lifecycle) awaitFree(ctx context.Context, name string) error {
	free := l.await(ctx, controlPlanePatience, func(v *observe.View) bool {
		o := v.Last(record.Ref{Kind: kube.Namespace.Kind, Name: name})
		return o == nil || !o.Terminating()
	})
	if !free {
		return fmt.Errorf("the namespace %s is still terminating", name)
	}
	return nil
}

// plantBystanders creates objects that belong to nobody, and that no uninstall should touch.
func (l *lifecycle) plantBystanders(ctx context.Context) error {
	client, err := kubernetes.NewForConfig(l.session.Config(record.PartyBystander, record.UserHarness))
	if err != nil {
		return err
	}
	core, name, options := client.CoreV1(), metav1.ObjectMeta{Name: "lifecycle-bystander"}, metav1.CreateOptions{}
	_, secretErr := core.Secrets(l.namespace).Create(ctx, &corev1.Secret{ObjectMeta: name}, options)
	_, configErr := core.ConfigMaps(l.namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: name}, options)
	// With no class it stays pending, and takes no storage.
	_, claimErr := core.PersistentVolumeClaims(l.namespace).Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: name,
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new(""),
			Selector:         &metav1.LabelSelector{MatchLabels: map[string]string{"lifecycle.test/no-volume": "true"}},
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
		},
	}, options)
	if err = errors.Join(secretErr, configErr, claimErr); err != nil && l.stage.existing() {
		l.unchecked("bystanders could not be planted, so a loose selector may go unseen: %v", cmp.Or(secretErr, configErr, claimErr))
		return nil
	}
	return err
}
