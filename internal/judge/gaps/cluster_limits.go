package gaps

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// clusterLimits returns the gaps that come from what the test cluster lacks or had not yet done.
func clusterLimits(rel *index.Release) []*Gap {
	var all []*Gap
	if !rel.Environment.Audit && len(rel.Phases) > 0 {
		all = append(all, newGap(catalog.NoAuditLog, noObject, "There is no audit log. Denials were read from the pods' logs, "+
			"so a silent one was missed, and who created or deleted an object is not always known."))
	}
	if request := rel.Denials().Unmapped; request != nil {
		gap := newGap(catalog.OwnerNotJudged, noObject,
			"The API server did not yet know a new CRD, and refused a %s that names it as an owner.", describe.Request(request))
		gap.Blocking = true
		gap.mayCause = func(draft *finding.Draft) bool { return draft.Phase != nil }
		all = append(all, gap)
	}
	return slices.Concat(all, uncalledWebhooks(rel), missingOperators(rel), madeUpSecrets(rel), unfinishedRemovals(rel))
}

// missingOperators returns a gap for each stand-in CRD. That is a CRD which the test made up, and whose real operator would
// have created objects and removed finalizers. The recording already has a gap for each stand-in, so these are listed only if
// they may have caused a finding.
func missingOperators(rel *index.Release) []*Gap {
	var all []*Gap
	for _, crd := range rel.Objects.OfKind(kube.CRD) {
		if crd.Party != record.PartyHarness {
			continue
		}
		gap := newGap(catalog.NoOperatorBehindStandIn, noObject, "The release waited for the operator of %s, and the test cluster "+
			"has only a stand-in for that CRD. To install the operator first, add `%s` to .lifecycle.yaml.",
			crd.Name, analysis.RequiresEntry)
		gap.hidden = true
		gap.mayCause = func(draft *finding.Draft) bool {
			couldHaveMade := func(o *index.Object) bool {
				return draft.Awaited != nil && o.Party != record.PartyRequired && analysis.CouldHaveMade(o, *draft.Awaited)
			}
			return slices.ContainsFunc(rel.Instances(crd), couldHaveMade) ||
				draft.IsStuckOnFinalizer() && rel.Kinds.CRDOf(draft.Object) == crd.Ref
		}
		all = append(all, gap)
	}
	return all
}

// madeUpSecrets returns a gap for each stand-in Secret with random values, which a program may refuse. The recording already
// has a gap for each stand-in, so these are listed only if they may have caused a finding.
func madeUpSecrets(rel *index.Release) []*Gap {
	var all []*Gap
	for _, recorded := range rel.Gaps {
		secret := rel.Objects.Latest(recorded.Object)
		isStandIn := recorded.Kind == record.GapClusterPart && secret != nil && secret.Is(kube.Secret)
		if !isStandIn || holdsOnlyCertificate(kube.Decode[corev1.Secret](secret.State)) {
			continue
		}
		gap := newGap(catalog.NoOperatorBehindStandIn, secret.Ref, "%s has made-up values.", secret.Ref)
		gap.hidden = true
		gap.mayCause = func(draft *finding.Draft) bool {
			isFailure := draft.NotReady || draft.Hook != nil && len(draft.Hook.Crashes()) > 0
			const chartsOwn = catalog.DeniedRequest | catalog.MissingServiceAccount | catalog.MissingDependency
			return isFailure && !draft.ProvenByManifests && !draft.HasRole(chartsOwn) && ranWith(rel, draft.Object, secret.Ref)
		}
		all = append(all, gap)
	}
	return all
}

// holdsOnlyCertificate reports whether all values of a stand-in Secret are real. A keystore is not.
func holdsOnlyCertificate(secret *corev1.Secret) bool {
	return secret.Type == corev1.SecretTypeTLS && secret.Data["keystore.jks"] == nil && secret.Data["keystore.p12"] == nil
}

// ranWith reports whether a workload's program was started with a Secret.
func ranWith(rel *index.Release, workload, secret record.Ref) bool {
	return slices.ContainsFunc(rel.Objects.OfKind(kube.Pod), func(pod *index.Object) bool {
		isSecret := func(dependency kube.Dependency) bool { return dependency.Ref == secret }
		return pod.AuthoredRef() == workload && reallyRan(pod) &&
			slices.ContainsFunc(kube.PodDependencies(pod.Namespace, pod.PodSpec()), isSecret)
	})
}

// unfinishedRemovals returns a gap for each object that the control plane was still removing at the end.
func unfinishedRemovals(rel *index.Release) []*Gap {
	if probe, _ := catalog.ProbeNamed(rel.Probe); !probe.JudgesRole(catalog.SurvivingObject) {
		return nil
	}
	var all []*Gap
	for _, survivor := range rel.Survivors()[index.StillTerminating] {
		all = append(all, newGap(catalog.RemovalNotSeen, survivor.Ref,
			"%s was still being removed by the control plane when the recording ended.", survivor.Ref))
	}
	return all
}
