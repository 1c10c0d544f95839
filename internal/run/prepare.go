package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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
