package flux

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/provider"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/sops"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// variables are what a Kustomization's spec.postBuild substitutes.
type variables struct {
	values map[string]string
	// always is set if Flux substitutes even without a variable, which leaves the defaults.
	always bool
	// fromStore is set if further variables come from a Secret whose keys only an external store knows.
	fromStore bool
}

// loadVariables returns the variables of a Kustomization. Later entries of substituteFrom win, and substitute wins over all.
func (r *reader) loadVariables(k *Kustomization) (variables, error) {
	postBuild := k.spec.PostBuild
	if postBuild == nil {
		return variables{}, nil
	}
	v := variables{values: map[string]string{}, always: postBuild.SubstituteStrategy == kustomizev1.SubstituteStrategyAlways}
	for _, from := range postBuild.SubstituteFrom {
		id := k.reference(from.Kind, "", from.Name)
		data, isOpen, err := r.findData(id)
		switch {
		case err == nil && data == nil && from.Optional:
			r.notFollowed("takes variables from the optional %s, which no file defines", title(id))
		case err == nil && data == nil:
			err = fmt.Errorf(`%s cannot be found; give it under the scenario's "objects"`, title(id))
		}
		if err != nil {
			return v, gitops.AtKey(fmt.Errorf("substituteFrom: %w", err), "spec", "postBuild", "substituteFrom", "name", from.Name)
		}
		maps.Copy(v.values, data)
		v.fromStore = v.fromStore || isOpen
	}
	maps.Copy(v.values, postBuild.Substitute)
	return v, nil
}

// findData returns the decoded data of a ConfigMap or a Secret, or nil if there is no such object. For a Secret that an
// operator would make, the values are made up, and isOpen says whether it may have further keys.
func (r *reader) findData(id gitops.ID) (data map[string]string, isOpen bool, err error) {
	object, err := r.find(id)
	if object == nil {
		return nil, false, err
	}
	if object.GetKind() == id.Kind {
		return dataOf(object), false, nil
	}
	r.Gap(record.GapClusterPart, "%s is made from %s, so a stand-in with made-up values took its place for %s.",
		title(id), kube.RefOf(object), title(r.subject))
	data = map[string]string{}
	for _, key := range kube.SecretKeysOf(object) {
		data[key] = sops.MadeUp(key)
	}
	return data, len(data) == 0 || kube.HasUnnamedSecretKeys(object), nil
}

// variableWithoutDefault matches ${NAME} and the like, with the dollar signs before it.
var variableWithoutDefault = regexp.MustCompile(`(\$+)\{([A-Za-z_]\w*)(\}|[,^/#%])`)

// variablesIn returns the names of the variables that a text uses without a default.
func variablesIn(text string) []string {
	var names []string
	for _, match := range variableWithoutDefault.FindAllStringSubmatch(text, -1) {
		if isEscaped := len(match[1])%2 == 0; !isEscaped {
			names = ordered.Add(names, match[2])
		}
	}
	return names
}

// substitute replaces the variables in the YAML of one object.
func (v variables) substitute(text string) (string, error) {
	if !v.areReplaced() || !strings.Contains(text, "$") {
		return text, nil
	}
	values := map[string]any{}
	if v.fromStore {
		for _, name := range variablesIn(text) {
			values[name] = sops.MadeUp(name)
		}
	}
	for name, value := range v.values {
		values[name] = value
	}
	object, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes([]byte(text))
	if err != nil {
		return "", err
	}
	spec := map[string]any{"postBuild": map[string]any{"substitute": values}}
	// A dry run asks no cluster for the variables.
	replaced, err := fluxkustomize.SubstituteVariables(context.Background(), nil,
		unstructured.Unstructured{Object: map[string]any{"spec": spec}}, object,
		fluxkustomize.SubstituteWithDryRun(true), fluxkustomize.SubstituteWithAlways(true))
	if err != nil || replaced == nil { // nil means that the object has turned substitution off
		return text, err
	}
	result, err := replaced.AsYAML()
	return string(result), err
}

func (v variables) areReplaced() bool { return len(v.values) > 0 || v.always || v.fromStore }

// VariableGaps returns a gap if an object uses variables that the Kustomization does not set. source is the text of the
// object's file. For a nil Kustomization, that is all of them.
func (k *Kustomization) VariableGaps(u *unstructured.Unstructured, file, source string) []record.Gap {
	if !strings.Contains(source, "${") || hasSetting(u, "substitute", kustomizev1.DisabledValue) {
		return nil
	}
	var notes gitops.Notes
	if k == nil {
		body, _ := u.MarshalJSON() // it was read from YAML
		if names := variablesIn(string(body)); len(names) > 0 {
			notes.Lack(record.GapNotFollowed, "%s uses ${%s}, which stayed as written: no Flux Kustomization points at its folder",
				kube.RefOf(u), strings.Join(names, "}, ${"))
		}
		return notes.Gaps
	}
	unset := slices.DeleteFunc(variablesIn(withoutComments(source)), func(name string) bool {
		_, isSet := k.variables.values[name]
		return isSet
	})
	if len(unset) > 0 && k.variables.areReplaced() && !k.variables.fromStore {
		notes.Gap(record.GapNotFollowed, "%s uses ${%s}, which %s does not set. It became empty, which Flux 2.9 and later refuse",
			userfile.Display(file), strings.Join(unset, "}, ${"), title(k.ID))
	}
	return notes.Gaps
}

var comment = regexp.MustCompile(`(?m)(^|\s)#.*$`)

func withoutComments(text string) string { return comment.ReplaceAllString(text, "") }
