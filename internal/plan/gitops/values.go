package gitops

import (
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// MergeValuesFile merges a values file into the release's values, as Helm's -f does.
func (r *Release) MergeValuesFile(path string) error {
	text, err := userfile.Read(path)
	if err != nil {
		return err
	}
	r.Inputs = append(r.Inputs, path)
	return r.MergeValuesText(path, text)
}

// MergeValuesText merges YAML text into the release's values. name identifies the text in an error.
func (r *Release) MergeValuesText(name string, text []byte) error {
	values, err := scenariofile.ParseValues(name, text)
	scenariofile.MergeValues(r.Values, values)
	return err
}

// SetValue does what Helm's --set does, or --set-string if asString is true.
func (r *Release) SetValue(key, value string, asString bool) error {
	if asString {
		return strvals.ParseIntoString(key+"="+value, r.Values)
	}
	return strvals.ParseInto(key+"="+value, r.Values)
}

// SetValueFromFile does what Helm's --set-file does.
func (r *Release) SetValueFromFile(key, path string) error {
	text, err := userfile.Read(path)
	if err != nil {
		return err
	}
	r.Inputs = append(r.Inputs, path)
	return strvals.ParseLiteralInto(key+"="+string(text), r.Values)
}
