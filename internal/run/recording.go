package run

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// fill puts the lifecycle so far into a recording. If it returns an error, the recording's end may be missing.
func (l *lifecycle) fill(ctx context.Context, r *record.Recording) error {
	err := l.session.Sync(ctx)
	if err == nil {
		err = l.session.ReadLogs(ctx)
	}
	if err == nil {
		l.session.CheckAuditLog(ctx)
	}
	l.session.Log.Fill(r)
	r.Environment.DiskFull = l.session.DiskWasFull()
	r.RandomNamespaces = l.namespaces.Random()
	if names := l.standInCRDs.Names(); len(names) > 0 {
		message := "stand-in CRDs, with no schema and no controller: " + strings.Join(names, ", ")
		r.Gaps = append(r.Gaps, record.Gap{Kind: record.GapStandIn, Message: message})
	}
	r.Gaps = append(r.Gaps, l.helmReleases.gaps()...)
	l.fillReleases(r)
	l.session.Fill(r)
	l.user.assignFates(r.Objects)
	return err
}

func (l *lifecycle) fillReleases(recording *record.Recording) {
	main := l.plan.Main
	recording.Release = record.Release{Name: main.ReleaseName(), Namespace: l.namespaces.Main} // in case it was never opened
	for _, r := range l.releases.All() {
		switch {
		case r.ID == release.Main:
			recording.Release = r.Describe(main)
		case r.Party == record.PartyRelease:
			recording.Stack = append(recording.Stack, r.Describe(main))
		case r.Party == record.PartyNeighbour:
			recording.Neighbours = append(recording.Neighbours, r.Describe(main))
		case l.wasDenied(r): // a required release is recorded only if it may be to blame for a failure
			recording.Required = append(recording.Required, r.Describe(main))
		}
	}
}

// wasDenied reports whether the API server has forbidden a request of a release.
func (l *lifecycle) wasDenied(r *release.Release) bool {
	key := r.Key()
	return slices.ContainsFunc(l.session.View().Requests, func(request record.Request) bool {
		return request.Code == http.StatusForbidden && request.By.Release == key
	})
}
