package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// errNotPrepared ends a lifecycle whose "requires" failed. The phase says how.
var errNotPrepared = errors.New("the install cannot go ahead")

// prepare loads the images and installs "requires".
func prepare(ctx context.Context, l *lifecycle) (err error) {
	ok := l.log.phase(record.Phase{Name: record.PhasePrepare}, func(p *record.Phase) error {
		if err = setUp(ctx, l); err != nil {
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
			l.session.awaitCalm(ctx)
		}
		return nil
	})
	if !ok {
		return cmp.Or(err, errNotPrepared)
	}
	return nil
}

func setUp(ctx context.Context, l *lifecycle) error {
	for _, err := range l.cluster.cleanupErrors() {
		l.log.unchecked(record.GapRemains, "an earlier lifecycle's remains may be in the way: %v", err)
	}
	s := l.plan.scenario
	l.images = newImages(s.Images, l.options.Cluster.PullNever)
	for _, image := range s.LoadImages {
		names, err := l.cluster.load(ctx, image)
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
			l.undo = append(l.undo, l.cluster.RunWorkloads(namespace))
		}
	}
	return nil
}

// plantBystanders creates objects that belong to nobody, and that no uninstall should touch.
func plantBystanders(ctx context.Context, l *lifecycle) error {
	client, err := kubernetes.NewForConfig(l.session.Config(asBystander))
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
	if err = errors.Join(secretErr, configErr, claimErr); err != nil && !l.cluster.disposable() {
		l.log.unchecked(record.GapNotProvoked, "bystanders could not be planted, so a loose selector may go unseen: %v", cmp.Or(secretErr, configErr, claimErr))
		return nil
	}
	return err
}
