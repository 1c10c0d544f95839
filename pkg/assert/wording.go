package assert

import (
	"fmt"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/edit"
	"github.com/lifecycle/lifecycle/internal/index"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// who names an actor for a reader.
func who(rel *index.Release, a record.Actor) string {
	if pod := rel.Objects.Pod(a.Pod); pod != nil {
		return pod.AuthoredRef().String()
	}
	switch account, ok := kube.Account(a.User); {
	case a.User == record.UserInstaller:
		return rel.Environment.Traits.Title
	case a.User == record.UserHarness:
		return "the scenario"
	case a.User == "":
		return "someone unknown"
	case ok && a.Party == "" && account.Namespace == "kube-system":
		return "the " + account.Name
	case ok:
		return account.String()
	}
	return a.User
}

func times(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf("  (%d times)", n)
}

// namespaceValue is what to write for the release's namespace.
func namespaceValue(rel *index.Release) string {
	if !rel.Environment.Traits.RendersTemplates {
		return rel.Namespace
	}
	return "{{ .Release.Namespace }}"
}

// templated writes a rendered value the way that a template would.
func templated(rel *index.Release, value string) string {
	if !rel.Environment.Traits.RendersTemplates || rel.Name == "" {
		return value
	}
	return strings.Replace(value, rel.Name, "{{ .Release.Name }}", 1)
}

func offset(start, at time.Time) string { return fmt.Sprintf("%+.1fs", at.Sub(start).Seconds()) }

// template opens the text that a manifest, which may be nil, was rendered from.
func template(rel *index.Release, m *record.Manifest) edit.Template {
	return edit.Open(m, rel.Manifests.Lines(m))
}
