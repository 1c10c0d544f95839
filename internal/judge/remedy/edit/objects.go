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
