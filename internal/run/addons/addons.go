// Package addons stands in for the add-ons that a chart takes for granted and a test cluster lacks, such as cert-manager. It
// does only what others wait for: it writes their Secrets, injects their CA, removes their finalizers, and defines the kinds
// without which a controller cannot start. Each stand-in is recorded as a gap.
package addons

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// StandIns acts as the absent add-ons of one lifecycle.
type StandIns struct {
	lifecycle provoke.Lifecycle
	session   *session.Session
	start     sync.Once
	kinds     *kindWatcher

	// Only the goroutine that follows the session uses the remaining fields.

	// done holds a key for each write that needs no further try.
	done map[string]bool
	// sources maps each Secret that has a stand-in to the UID of the object that asked for it.
	sources map[record.Ref]string
}

// New returns the stand-ins of a lifecycle, which do nothing yet.
func New(l provoke.Lifecycle, missing *MissingKinds) *StandIns {
	return &StandIns{
		lifecycle: l,
		session:   l.Session(),
		kinds:     &kindWatcher{lifecycle: l, missing: missing},
		done:      map[string]bool{},
		sources:   map[record.Ref]string{},
	}
}

// Prepare is called with each release that has been rendered. If the release has to do with custom resources, the stand-ins
// act from then on until the lifecycle ends.
func (s *StandIns) Prepare(ctx context.Context, rendered *manifest.Set) error {
	isPermitted := !s.lifecycle.Plan().Scenario.NoStandInCRDs && s.session.Guard.Permit(guard.DisposableCluster)
	isCustom := func(doc manifest.Doc) bool { return kube.IsCustomGroup(doc.GroupVersionKind().Group) }
	release := watchedRelease{objects: rendered, foreignGroups: foreignGroups(rendered)}
	if !isPermitted || len(release.foreignGroups) == 0 && !slices.ContainsFunc(rendered.Docs, isCustom) {
		return nil
	}
	s.start.Do(func() {
		s.session.AtEnd(session.Background(context.WithoutCancel(ctx), func(ctx context.Context) {
			s.session.Follow(ctx, func(view *observe.View) { s.reconcile(ctx, view) })
		}))
		s.session.AtEnd(session.Background(context.WithoutCancel(ctx), s.kinds.watch))
	})
	return s.kinds.provideKnown(ctx, release)
}

func (s *StandIns) reconcile(ctx context.Context, view *observe.View) {
	operators := newOperators(view)
	for _, o := range view.Objects {
		if !o.FromLifecycle() || o.IsFixture() {
			continue
		}
		s.reconcileSecret(ctx, operators, o)
		if o.Survived() {
			s.injectCA(ctx, view, o)
			s.releaseFinalizers(ctx, operators, o)
		}
	}
}

// once makes a write, unless one with the same key has succeeded or has been refused for good.
func (s *StandIns) once(key string, write func() error) {
	if s.done[key] {
		return
	}
	err := write()
	s.done[key] = err == nil || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
	if err != nil {
		s.session.Log.Debugf("standing in for an add-on: %v", err)
	}
}

// reportStandIn tells the user of a stand-in. The message continues a sentence that begins with the object.
func (s *StandIns) reportStandIn(object record.Ref, format string, args ...any) {
	message := object.String() + " " + fmt.Sprintf(format, args...)
	s.session.Log.AddGap(record.Gap{Kind: record.GapClusterPart, Object: object, Message: message})
}
