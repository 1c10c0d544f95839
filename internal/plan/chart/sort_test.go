package chart

import (
	"fmt"
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
)

func TestOutputIsSortedAsHelmSortsIt(t *testing.T) {
	describe := func(hooks []*release.Hook, ordinary []releaseutil.Manifest, err error) []string {
		lines := []string{fmt.Sprint(err)}
		for _, hook := range hooks {
			lines = append(lines, fmt.Sprintf("%+v", *hook))
		}
		for _, m := range ordinary {
			lines = append(lines, m.Name+": "+m.Content)
		}
		return lines
	}
	const hook = "kind: Job\nmetadata:\n  name: j\n  annotations: {helm.sh/hook: %s, helm.sh/hook-weight: %s}\n"
	for name, text := range map[string]string{
		"several kinds":   "kind: Service\nmetadata: {name: a}\n---\nkind: Secret\nmetadata: {name: b}\n",
		"the same head":   "---\nkind: Secret\ndata: {a: b}\n--- # second\nkind: Secret\ndata: {a: c}\n---\n",
		"joined by trims": "  \n---kind: Role\nmetadata: {name: a}\n---kind: Namespace",
		"CRLF":            "kind: Service\r\n---\r\nkind: Secret\r\n",
		"hooks":           fmt.Sprintf(hook, "pre-delete", "-5") + "---\n" + fmt.Sprintf(hook, "no-such-event", `"1"`),
		"a list":          "kind: List\nitems:\n- kind: Secret\n---\nkind: Service",
		"only a comment":  "# nothing",
		"not YAML":        "kind: [",
		"not an object":   "- a",
		"odd metadata":    "kind: Secret\nmetadata: [a]",
	} {
		output := map[string]string{"c/templates/b.yaml": text, "c/templates/a.yaml": "kind: Service", "c/templates/_x.tpl": "a: b"}
		want := describe(releaseutil.SortManifests(output, nil, releaseutil.InstallOrder))
		if got := describe(sortOutput(output)); !slices.Equal(got, want) {
			t.Errorf("%s: got\n%q, want\n%q", name, got, want)
		}
	}
}
