package scenariofile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

func read(text string) (*File, error) {
	decoded, err := userfile.ReadFrom("s.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return Parse("s.yaml", decoded)
}

// canonical returns a file as it would be written, which leaves out the positions.
func canonical(t *testing.T, text string) string {
	t.Helper()
	file, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	out, err := yaml.Marshal(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

const clean = `description: Café
chart:
  name: oci://registry.example/shop
  version: "1.10"
valuesFiles: [a.yaml]
install: {wait: false}
cases:
  - name: "1"
    values:
      script: |
        one
        two
    expect: [{check: leftover, object: Secret/a}]
  - name: two
    expect: [{check: leftover, object: Secret/b}]
`

func variants(t testing.TB) map[string]string {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	return map[string]string{
		"CRLF":                edit("\n", "\r\n"),
		"BOM":                 "\ufeff" + clean,
		"UTF-16LE":            utf16(unicode.LittleEndian),
		"UTF-16BE":            utf16(unicode.BigEndian),
		"document markers":    "# a comment\n---\n" + clean + "---\n",
		"empty first":         "---\n---\n" + clean,
		"no final newline":    strings.TrimSpace(clean),
		"tab after a colon":   edit("description: ", "description:\t"),
		"unquoted numbers":    edit(`"1.10"`, "1.10", `"1"`, "1"),
		"no for false":        edit("false", "no"),
		"one item for a list": edit("[a.yaml]", "a.yaml"),
		"key without a value": clean + "allow:\n",
		"anchors": edit(
			"[{check: leftover, object: Secret/a}]", "[&r {check: leftover, object: Secret/a}]",
			"{check: leftover, object: Secret/b}", "{object: Secret/b, <<: *r}",
		),
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := canonical(t, clean)
	for name, text := range variants(t) {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, canonical(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func aliasBomb() string {
	text := "values:\n  a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("  a%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
	}
	return text
}

var faults = []struct{ text, want string }{
	{"chart: a\nvalueFiles: [a]", `:2: unknown key "valueFiles"; did you mean "valuesFiles"?`},
	{"cases:\n- name: a\n  uninstall: {keephistory: true}", `:3: unknown key "keephistory"; did you mean "keepHistory"?`},
	{"only: {os: linux}", `:1: unknown key "os"; it is one of: cluster, helm, kubernetes`},
	{"cases:\n- name: a\n  cases: []", `:3: unknown key "cases"`},
	{"allow:\n- check: leftover-pv", `:2: unknown check "leftover-pv"; did you mean "leftover-pvc"?`},
	{"severity:\n  hook-logs: note", `:2: unknown check "hook-logs"; did you mean "hook-log"?`},
	{"severity: {hook-log: warnign}", `:1: unknown severity "warnign"; did you mean "warning"?`},
	{"probes:\n- retry\n- slowhook", `:3: unknown probe "slowhook"; did you mean "slow-hook"?`},
	{"version: 2\nnewKey: 1", `:1: the file has version 2, and this lifecycle reads up to version 1; upgrade lifecycle`},
	{"newKey: 1\nversion: 7", `:2: the file has version 7`},
	{"chart: oci://r/shop\nversion: 1.10", `:2: "version" is that of the file format, 1, not "1.10"`},
	{"apiVersion: v1\nkind: Pod", `:1: this is a Kubernetes manifest`},
	{"- chart: a", `:1: the file must be a mapping, not a list`},
	{"install: {wait: maybe}", `:1: wait must be true or false, not "maybe"`},
	{"install: true", `:1: install must be a mapping, not "true"`},
	{"values: [a]", `:1: values must be a mapping, not a list`},
	{"allow: {check: leftover}", `:1: allow must be a list, not a mapping`},
	{"namespace: {random}", `:1: namespace must be text, not a mapping; put text that begins with { or [ in quotes`},
	{"namespace: Tenant", `:1: "Tenant" is not a namespace`},
	{"release: my_shop", `:1: "my_shop" is not a release name`},
	{"only: {helm: newest}", `:1: "newest" is not a range of versions`},
	{"set: [replicas]", `:1: key "replicas" has no value`},
	{"chart: a\nmanifests: [b]", `:1: give "chart" or "manifests", not both`},
	{`chart: ""`, `:1: chart has an empty value`},
	{"chart: {repo: r}", `:1: chart needs "name"`},
	{"manifests:\n-\n- a", `:2: an entry of manifests has an empty value`},
	{"requires:\n- namespace: a", `:2: an entry of "requires" or "releases" needs "chart" or "manifests"`},
	{"afterInstall:\n- {waitFor: A/b, manifests: [c]}", `:2: an entry of "afterInstall" has exactly one of`},
	{"afterInstall:\n- {waitFor: A/b, fate: kept}", `:2: "fate" goes with "manifests"`},
	{"afterInstall:\n- patch: A/b", `:2: "patch" and "with" go together`},
	{"afterInstall:\n- waitFor: db", `:2: "db" is not of the form Kind/name`},
	{"expect:\n- object: Job/a", `:2: the entry needs "check"; one of "allow" may have "gap" instead`},
	{"allow:\n- {check: leftover, object: backup}", `:2: "backup" can match nothing`},
	{"cases:\n- values: {}", `:2: an entry of cases needs "name"`},
	{"cases:\n- name: a\n- name: a", `:3: two cases are named "a"`},
	{"chart: a\n\nchart: b", `:3: "chart" is already given on line 1`},
	{"chart: a\n---\nchart: b", `:2: a second YAML document begins here`},
	{"chart: a\ninstall:\n\twait: false", `:3: this line is indented with a tab`},
	{
		"chart: a\nimages:\n  *kubectl: b",
		`:3: invalid YAML: unknown anchor 'kubectl' referenced; put text that begins with * or & in quotes`,
	},
	{"chart: a\nvalues:\n  a:\n    b: 1\n    c: 2\n   d: 3\nrelease: a\n", `:6: invalid YAML: did not find expected key`},
	{"chart: a\nprobes: [a,\n  b]\nset: [c\n\nrelease: a\n", `:4: invalid YAML: did not find expected ',' or ']'`},
	{"chart: a\nrelease: \"a\nnamespace: b\n", `:2: invalid YAML: found unexpected end of stream`},
	{"```yaml\nchart: a\n```", `:1: this is a Markdown fence`},
	{"chart:\u00a0a\nrelease: b", `:1: this line has a no-break space`},
	{"chart: a\nimages:\n  */kubectl: b", `:3: invalid YAML: did not find expected alphabetic or numeric character; put text`},
	{"chart: a\ndescription: a: b", `:2: invalid YAML: mapping values are not allowed`},
	{"chart: a\ndescription: Caf\xe9", `:2: this is not UTF-8 text`},
	{"c\x00h\x00", `:1: this is not UTF-8 text`},
	{"values: &a {b: *a}", `:1: with its aliases written out, the file is too large or too deeply nested`},
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for _, fault := range faults {
		if _, err := read(fault.text); err == nil || !strings.HasPrefix(err.Error(), "s.yaml"+fault.want) {
			t.Errorf("%q:\n got %v\nwant s.yaml%s", fault.text, err, fault.want)
		}
	}
}

func TestLimits(t *testing.T) {
	for want, text := range map[string]string{
		"larger than the limit of 8 MiB": strings.Repeat("#", userfile.MaxSize+1),
		"with its aliases written out":   aliasBomb(),
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	for _, text := range variants(f) {
		f.Add(text)
	}
	for _, fault := range faults {
		f.Add(fault.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(text); err != nil && !strings.HasPrefix(err.Error(), "s.yaml:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func TestValuesMatchHelmsReader(t *testing.T) {
	for _, text := range []string{
		clean,
		"a: !!str 1\nb: !!float 2\nc: 1_000\nd: 0x1F\ne: 1e3\nf: 12:30:45\ng: ''\nh: ~\n1: y\ni: 12345678901234567890",
		"a: one\n  two\n\n  three\nb: |+\n  kept\n\nc: >-\n  x\n  \ttab\nd: 'it''s'\ne: \"\\u0000\\e\"",
		"a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\nc: {<<: [*a], y: 3}\nd: {'<<': 1}\ne: 1\ne: 2",
		"a: [-, ?x, 'a: b', http://x/#y, -1, .5, +1]",
	} {
		want := Values{}
		if err := helmyaml.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		got, err := ParseValues("v.yaml", []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}
