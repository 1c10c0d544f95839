package release

import (
	"slices"
	"sync"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// List holds the releases of a lifecycle in the order in which they were added. It is safe for concurrent use.
type List struct {
	mu       sync.Mutex
	releases []*Release
}

// Add appends a release.
func (l *List) Add(r *Release) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.releases = append(l.releases, r)
}

// All returns every release.
func (l *List) All() []*Release {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.releases)
}

// UnderTest returns the releases that are judged: the main one, the others of its stack, and those of their HelmReleases.
func (l *List) UnderTest() []*Release {
	return slices.DeleteFunc(l.All(), func(r *Release) bool { return r.Party != record.PartyRelease })
}

// Get returns the release with an ID, or nil.
func (l *List) Get(id ID) *Release {
	for _, r := range l.All() {
		if r.ID == id {
			return r
		}
	}
	return nil
}
