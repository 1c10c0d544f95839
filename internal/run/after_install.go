package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// user acts on an installed release as a person would.
type user struct{ lifecycle *lifecycle }

func actAsUser(ctx context.Context, l *lifecycle) (err error) {
	l.log.phase(record.Phase{Name: record.PhaseAfterInstall}, func(*record.Phase) error {
		if err = (user{l}).afterInstall(ctx); err != nil {
			return err
		}
		return user{l}.deleteFirst(ctx)
	})
	return ignore(err, func(err error) bool { return !errors.As(err, &crampedError{}) }) // the phase has any other
}

// actAsEarlyUser takes the steps of "afterInstall" ahead of an upgrade, if the older
// version can take them. Otherwise they are left to actAsUser.
func actAsEarlyUser(ctx context.Context, l *lifecycle) error {
	served := !slices.ContainsFunc(l.plan.customObjects(&manifest.Set{}), func(doc manifest.Doc) bool {
		return l.cluster.observer.Resource(kube.ObjectKind(doc.Unstructured)) == nil
	})
	if len(l.plan.scenario.AfterInstall) > 0 && (served || l.plan.scenario.UpgradeFrom == nil) {
		l.log.phase(record.Phase{Name: record.PhaseAfterInstall}, func(*record.Phase) error {
			l.log.debugf("afterInstall before the upgrade: %v", user{l}.afterInstall(ctx))
			return nil
		})
	}
	return nil
}

// afterInstall does what the scenario says a user would, and then a test's own step.
func (u user) afterInstall(ctx context.Context) error {
	l := u.lifecycle
	if l.userActed {
		return nil
	}
	steps := l.plan.scenario.AfterInstall
	for i, step := range steps {
		var err error
		switch {
		case step.WaitFor != "":
			err = u.waitFor(ctx, step)
		case step.Patch != "":
			err = u.patch(ctx, step)
		default:
			err = u.create(ctx, l.plan.steps[i], step)
		}
		if err != nil {
			return fmt.Errorf("afterInstall, entry %d: %w", i+1, err)
		}
	}
	live := l.plan.BeforeUninstall != nil && l.log.probe == ""
	if live {
		config := l.session.Config(asUser)
		if err := l.plan.BeforeUninstall(ctx, Live{config, l.releases.get(underTest).target.Release.Release, l.namespace}); err != nil {
			return fmt.Errorf("the step before the uninstall: %w", err)
		}
	}
	if live || len(steps) > 0 {
		l.session.awaitCalm(ctx)
	}
	l.userActed = true
	return nil
}

func (u user) create(ctx context.Context, set *manifest.Set, step scenario.Step) error {
	l := u.lifecycle
	if step.Owner != "" {
		owner, err := u.owner(ctx, step.Owner)
		if err != nil {
			return err
		}
		set = &manifest.Set{Docs: slices.Clone(set.Docs), Files: set.Files}
		for i, doc := range set.Docs {
			set.Docs[i].Unstructured = doc.DeepCopy()
			set.Docs[i].SetOwnerReferences([]metav1.OwnerReference{owner})
		}
	}
	r, err := l.openRelease(ctx, &bundle{objects: set, installer: catalog.Apply}, record.PartyUser, "", l.namespace)
	if err != nil {
		return err
	}
	r.target.Install.NoWait = true // a claim may wait for a pod that never comes
	if err := r.deploy(ctx, &record.Phase{}, r.installer.Install); err != nil {
		return err
	}
	if len(step.Objects) > 0 {
		if err := l.setStatuses(ctx, set); err != nil {
			return err
		}
	}
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	for _, o := range l.session.View().Objects {
		if _, known := l.fates[o.UID]; !known && o.Party == record.PartyUser && o.Parent == "" {
			l.fates[o.UID] = step.Fate
		}
	}
	return nil
}

