package judge

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// eachSurvivor makes a check out of a function that words the finding for one survivor.
func eachSurvivor(hold index.SurvivalReason, word func(*index.Release, *index.Survivor, *fault)) func(*index.Release) []*fault {
	return func(rel *index.Release) []*fault {
		var found []*fault
		for _, s := range rel.Survivors()[hold] {
			f := newFault(rel, s.Ref)
			if s.Manifest != nil {
				f.Object = rel.Manifests.InstalledRef(s.Manifest)
			}
			f.survivor, f.Where.UID = s.Object, s.UID
			if source := s.OriginManifest(); source != nil {
				f.Source = source.Source
			}
			if s.Manifest != nil {
				f.About = about(s.Manifest)
			}
			f.prove(s.Created.At, "created: %s", originText(rel, s.Object))
			word(rel, s, f)
			if len(s.Dependents) > 0 {
				f.state("with it: %s", prose.ShortList(names(s.Dependents)))
			}
			found = append(found, f)
		}
		return found
	}
}

func names(objects []*index.Object) []string {
	all := make([]string, len(objects))
	for i, o := range objects {
		all[i] = o.String()
	}
	slices.Sort(all)
	return all
}

// originText writes the chain of origin, without the pods and ReplicaSets that nobody wrote.
func originText(rel *index.Release, o *index.Object) string {
	var steps []string
	for _, link := range o.OriginChain() {
		if link == o || link.Link != record.LinkOwner || link.Kind != "Pod" && link.Kind != "ReplicaSet" {
			steps = append(steps, link.String())
		}
	}
	if o.Party == record.PartyUser {
		steps = append(steps, "afterInstall")
	} else {
		steps = append(steps, "release")
	}
	slices.Reverse(steps)
	return strings.Join(steps, " → ")
}

// suspectCleaners blames a leftover on a delete hook that was meant to remove
// it and did not work. It returns whether there is one.
func suspectCleaners(rel *index.Release, f *fault, o *index.Object) bool {
	for _, h := range rel.Hooks {
		if !h.RanInUninstall() {
			continue
		}
		if slices.ContainsFunc(h.Requests(), func(r *record.Request) bool {
			return r.Resource == rel.Kinds.Resource(o.Ref) && r.Namespace != o.Namespace
		}) {
			f.suspect(h.Ref, namespaceWrong)
		}
		refused := slices.ContainsFunc(rel.Denials().ByWorkload[h.Ref], func(d *index.Denial) bool { return d.Resource == rel.Kinds.Resource(o.Ref) && d.Verb != "watch" })
		if refused || h.FailedItsPhase() && rel.RBAC().May(h.ServiceAccount(), o.Ref, "delete", "deletecollection") {
			f.suspectTrouble(h.Ref)
			f.suspect(h.Ref, uninstallFailed)
			f.remedy(template(rel, h.Manifest).Place(-1), "Fix %s, the hook that should remove it.", h.Ref)
			return true
		}
	}
	return false
}

// deleteAdvice says how a hook would remove an object that outlived the release.
func deleteAdvice(rel *index.Release, ref record.Ref) string {
	o := rel.Objects.Latest(ref)
	switch {
	case o == nil:
		return hookAdvice(rel, ref, "post-delete")
	case awaitsController(o):
		return hookAdvice(rel, ref, "pre-delete") + ", while the controller of its finalizer still runs"
	}
	return hookAdvice(rel, ref, cleanupEvent(o))
}

// hookAdvice is deleteAdvice for a given event.
func hookAdvice(rel *index.Release, ref record.Ref, event string) string {
	return "Run `" + deleteCommand(rel, ref) + "` in a `" + event + "` hook that may get, list, watch and delete it"
}

func deleteCommand(rel *index.Release, ref record.Ref) string {
	kind := strings.ToLower(ref.Kind)
	if kube.IsCustomGroup(ref.Group) {
		kind += "." + ref.Group
	}
	target := templated(rel, ref.Name)
	if o := rel.Objects.Latest(ref); o != nil {
		target = writtenName(rel, o, "templates/")
	}
	// The next run has another name.
	if o := rel.Objects.Latest(ref); o != nil && rel.HasRandomName(o.Ref) {
		target = "-l app.kubernetes.io/instance=" + releaseValue(rel)
		if key := releaseLabel(rel, o.Meta.Labels); key != "" {
			target = "-l " + templatedLabel(rel, key, o.Meta.Labels[key])
		}
	}
	if ref.Namespace != "" && ref.Namespace != rel.Namespace {
		target += " -n " + ref.Namespace
	}
	return "kubectl delete " + kind + " " + target + " --ignore-not-found"
}
