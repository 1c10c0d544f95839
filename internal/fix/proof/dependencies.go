package proof

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// whileInstalled stands for the event of a workload that is no hook.
const whileInstalled = ""

// eventsOf returns when a workload's pods start.
func eventsOf(workload *object) []string {
	if workload.hook() == nil {
		return []string{whileInstalled}
	}
	return workload.hook().Events
}

// existsFor reports whether an object is there when a workload starts at an event.
func (o *object) existsFor(workload *object, event string) bool {
	hook := o.hook()
	switch {
	case hook == nil:
		return event != "pre-install" && event != "post-delete"
	case hook.On(event) && kube.CompareHooks(hook.Weight, o.Name, workload.hook().Weight, workload.Name) <= 0:
		return true
	}
	return o.isInstalled() && hook.On("pre-install") && event != "pre-install"
}

// supply sorts those of a workload's dependencies that the chart renders by whether they exist at an event.
func (r *rendering) supply(workload *object, event string) (present, absent []record.Ref) {
	for _, ref := range r.dependencies(workload) {
		exists := slices.ContainsFunc(r.byRef[ref], func(o *object) bool { return o.existsFor(workload, event) })
		if exists {
			present = append(present, ref)
		} else if len(r.byRef[ref]) > 0 {
			absent = append(absent, ref)
		}
	}
	return present, absent
}

// canStart reports whether a workload starts at an event, with all that the chart renders for it.
func (r *rendering) canStart(workload *object, event string) bool {
	_, absent := r.supply(workload, event)
	return slices.Contains(eventsOf(workload), event) && len(absent) == 0
}

// workloadsKeepDependencies is the rule that each workload and hook that had all it needs still has that.
func (e *examination) workloadsKeepDependencies(c *comparison) *Harm {
	for _, p := range c.pairs {
		if p.before == nil || p.after == nil || p.before.pod == nil || p.after.pod == nil {
			continue
		}
		for _, event := range eventsOf(p.after) {
			if harm := e.lostDependency(c, p, event); harm != nil {
				return harm
			}
		}
	}
	return nil
}

func (e *examination) lostDependency(c *comparison, workload pair, event string) *Harm {
	if !c.before.canStart(workload.before, event) {
		return nil
	}
	had, _ := c.before.supply(workload.before, event)
	has, lacks := c.after.supply(workload.after, event)
	if len(lacks) > 0 {
		harm := harmf("%s would not exist when %s needs it", lacks[0], workload.after)
		harm.Needed = e.asTested(c.after.byRef[lacks[0]][0])
		return harm
	}
	// A role or a binding may have got another name, so only the number says that one is missing.
	if len(has) >= len(had) {
		return nil
	}
	lost := had[slices.IndexFunc(had, func(ref record.Ref) bool { return !slices.Contains(has, ref) })]
	harm := harmf("%s would no longer find %s", workload.after, lost)
	if workload.after.Namespace != workload.before.Namespace {
		return harm.withMigration("It can move only together with %s, which takes a migration of the installed releases.", lost)
	}
	return harm
}
