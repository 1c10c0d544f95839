package adopt

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestASavedScenarioKeepsTheValuesOfItsFindings(t *testing.T) {
	found := func(check string, severity judge.Severity, key, value string) judge.Finding {
		id := judge.ID{Check: check, Object: record.Ref{Kind: "Job", Name: "bye"}}
		values := record.Settings{{Key: key, Value: json.RawMessage(value), Flag: "--set " + key}}
		return judge.Finding{ID: id, Check: check, Severity: severity, Values: values}
	}
	denied := found("rbac-denied", judge.Error, "cleanup.enabled", "true")
	unportable := found("hook-portability", judge.Warning, "tolerations", `[{"key":"example"}]`)
	for name, test := range map[string]struct {
		own      []scenariofile.Rule
		findings []judge.Finding
		want     string
	}{
		"one set of values needs no case": {findings: []judge.Finding{denied}, want: `{"version": 1, "variants": false,
			"values": {"cleanup": {"enabled": true, "image": "mine"}}, "expect": [{"check": "rbac-denied", "object": "Job/bye"}]}`},
		"several get a case each": {
			own: []scenariofile.Rule{{Check: "leftover"}}, findings: []judge.Finding{denied, unportable},
			want: `{"version": 1, "variants": false, "values": {"cleanup": {"image": "mine"}}, "cases": [
				{"name": "as-given", "expect": [{"check": "leftover"}]},
				{"name": "cleanup.enabled", "values": {"cleanup": {"enabled": true}},
				 "allow": [{"check": "leftover", "reason": "Another case expects it."}],
				 "expect": [{"check": "rbac-denied", "object": "Job/bye"}]},
				{"name": "tolerations", "values": {"tolerations": [{"key": "example"}]},
				 "allow": [{"check": "leftover", "reason": "Another case expects it."}],
				 "expect": [{"check": "hook-portability", "object": "Job/bye"}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings := scenariofile.Settings{Expect: test.own}
			settings.Values = scenariofile.Values{"cleanup": map[string]any{"image": "mine"}}
			file, err := withVariants(settings, test.findings)
			if err != nil {
				t.Fatal(err)
			}
			text, err := encodeYAML(file)
			if err != nil {
				t.Fatal(err)
			}
			got, _ := scenariofile.ParseValues("got", []byte(text))
			want := scenariofile.Values{}
			if err := json.Unmarshal([]byte(test.want), &want); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
