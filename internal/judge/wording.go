package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// who names an actor for a reader.
func who(rel *index.Release, a record.Actor) string {
	if pod := rel.Objects.Pod(a.Pod); pod != nil {
		return pod.AuthoredRef().String()
	}
	switch account, ok := kube.ServiceAccountOfUser(a.User); {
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

// releaseValue is what to write for the release's name.
func releaseValue(rel *index.Release) string {
	if !rel.Environment.Traits.RendersTemplates {
		return rel.Name
	}
	return "{{ .Release.Name }}"
}

// templated writes a rendered name the way that a template would. The longest word of
// the manifests that it holds tells whether the release's name in it came from there.
func templated(rel *index.Release, value string) string { return templatedIn(rel, "templates/", value) }

// templatedIn is templated for the chart or subchart that has a folder of templates.
func templatedIn(rel *index.Release, folder, value string) string {
	if !rel.Environment.Traits.RendersTemplates || rel.Name == "" || !strings.Contains(value, rel.Name) {
		return value
	}
	var known record.Word
	for _, word := range rel.Words {
		if len(word.Text) > len(known.Text) && strings.Contains(value, word.Text) {
			known = word
		}
	}
	if known.Template != "" {
		return strings.Replace(value, known.Text, known.Template, 1)
	}
	// A helper made it, so it is written as the name of an object that the helper names.
	name, expression := rel.Name, "{{ .Release.Name }}"
	for _, m := range rel.Manifests.All {
		if known.Text != "" && len(m.Name) >= len(name) && strings.Contains(value, m.Name) && strings.HasPrefix(m.Source.File, folder) {
			if written := template(rel, m).NameExpression(); strings.Contains(written, "{{") {
				name, expression = m.Name, written
			}
		}
	}
	return strings.Replace(value, name, expression, 1)
}

// templatedLabel is templated for a term of a selector.
func templatedLabel(rel *index.Release, key, value string) string {
	if i := slices.IndexFunc(rel.Words, func(w record.Word) bool { return w.Text == key+"="+value }); i >= 0 && rel.Words[i].Template != "" {
		return rel.Words[i].Template
	}
	return key + "=" + templated(rel, value)
}

func offset(start, at time.Time) string { return fmt.Sprintf("%+.1fs", at.Sub(start).Seconds()) }

// template opens the text that a manifest, which may be nil, was rendered from.
func template(rel *index.Release, m *record.Manifest) edit.Template {
	return edit.Open(m, rel.Manifests)
}
