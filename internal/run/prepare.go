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
			l.releases.add(releaseID("required "+required.key()), required)
			required.target.Install.NoWait = required.target.Install.NoWait || b.inline
			failure := required.deploy(ctx, p, required.installer.Install)
			if l.helmReleases.await(ctx); failure == nil && b.inline {
				failure = l.setStatuses(ctx, b.objects)
			}
			if failure != nil {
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
	l.images = newImages(s.Images, l.options.Cluster.PullNever, &l.runner.imageKeys)
	var loaded []string
	for _, image := range s.LoadImages {
		names, err := l.cluster.load(ctx, image)
		if err != nil {
			return inputError{fmt.Errorf("%s: loading the image %s: %w", s.File, image, err)}
		}
		l.images.addLoaded(names)
		loaded = append(loaded, names...)
	}
	if s.Workloads == "real" || s.Workloads == "" && len(loaded) > 0 {
		if s.Workloads == "real" {
			loaded = nil
		}
		where := l.namespaces()
		if l.alone {
			where = []string{""}
		}
		for _, namespace := range where {
			l.atEnd(l.cluster.RunWorkloads(namespace, loaded...))
		}
	}
	return nil
}
