package edit

import (
	_ "embed"
	"slices"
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
	// HookCondition, if set, is the template expression without which it is an ordinary object.
	HookCondition string
}

// Rights are a role and its binding to an account.
type Rights struct {
	Object
	Account Object
	Rules   []rbacv1.PolicyRule
}

// The variables that the template of a Cleanup defines.
const (
	// CleanupName is the hook's name. No other release, subchart or file gives the same.
	CleanupName = "{{ $name }}"
	// UnderHelm is false where the chart is rendered without a cluster, as Argo CD does.
	UnderHelm = "$underHelm"
)

// Cleanup is a hook that deletes objects, with a ServiceAccount of its own.
type Cleanup struct {
	// Stem is the middle part of the hook's name, and ValuesKey the key of the values that configure the hook.
	Stem, ValuesKey string
	// Conditions are the actions around the hook, each of which takes an "end".
	Conditions []string
	Account    Object
	Rights     []Rights
	// Image is the default image. If it is empty, the hook takes the kubectl of the cluster's version.
	Image string
	// TakesGlobalRegistry has that kubectl come from the value global.imageRegistry.
	TakesGlobalRegistry bool
	// TakesPullSecrets has the pod take the pull secrets of the usual values.
	TakesPullSecrets bool
	// Commands are the arguments of each "kubectl delete".
	Commands [][]string
}

// HasClusterRole reports whether the hook deletes anything at cluster scope.
func (c Cleanup) HasClusterRole() bool {
	return slices.ContainsFunc(c.Rights, func(r Rights) bool { return r.Namespace == "" })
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
