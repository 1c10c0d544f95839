package index

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// ReallyRan reports whether a container of a pod ran, and was not simulated.
func (o *Object) ReallyRan() bool {
	return slices.ContainsFunc(o.Containers, func(c Container) bool { return c.Mode != record.ModeSimulated })
}

// TestManifestOf returns the manifest from which "helm test" created an object for the release, or nil.
func (rel *Release) TestManifestOf(o *Object) *record.Manifest {
	if o.Party != record.PartyTest || o.Release != rel.key || o.Parent != "" {
		return nil
	}
	for i := range rel.Release.Manifests {
		m := &rel.Release.Manifests[i]
		if m.Hook.On("test") && m.Kind == o.Kind && (m.Name == o.Name || m.Name == o.Meta.GenerateName) {
			return m
		}
	}
	return nil
}
