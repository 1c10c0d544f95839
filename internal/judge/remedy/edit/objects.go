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

// objects writes the text of Helm templates, so its own actions are delimited by "<<" and ">>".
var objects = template.Must(template.New("").Delims("<<", ">>").Funcs(template.FuncMap{
	"annotations": hookAnnotations,
	"rules":       func(r Rights) []string { return ruleStyle{itemIndent: -1}.write(r.Rules, strings.Clone) },
}).Parse(objectsText))

// Object is the metadata of a new object. Its strings are text for a template, so they may hold actions.
type Object struct {
	// Namespace is empty at cluster scope.
	Name, Namespace string
	// Serves is the hook that needs the object, or nil. If it is set, the object is a hook too, which Helm creates earlier.
	Serves *record.Hook
	// HookCondition is an optional template expression. Where it is false, the object is an ordinary one and no hook.
	HookCondition string
}

// Rights is a new role and its binding to a ServiceAccount. The role is a ClusterRole if it has no namespace.
type Rights struct {
	Object
	Account Object
	Rules   []rbacv1.PolicyRule
}

// The variables that the template of a Cleanup defines.
const (
	// CleanupName is the hook's name. It is unique across releases, subcharts and template files.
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
	// Image is the default image. If it is empty, the hook uses the kubectl image that matches the cluster's version.
	Image string
	// TakesGlobalRegistry makes the value global.imageRegistry the registry of that kubectl image.
	TakesGlobalRegistry bool
	// TakesPullSecrets gives the pod the image pull secrets from the values that charts usually have for them.
	TakesPullSecrets bool
	// Commands are the arguments of each "kubectl delete".
	Commands [][]string
}

// HasClusterRole reports whether the hook deletes anything at cluster scope.
func (c Cleanup) HasClusterRole() bool {
	return slices.ContainsFunc(c.Rights, func(r Rights) bool { return r.Namespace == "" })
}

// write executes one of the named templates in objects.yaml.tmpl.
func write[T Object | Rights | Cleanup](name string, data T) string {
	var text strings.Builder
	if err := objects.ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // only a bug in objects.yaml.tmpl can cause this
	}
	return text.String()
}

// AsServiceAccount returns the text of a ServiceAccount with the object's metadata.
func (o Object) AsServiceAccount() string { return write("account", o) }

// String returns the text of the role and its binding.
func (r Rights) String() string { return write("rights", r) }

// String returns the text of a template file with the hook and all that it needs.
func (c Cleanup) String() string { return write("cleanup", c) }
