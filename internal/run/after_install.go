package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// user takes the steps of a scenario's "afterInstall", as a person would on an installed release.
type user struct {
	lifecycle *lifecycle
	session   *session.Session
	// fates holds, by UID, whether the scenario expects each object that the user created to be removed or kept.
	fates map[string]record.Fate
	// done is set once all steps have succeeded.
	done bool
}

func newUser(l *lifecycle) *user {
	return &user{lifecycle: l, session: l.session, fates: map[string]record.Fate{}}
}

// runAfterInstall takes the scenario's steps and then, in the ordinary lifecycle, a Go test's own step.
func (u *user) runAfterInstall(ctx context.Context) error {
	if u.done {
		return nil
	}
	p := u.lifecycle.plan
	for i, step := range p.Scenario.AfterInstall {
		var err error
		switch {
		case step.WaitFor != "":
			err = u.waitFor(ctx, step)
		case step.Patch != "":
			err = u.patch(ctx, step)
		default:
			err = u.create(ctx, p.AfterInstallObjects[i], step)
		}
		if err != nil {
			return fmt.Errorf("afterInstall, entry %d: %w", i+1, err)
		}
	}
	hasTestStep := p.BeforeUninstall != nil && u.session.Log.Probe == ""
	if hasTestStep {
		main := u.lifecycle.releases.Get(release.Main)
		live := plan.Live{Config: u.session.Config(session.AsUser), Release: main.Name, Namespace: main.Namespace}
		if err := p.BeforeUninstall(ctx, live); err != nil {
			return fmt.Errorf("the step before the uninstall: %w", err)
		}
	}
	if hasTestStep || len(p.Scenario.AfterInstall) > 0 {
		u.session.WaitForIdle(ctx)
	}
	u.done = true
	return nil
}

func (u *user) create(ctx context.Context, set *manifest.Set, step scenario.Step) error {
	if step.Owner != "" {
		owner, err := u.ownerReferenceTo(ctx, step.Owner)
		if err != nil {
			return err
		}
		set = withOwner(set, owner)
	}
	namespace := u.lifecycle.namespaces.Main
	// The user does not wait for readiness: a PVC may wait for a pod that never comes.
	objects := &plan.Bundle{Objects: set, Installer: catalog.Apply, Install: scenario.Install{NoWait: true}}
	r, err := u.lifecycle.openUnlisted(ctx, release.Spec{Bundle: objects, Party: record.PartyUser, Namespace: namespace})
	if err != nil {
		return err
	}
	if err := r.Install(ctx, &record.Phase{}); err != nil {
		return err
	}
	if len(step.Objects) > 0 {
		if err := u.session.SetStatuses(ctx, set, namespace); err != nil {
			return err
		}
	}
	if err := u.session.Sync(ctx); err != nil {
		return err
	}
	for _, o := range u.session.View().Objects {
		if _, known := u.fates[o.UID]; !known && o.Party == record.PartyUser && o.Parent == "" {
			u.fates[o.UID] = step.Fate
		}
	}
	return nil
}

// withOwner returns a copy of a set in which each object has an owner.
func withOwner(set *manifest.Set, owner metav1.OwnerReference) *manifest.Set {
	owned := &manifest.Set{Files: set.Files}
	for _, doc := range set.Docs {
		doc.Unstructured = doc.DeepCopy()
		doc.SetOwnerReferences([]metav1.OwnerReference{owner})
		owned.Docs = append(owned.Docs, doc)
	}
	return owned
}

func (u *user) patch(ctx context.Context, step scenario.Step) error {
	o, err := u.awaitObject(ctx, step.Patch)
	if err != nil {
		return err
	}
	if err := u.session.Guard.CheckChange(o); err != nil {
		return err
	}
	changes := &unstructured.Unstructured{Object: chart.CopyValues(step.With)}
	if step.Owner != "" {
		owner, err := u.ownerReferenceTo(ctx, step.Owner)
		if err != nil {
			return err
		}
		changes.SetOwnerReferences(append(o.Live.GetOwnerReferences(), owner))
	}
	patch, err := json.Marshal(changes.Object)
	if err != nil {
		return err
	}
	client, err := u.clientFor(o)
	if err != nil {
		return err
	}
	if _, err := client.Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	if len(step.Status) == 0 {
		return nil
	}
	return session.SetStatus(ctx, client, o.Name, step.Status)
}

// clientFor returns a client for an object's resource, whose requests are recorded as the user's.
func (u *user) clientFor(o *observe.Object) (dynamic.ResourceInterface, error) {
	client, err := u.session.ClientAs(session.AsUser)
	if err != nil {
		return nil, err
	}
	return client.Resource(o.Resource.GVR()).Namespace(o.Namespace), nil
}

// ownerReferenceTo waits for an object named as "Kind/name", and returns a reference to it.
func (u *user) ownerReferenceTo(ctx context.Context, name string) (metav1.OwnerReference, error) {
	o, err := u.awaitObject(ctx, name)
	if err != nil {
		return metav1.OwnerReference{}, err
	}
	return metav1.OwnerReference{APIVersion: o.Live.GetAPIVersion(), Kind: o.Kind, Name: o.Name, UID: o.Live.GetUID()}, nil
}