// find waits for an object named "Kind/name" in the release's namespace, or else anywhere in the lifecycle.
func (u user) find(ctx context.Context, name string) (found *observe.Object, err error) {
	l := u.lifecycle
	gaveUp, tell := "", l.log.teller()
	l.session.await(ctx, l.options.Timeout, func(v *observe.View) bool {
		tell(name + " to appear")
		for _, o := range v.Objects {
			near := o.Namespace == l.namespace || o.Namespace == ""
			if o.Survived() && strings.EqualFold(o.String(), name) && (near || o.FromLifecycle() && found == nil) {
				found = o
			}
		}
		if found == nil {
			gaveUp = stall.Idle(v, !l.cluster.disposable())
		}
		return found != nil || gaveUp != ""
	})
	if found == nil {
		return nil, fmt.Errorf("%s did not appear: %s", name, cmp.Or(gaveUp, "timed out after "+l.options.Timeout.String()))
	}
	return found, nil
}

// clientFor returns a client for an object whose requests count as the user's.
func (u user) clientFor(o *observe.Object) (dynamic.ResourceInterface, error) {
	client, err := dynamic.NewForConfig(u.lifecycle.session.Config(asUser))
	if err != nil {
		return nil, err
	}
	return client.Resource(o.Resource.GVR()).Namespace(o.Namespace), nil
}

func (u user) patch(ctx context.Context, step scenario.Step) error {
	l := u.lifecycle
	o, err := u.find(ctx, step.Patch)
	if err != nil {
		return err
	}
	if !l.cluster.disposable() && !o.FromLifecycle() {
		return fmt.Errorf("%s was not created by this run, so it is left alone", o)
	}
	with := &unstructured.Unstructured{Object: chart.CopyValues(step.With)}
	if step.Owner != "" {
		owner, err := u.owner(ctx, step.Owner)
		if err != nil {
			return err
		}
		with.SetOwnerReferences(append(o.Live.GetOwnerReferences(), owner))
	}
	patch, err := json.Marshal(with.Object)
	if err != nil {
		return err
	}
	client, err := u.clientFor(o)
	if err != nil {
		return err
	}
	if _, err = client.Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil || len(step.Status) == 0 {
		return err
	}
	return setStatus(ctx, client, o.Name, step.Status)
}

// owner waits for an object, and returns a reference to it.
func (u user) owner(ctx context.Context, name string) (metav1.OwnerReference, error) {
	o, err := u.find(ctx, name)
	if err != nil {
		return metav1.OwnerReference{}, err
	}
	return metav1.OwnerReference{APIVersion: o.Live.GetAPIVersion(), Kind: o.Kind, Name: o.Name, UID: o.Live.GetUID()}, nil
}

// waitFor waits until an object is there, with the step's condition and field.
func (u user) waitFor(ctx context.Context, step scenario.Step) error {
	l := u.lifecycle
	o, err := u.find(ctx, step.WaitFor)
	if err != nil || step.Condition+step.Field == "" {
		return err
	}
	lacks, gaveUp, tell := "", "", l.log.teller()
	l.session.await(ctx, l.options.Timeout, func(v *observe.View) bool {
		if lacks = lacking(v.Last(o.Ref).Live, step); lacks != "" {
			tell(o.String() + " to get " + lacks)
			gaveUp = stall.Idle(v, !l.cluster.disposable())
		}
		return lacks == "" || gaveUp != ""
	})
	if lacks != "" {
		return fmt.Errorf("%s did not get %s: %s", o, lacks, cmp.Or(gaveUp, "timed out after "+l.options.Timeout.String()))
	}
	return ctx.Err()
}

// deleteFirst deletes what a user would before uninstalling, and waits as kubectl does.
func (u user) deleteFirst(ctx context.Context) error {
	l := u.lifecycle
	if err := l.catchUpHolding(ctx); err != nil {
		return err
	}
	var errs []error
	for _, o := range l.session.View().Objects {
		if l.fates[o.UID] != record.FateDeletedFirst {
			continue
		}
		l.session.awaitCollector(ctx, false)
		client, err := u.clientFor(o)
		if err == nil {
			err = client.Delete(ctx, o.Name, metav1.DeleteOptions{})
		}
		if apierrors.IsNotFound(err) {
			err = nil
		}
		errs = append(errs, err)
	}
	if len(errs) == 0 {
		return nil
	}
	return errors.Join(append(errs, l.session.settle(ctx))...)
}
