package analysis

import (
	"regexp"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// NamesFixedNamespace reports whether a workload's script or environment hard-codes a namespace in which the release has no
// objects. The workload may be nil.
func NamesFixedNamespace(rel *index.Release, workload *record.Manifest, namespace string) bool {
	if workload == nil || !kube.IsWorkload(workload.Ref) || !rel.Environment.Traits.RendersTemplates {
		return false
	}
	if namespace == "" || namespace == rel.Namespace {
		return false
	}
	isInOrIsNamespace := func(m *record.Manifest) bool {
		return m.Namespace == namespace || m.Ref == kube.RefTo(kube.Namespace, "", namespace)
	}
	return !slices.ContainsFunc(rel.Manifests.All, isInOrIsNamespace) && HasWord(ScriptAndEnvironment(rel, workload), namespace)
}

// HasWord reports whether a script holds a name as a whole word, as the value of a flag, or as a namespace in an API path.
func HasWord(script, name string) bool {
	return regexp.MustCompile(`(?m)(^|[\s="',:\[]|namespaces/|-n)` + regexp.QuoteMeta(name) + `($|[\s"',;/)\]])`).MatchString(script)
}

// AdviseReleaseNamespace advises replacing a hard-coded namespace in a workload with the release's namespace.
func AdviseReleaseNamespace(draft *finding.Draft, workload *record.Manifest, namespace string) {
	draft.Advise("In %s, write {{ .Release.Namespace }} in the place of %s, "+
		"or let that be the value's default. Grant nothing there.", workload.Ref, namespace)
	draft.Propose(remedy.UseReleaseNamespaceInPod(workload, namespace))
}
