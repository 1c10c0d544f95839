package remedy

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// KubectlCommand describes a kubectl command in a hook's script. Either field may be empty.
type KubectlCommand struct {
	// Verb is a word of the command, such as "delete".
	Verb string
	// ObjectName is the name of the object that the command acts on.
	ObjectName string
}

// find returns the line of the command. If no line holds the object's name, it searches for the verb alone.
func (c KubectlCommand) find(rel *index.Release, t edit.Template) int {
	if c.ObjectName != "" {
		if line := t.FindCommand("kubectl", c.Verb, strings.TrimPrefix(c.ObjectName, rel.Name)); line != noLine {
			return line
		}
	}
	return t.FindCommand("kubectl", c.Verb)
}

// ShowCommand points at a kubectl command.
func ShowCommand(m *record.Manifest, command KubectlCommand) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, m)
		return []edit.Change{t.PointAt(command.find(rel, t))}
	}}
}

// AppendToCommand adds text, such as a flag, to the end of a kubectl command that has a line to itself.
func AppendToCommand(m *record.Manifest, command KubectlCommand, text string) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, m)
		return []edit.Change{t.Rewrite(command.find(rel, t), func(line string) string {
			standsAlone := strings.HasPrefix(line, "kubectl") && !strings.HasSuffix(line, `\`) &&
				!prose.Mentions(line, "|", "&", ";", "[", "#", "$(")
			if !standsAlone {
				return line
			}
			return line + " " + text
		})}
	}}
}

// RemoveFlag removes a flag that has a value from every command of a script.
func RemoveFlag(m *record.Manifest, flag string) Intent {
	withValue := regexp.MustCompile(` ` + regexp.QuoteMeta(flag) + `[= ]\w+`)
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, m)
		var changes []edit.Change
		for _, line := range t.FindAll(flag) {
			changes = append(changes, t.Rewrite(line, func(text string) string { return withValue.ReplaceAllString(text, "") }))
		}
		return changes
	}}
}

// findSelector returns the line of a script that holds a requirement of a label selector.
func findSelector(rel *index.Release, t edit.Template, requirement labels.Requirement) int {
	for _, term := range []string{requirement.Key() + "=", requirement.String(), TemplatedName(rel, requirement.String())} {
		if line := t.FindCommand(term); line != noLine {
			return line
		}
	}
	return noLine
}

// changeSelector changes the "key=value" of one requirement of a label selector in a script.
func changeSelector(m *record.Manifest, requirement labels.Requirement, change func(term string) string) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, m)
		line := findSelector(rel, t, requirement)
		return []edit.Change{t.Rewrite(line, func(text string) string { return edit.ReplaceTerm(text, requirement.Key(), change) })}
	}}
}

// ShowSelector points at the label selector that has a requirement.
func ShowSelector(m *record.Manifest, requirement labels.Requirement) Intent {
	return changeSelector(m, requirement, func(term string) string { return term })
}

// ReplaceInSelector replaces a requirement of a label selector with a term, such as "app=web".
func ReplaceInSelector(m *record.Manifest, requirement labels.Requirement, term string) Intent {
	return changeSelector(m, requirement, func(string) string { return term })
}

// NarrowSelector adds a term to the label selector with which a hook searched.
// If the hook had no selector, the term takes the place of --all.
func NarrowSelector(m *record.Manifest, verb string, selector labels.Selector, term string) Intent {
	if requirements, _ := selector.Requirements(); len(requirements) > 0 {
		return changeSelector(m, requirements[0], func(old string) string { return old + "," + term })
	}
	return inTemplate(m, func(t edit.Template) edit.Change {
		return t.Rewrite(t.FindCommand(verb, "--all"), func(text string) string {
			if strings.Contains(text, "--all-namespaces") {
				return text
			}
			return strings.Replace(text, "--all", "-l "+term, 1)
		})
	})
}