// awaitObject waits for an object named as "Kind/name".
func (u *user) awaitObject(ctx context.Context, name string) (*observe.Object, error) {
	var found *observe.Object
	why := u.await(ctx, func(view *observe.View) string {
		found = u.find(view, name)
		if found == nil {
			return name + " to appear"
		}
		return ""
	})
	if found == nil {
		return nil, fmt.Errorf("%s did not appear: %s", name, why)
	}
	return found, nil
}

// find returns the existing object named as "Kind/name", or nil. It prefers one that is cluster-scoped or in the release's
// namespace. In other namespaces it considers only the objects that the lifecycle created.
func (u *user) find(view *observe.View, name string) (found *observe.Object) {
	for _, o := range view.Objects {
		if !o.Survived() || !strings.EqualFold(o.String(), name) {
			continue
		}
		preferred := o.Namespace == "" || o.Namespace == u.lifecycle.namespaces.Main
		if preferred || found == nil && o.FromLifecycle() {
			found = o
		}
	}
	return found
}

// await waits until the function missing returns "". Until then, missing describes what is awaited. await returns "" on
// success, and otherwise the reason why it gave up.
func (u *user) await(ctx context.Context, missing func(*observe.View) string) (whyGivenUp string) {
	waitingFor := u.session.Log.WaitReporter()
	ended := u.session.Await(ctx, u.session.Timeout, func(view *observe.View) bool {
		what := missing(view)
		if what == "" {
			return true
		}
		waitingFor(what)
		whyGivenUp = stall.IdleReason(view, guard.IsUserOwned(u.session.Cluster))
		return whyGivenUp != ""
	})
	if !ended {
		return "timed out after " + u.session.Timeout.String()
	}
	return whyGivenUp
}

// waitFor waits until an object exists, and has the step's condition and field.
func (u *user) waitFor(ctx context.Context, step scenario.Step) error {
	o, err := u.awaitObject(ctx, step.WaitFor)
	if err != nil || step.Condition == "" && step.Field == "" {
		return err
	}
	var unmet string
	why := u.await(ctx, func(view *observe.View) string {
		unmet = unmetExpectation(view.Last(o.Ref).Live, step)
		if unmet == "" {
			return ""
		}
		return o.String() + " to get " + unmet
	})
	if unmet != "" {
		return fmt.Errorf("%s did not get %s: %s", o, unmet, why)
	}
	return ctx.Err()
}

// unmetExpectation returns the condition or the field that a step waits for and an object lacks, or "".
func unmetExpectation(object *unstructured.Unstructured, step scenario.Step) string {
	if step.Condition != "" && !hasCondition(object, step.Condition) {
		return "the condition " + step.Condition
	}
	if step.Field != "" && !hasField(object, step.Field) {
		return step.Field
	}
	return ""
}

// hasCondition reports whether an object has a status condition, given as "Ready" or "Ready=False".
func hasCondition(object *unstructured.Unstructured, wanted string) bool {
	type condition struct{ Type, Status string }
	wantedType, wantedStatus, _ := strings.Cut(wanted, "=")
	status, _ := json.Marshal(object.Object["status"]) // it was decoded from JSON
	return slices.ContainsFunc(kube.Decode[struct{ Conditions []condition }](status).Conditions, func(c condition) bool {
		return strings.EqualFold(c.Type, wantedType) && strings.EqualFold(c.Status, cmp.Or(wantedStatus, "True"))
	})
}

// hasField reports whether an object matches a step's "field": the JSONPath finds a value, which equals the expected value
// if the step gives one.
func hasField(object *unstructured.Unstructured, field string) bool {
	path, wanted, err := scenariofile.ParseField(field)
	var value strings.Builder
	if err != nil || path.Execute(&value, object.Object) != nil || value.Len() == 0 {
		return false
	}
	return wanted == "" || wanted == value.String()
}

// deleteObjects deletes what the scenario says that a user deletes before the uninstall, and waits for it as kubectl does.
func (u *user) deleteObjects(ctx context.Context) error {
	if err := provoke.CatchUpStandInFinalizers.Run(ctx, u.lifecycle); err != nil {
		return err
	}
	objects := slices.DeleteFunc(slices.Clone(u.session.View().Objects), func(o *observe.Object) bool {
		return u.fates[o.UID] != record.FateDeletedFirst
	})
	if len(objects) == 0 {
		return nil
	}
	u.session.AwaitGarbageCollector(ctx, false)
	var errs []error
	for _, o := range objects {
		client, err := u.clientFor(o)
		if err == nil {
			err = client.Delete(ctx, o.Name, metav1.DeleteOptions{})
		}
		if !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, u.session.Settle(ctx))...)
}

// assignFates sets the Fate of each object of PartyUser to the fate of the first object in its chain of parents,
// and marks the samples.
func (u *user) assignFates(objects []record.Object) {
	parents := map[string]string{}
	for _, o := range objects {
		parents[o.UID] = o.Parent
	}
	for i, o := range objects {
		if o.Party != record.PartyUser {
			continue
		}
		root := o.UID
		for parents[root] != "" {
			root = parents[root]
		}
		sample, sampleFate := u.session.Log.Sample(root)
		objects[i].Fate = cmp.Or(sampleFate, u.fates[root], record.FateRemoved)
		if root == o.UID {
			objects[i].Sample = sample
		}
	}
}
