package edit

import (
	_ "embed"
	"strings"
	"text/template"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

//go:embed objects.yaml.tmpl
var objectsText string

var objects = template.Must(template.New("").Delims("<<", ">>").Funcs(template.FuncMap{
	"annotations": hookAnnotations,
	"rules":       func(r Rights) []string { return ruleStyle{itemIndent: -1}.write(r.Rules, strings.Clone) },
}).Parse(objectsText))

// Object is the metadata of a new object, as a template writes it.
type Object struct {
	// Namespace is empty at cluster scope.
	Name, Namespace string
	// Serves, if set, makes it a hook that comes before that one.
	Serves *record.Hook
}

// Rights are a role and its binding to an account.
type Rights struct {
	Object
	Account Object
	Rules   []rbacv1.PolicyRule
}

// Cleanup is a hook that deletes objects, with an account of its own.
type Cleanup struct {
	Account Object
	Rights  []Rights
	Image   string
	// Commands are the arguments of each "kubectl delete".
	Commands [][]string
}

func write[T Object | Rights | Cleanup](name string, data T) string {
	var text strings.Builder
	if err := objects.ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // the template and the types are both ours
	}
	return text.String()
}

// AsAccount returns the object as a ServiceAccount.
func (o Object) AsAccount() string { return write("account", o) }

func (r Rights) String() string  { return write("rights", r) }
func (c Cleanup) String() string { return write("cleanup", c) }

// first returns the object's first line, its comment included.
func (t Template) first() int {
	first := t.Path("kind")
	for _, key := range []string{"apiVersion", "metadata"} {
		if line := t.Path(key); line >= 0 {
			first = min(first, line)
		}
	}
	if first > 0 && t.Conditional(first) && t.closedBy(first-1) <= t.Path("metadata") {
		return -1 // only its apiVersion is in that branch
	}
	for first > t.from && strings.HasPrefix(t.Text(first-1), "#") {
		first--
	}
	return first
}

// closedBy returns the line that ends the action which a line opens.
func (t Template) closedBy(line int) int {
	for open := blocks(nil, t.lines[line]); len(open) > 0 && line+1 < len(t.lines); open = blocks(open, t.lines[line]) {
		line++
	}
	return line
}

// Prepend puts documents before the object's, under the same conditions.
func (t Template) Prepend(documents ...string) Change {
	return t.Above(t.first(), strings.Split(strings.Join(documents, "\n---\n")+"\n---", "\n")...)
}

// CopyAsHook adds a copy of the object, with a suffix to its name, that serves a hook.
func (t Template) CopyAsHook(suffix string, served *record.Hook) Change {
	first, last := t.first(), t.to-1
	if first < 0 {
		return t.Place(-1)
	}
	// The object ends before the actions that close what is around it.
	for last > first && (t.Text(last) == "" || len(blocks([]string{"outer", "outer"}, strings.Join(t.lines[first:last+1], "\n"))) < 2) {
		last--
	}
	var edits []Edit
	for _, c := range []Change{t.Affix(t.NameLine(), "", suffix), t.MakeHook(served)} {
		e, ok := c.Edit()
		if e.Line -= first; !ok {
			return t.Place(-1)
		}
		edits = append(edits, e)
	}
	text, err := apply(strings.Join(t.lines[first:last+1], "\n"), edits)
	if err != nil {
		return t.Place(-1)
	}
	return t.Prepend(text)
}
