package report

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
)

// Platform is the kind of cluster and the versions that a scenario ran on. An empty field means that it is unknown.
type Platform struct {
	Cluster, Kubernetes, Helm string
}

// Platform returns what the scenario ran on.
func (s *Scenario) Platform() Platform {
	platform := Platform{Cluster: s.Cluster, Kubernetes: s.Kubernetes, Helm: s.Helm}
	if s.Installer != "" {
		// Flux and Argo CD each come with their own Helm.
		platform.Helm += " by " + cmp.Or(catalog.Installers[s.Installer].Title, s.Installer)
	}
	return platform
}

// Labels returns a phrase for each field that is known, such as "kind" or "Helm 3.19.0".
func (p Platform) Labels() []string {
	var labels []string
	if p.Cluster != "" {
		labels = append(labels, p.Cluster)
	}
	if p.Kubernetes != "" {
		labels = append(labels, "Kubernetes "+p.Kubernetes)
	}
	if p.Helm != "" {
		labels = append(labels, "Helm "+p.Helm)
	}
	return labels
}

func (p Platform) String() string { return strings.Join(p.Labels(), ", ") }

// Compare orders platforms by cluster, then by Kubernetes version, and then by Helm version.
func (p Platform) Compare(other Platform) int {
	return cmp.Or(
		cmp.Compare(p.Cluster, other.Cluster),
		compareVersions(p.Kubernetes, other.Kubernetes),
		compareVersions(p.Helm, other.Helm),
	)
}

// Covers reports whether other equals p in each field that is not empty in other. Fields can be empty because a scenario of
// plain manifests has no Helm version, and an invalid scenario has no versions at all.
func (p Platform) Covers(other Platform) bool {
	matches := func(own, others string) bool { return others == "" || others == own }
	return matches(p.Cluster, other.Cluster) && matches(p.Kubernetes, other.Kubernetes) && matches(p.Helm, other.Helm)
}

// compareVersions compares semantic versions. If either is not one, it compares them as text.
func compareVersions(a, b string) int {
	versionA, errA := semver.NewVersion(a)
	versionB, errB := semver.NewVersion(b)
	if errA != nil || errB != nil {
		return cmp.Compare(a, b)
	}
	return versionA.Compare(versionB)
}
