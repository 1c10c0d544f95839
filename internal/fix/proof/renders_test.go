package proof

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// document returns an object named RELEASE-name, with further lines for its metadata and then its body.
func document(kind, name, metadata, body string) string {
	apiVersion := map[string]string{
		"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1", "Backup": "example.com/v1",
		"Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
	}[kind]
	if apiVersion == "" {
		apiVersion = "v1"
	}
	const format = "---\napiVersion: %s\nkind: %s\nmetadata:\n  name: {{ .Release.Name }}-%s\n%s%s\n"
	return fmt.Sprintf(format, apiVersion, kind, name, metadata, body)
}

func hookOn(events, policy string) string {
	return fmt.Sprintf("  annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: %q}\n", events, policy)
}

// pod returns the spec of a workload whose pod runs a shell command and has further fields.
func pod(command, fields string) string {
	return "spec:\n  template:\n    spec:\n      " + fields + "\n      containers:\n        - name: main\n          image: app\n" +
		"          command:\n            - sh\n            - -c\n            - " + command
}

func when(condition, text string) string {
	return "{{- if " + condition + " }}\n" + text + "{{- end }}\n"
}

func role(name, metadata, rules string) string {
	const binding = "roleRef: {kind: Role, name: {{ .Release.Name }}-%[1]s}\n" +
		"subjects: [{kind: ServiceAccount, name: {{ .Release.Name }}-%[1]s}]"
	return document("Role", name, metadata, "rules: "+rules) + document("RoleBinding", name, metadata, fmt.Sprintf(binding, name))
}

// deleteHook returns a hook that may delete one Secret.
func deleteHook(secret string) string {
	early := "  annotations: {helm.sh/hook: post-delete, helm.sh/hook-weight: \"-1\"}\n"
	return role("rm", early, `[{apiGroups: [""], resources: [secrets], verbs: [delete], resourceNames: [`+secret+`]}]`) +
		document("Job", "rm", hookOn("post-delete", "hook-succeeded"), pod("true", "serviceAccountName: {{ .Release.Name }}-rm"))
}

const (
	inDefault    = "  namespace: default\n"
	inRelease    = "  namespace: {{ .Release.Namespace }}\n"
	mountsData   = "volumes: [{name: d, persistentVolumeClaim: {claimName: {{ .Release.Name }}-data}}]"
	mountsConfig = "volumes: [{name: d, configMap: {name: {{ .Release.Name }}-config}}]"
	asJob        = "serviceAccountName: {{ .Release.Name }}-job"
	readsPods    = `[{apiGroups: [""], resources: [pods], verbs: [get]}]`
	watchesPods  = `[{apiGroups: [""], resources: [pods], verbs: [get, watch]}]`
	deletesPVCs  = `[{apiGroups: [""], resources: [persistentvolumeclaims], verbs: [delete]}]`
)

var (
	lasting     = hookOn("pre-install", "before-hook-creation")
	shortLived  = hookOn("pre-install", "hook-succeeded")
	atDelete    = hookOn("pre-delete", "hook-succeeded")
	preDeleteOn = func(command string) string { return document("Job", "job", atDelete, pod(command, asJob)) }
	makerOf     = func(secret string) string {
		return document("Job", "job", shortLived, pod("kubectl create secret generic "+secret, ""))
	}
)

type files = testfiles.Tree

// editCase is a chart and edits to it. A file without a folder is a template.
type editCase struct {
	chart, edits files
	// values are the tested ones.
	values map[string]any
	// variant holds the values of the variant that the finding comes from.
	variant search.Settings
	// made is the name of a Secret that Job/shop-job made at run time.
	made string
	// want is a part of the harm, or empty for edits that are safe.
	want         string
	destroysData bool
	needed       string
}

var editCases = map[string]editCase{
	"a namespace is added": {
		chart: files{"a.yaml": document("PersistentVolumeClaim", "data", "", "")},
		edits: files{"a.yaml": document("PersistentVolumeClaim", "data", inRelease, "")},
	},
	"random values are no change": {
		chart: files{"a.yaml": document("Service", "a", "", ""), "b.yaml": document("Secret", "b", "", "data: {k: {{ randAlpha 9 }}}"),
			"c.yaml": document("ConfigMap", "{{ randAlpha 5 | lower }}", "", "")},
		edits: files{"a.yaml": document("Service", "a", inRelease, "")},
	},
	"a PVC moves": {
		chart: files{"a.yaml": document("PersistentVolumeClaim", "data", inDefault, "")},
		edits: files{"a.yaml": document("PersistentVolumeClaim", "data", inRelease, "")},
		want:  "the upgrade would delete PersistentVolumeClaim/shop-data and make a new one in another namespace",
	},
	"a workload leaves its PVC behind": {
		chart: files{"a.yaml": document("PersistentVolumeClaim", "data", inDefault, ""),
			"b.yaml": document("Deployment", "web", inDefault, pod("true", mountsData))},
		edits: files{"b.yaml": document("Deployment", "web", inRelease, pod("true", mountsData))},
		want:  "Deployment/shop-web would no longer find PersistentVolumeClaim/shop-data",
	},
	"a Service that a pod dials moves": {
		chart: files{"a.yaml": document("Service", "db", inDefault, ""),
			"b.yaml": document("Deployment", "web", "", pod("psql -h {{ .Release.Name }}-db", ""))},
		edits: files{"a.yaml": document("Service", "db", inRelease, "")},
		want:  "the upgrade would delete Service/shop-db",
	},
	"a ConfigMap in use is renamed": {
		chart: files{"a.yaml": document("ConfigMap", "config", "", ""),
			"b.yaml": document("Deployment", "web", "", pod("true", mountsConfig))},
		edits: files{"a.yaml": document("ConfigMap", "other", "", "")},
		want:  "the upgrade would delete ConfigMap/shop-config and make ConfigMap/shop-other in its place",
	},
	"a hook that stays becomes ordinary": {
		chart: files{"a.yaml": document("Service", "a", lasting, "")},
		edits: files{"a.yaml": document("Service", "a", "", "")},
		want:  "Helm would refuse the upgrade",
	},
	"a Secret becomes a hook": {
		chart: files{"a.yaml": document("Secret", "key", "", "")},
		edits: files{"a.yaml": document("Secret", "key", shortLived, "")},
		want:  "the upgrade would delete Secret/shop-key, which becomes a hook",
	},
	"a hook Secret is made at upgrades too": {
		chart: files{"a.yaml": document("Secret", "key", lasting, "")},
		edits: files{"a.yaml": document("Secret", "key", hookOn("pre-install,pre-upgrade", "before-hook-creation"), "")},
		want:  "Secret/shop-key would be deleted and made anew",
	},
	"a ConfigMap of a hook alone becomes a hook": {
		chart: files{"a.yaml": document("ConfigMap", "config", "", ""),
			"b.yaml": document("Job", "job", shortLived, pod("true", mountsConfig))},
		edits: files{"a.yaml": document("ConfigMap", "config", shortLived, "")},
	},
	"a workload that is off needs what becomes a hook": {
		chart: files{"a.yaml": document("ConfigMap", "config", "", ""), "values.yaml": "worker: {enabled: false}",
			"b.yaml": when(".Values.worker.enabled", document("Deployment", "worker", "", pod("true", mountsConfig)))},
		edits: files{"a.yaml": document("ConfigMap", "config", shortLived, "")},
		want:  "with worker.enabled=true, the upgrade would delete ConfigMap/shop-config", needed: "shop-config",
	},
	"a workload of another mode needs what becomes a hook": {
		chart: files{"a.yaml": document("ConfigMap", "config", "", ""), "values.yaml": "mode: single",
			"b.yaml": when(`eq .Values.mode "cluster"`, document("Deployment", "worker", "", pod("true", mountsConfig)))},
		edits: files{"a.yaml": document("ConfigMap", "config", shortLived, "")},
		want:  "with mode=cluster, ", needed: "shop-config",
	},
	"a workload behind a named template and a required value needs it": {
		chart: files{"a.yaml": document("ConfigMap", "config", "", ""), "values.yaml": "{mode: single, other: false}",
			"_on.tpl": `{{ define "on" }}{{ if and .Values.enabled (eq .Values.mode "ha") }}` +
				`{{ required "" .Values.url }}{{ end }}{{ end }}`,
			"b.yaml": when(`include "on" .`, document("Deployment", "worker", "", pod("true", mountsConfig))),
			"c.yaml": when(".Values.other", document("Service", "other", "", ""))},
		edits: files{"a.yaml": document("ConfigMap", "config", shortLived, "")},
		want:  "with enabled=true, mode=ha and url set, ", needed: "shop-config",
	},
	"the PVC of a variant moves": {
		chart:   files{"a.yaml": when(".Values.disk", document("PersistentVolumeClaim", "data", inDefault, ""))},
		variant: search.Settings{{Path: []string{"disk"}, Value: true}},
		edits:   files{"a.yaml": when(".Values.disk", document("PersistentVolumeClaim", "data", inRelease, ""))},
		want:    "with disk=true, the upgrade would delete PersistentVolumeClaim/shop-data",
	},
	"an edit for a variant harms the user's own values": {
		chart:   files{"a.yaml": document("Secret", "key", "", "")},
		variant: search.Settings{{Path: []string{"other"}, Value: true}},
		edits:   files{"a.yaml": when(".Values.other", document("Secret", "key", "", ""))},
		want:    "the upgrade would delete Secret/shop-key",
	},
	"a workload that no value turns on may need it": {
		chart: files{"a.yaml": document("ConfigMap", "config", "", ""),
			"b.yaml": when(`.Capabilities.APIVersions.Has "x.io/v1"`, document("Deployment", "worker", "", pod("true", mountsConfig)))},
		edits: files{"a.yaml": document("ConfigMap", "config", shortLived, "")},
		want:  "the upgrade would delete ConfigMap/shop-config", needed: "shop-config",
	},
	"a hook that is off needs what becomes ordinary": {
		chart: files{"a.yaml": document("ConfigMap", "config", shortLived, ""), "values.yaml": "migrate: false",
			"b.yaml": when(".Values.migrate", document("Job", "job", shortLived, pod("true", mountsConfig)))},
		edits: files{"a.yaml": document("ConfigMap", "config", "", "")},
		want:  "with migrate=true, ConfigMap/shop-config would not exist when Job/shop-job needs it", needed: "shop-config",
	},
	"a key comes twice under other values": {
		chart: files{"a.yaml": document("Service", "a", when(".Values.labels", "  labels: {{ toJson .Values.labels }}\n"), "")},
		edits: files{"a.yaml": document("Service", "a", "  labels: {a: b}\n"+when(".Values.labels", "  labels: {c: d}\n"), "")},
		want:  "with labels set, Service/shop-a would have a key twice",
	},
	"a value of the user's is overridden": {
		chart: files{"a.yaml": document("Service", "a", "  namespace: {{ .Values.namespaceOverride }}\n", "")},
		edits: files{"a.yaml": document("Service", "a", inRelease, "")},
		want:  "Service/shop-a would no longer take the value namespaceOverride",
	},
	"a default of the chart is overruled": {
		chart: files{"a.yaml": document("Service", "a", when(".Values.placed", inRelease), ""), "values.yaml": "placed: false"},
		edits: files{"a.yaml": document("Service", "a", inRelease, "")},
	},
	"a switch of the user's is overruled": {
		chart:  files{"a.yaml": document("Service", "a", when(".Values.placed", inRelease), ""), "values.yaml": "placed: true"},
		values: map[string]any{"placed": false},
		edits:  files{"a.yaml": document("Service", "a", inRelease, "")},
		want:   "with placed=true, Service/shop-a is already right",
	},
	"a role gains a rule": {
		chart: files{"a.yaml": role("job", "", readsPods), "b.yaml": preDeleteOn("true")},
		edits: files{"a.yaml": role("job", "", watchesPods)},
	},
	"a new role serves another account too": {
		chart: files{"b.yaml": preDeleteOn("true")},
		edits: files{"b.yaml": role("job", "", readsPods) + role("viewer", "", readsPods) + preDeleteOn("true")},
		want:  "ServiceAccount/shop-viewer would gain the permission too",
	},
	"shared values change two roles": {
		chart: files{"values.yaml": "rules: " + readsPods, "b.yaml": preDeleteOn("true"),
			"a.yaml": role("job", "", "{{ toJson .Values.rules }}") + role("viewer", "", "{{ toJson .Values.rules }}")},
		edits: files{"values.yaml": "rules: " + watchesPods},
		want:  "the edited lines serve several objects",
	},
	"a role that is off shares the rules": {
		chart: files{"values.yaml": "viewer: false\nrules: " + readsPods, "b.yaml": preDeleteOn("true"),
			"a.yaml": role("job", "", "{{ toJson .Values.rules }}") +
				when(".Values.viewer", role("viewer", "", "{{ toJson .Values.rules }}"))},
		edits: files{"values.yaml": "viewer: false\nrules: " + watchesPods},
		want:  "with viewer=true, ServiceAccount/shop-viewer would gain the permission too",
	},
	"a hook gains delete on PVCs": {
		chart: files{"a.yaml": role("job", "", readsPods), "b.yaml": preDeleteOn("true")},
		edits: files{"a.yaml": role("job", "", deletesPVCs)},
		want:  "Job/shop-job could delete persistentvolumeclaims", destroysData: true,
	},
	"a hook that deletes PVCs is woken": {
		chart: files{"a.yaml": role("job", "", deletesPVCs),
			"b.yaml": strings.Replace(preDeleteOn("true"), "pre-delete", "pre-uninstall", 1)},
		edits: files{"b.yaml": preDeleteOn("true")},
		want:  "Job/shop-job could delete persistentvolumeclaims", destroysData: true,
	},
	"a backup gets a delete policy": {
		chart: files{"a.yaml": document("Backup", "last", hookOn("pre-delete", "before-hook-creation"), "")},
		edits: files{"a.yaml": document("Backup", "last", atDelete, "")},
		want:  "Helm would delete Backup/shop-last", destroysData: true,
	},
	"a woken hook will be simulated": {
		chart: files{"a.yaml": document("Job", "job", hookOn("pre-uninstall", ""),
			"spec: {template: {spec: {containers: [{image: app}]}}}")},
		edits: files{"a.yaml": document("Job", "job", atDelete, "spec: {template: {spec: {containers: [{image: app}]}}}")},
		want:  "only the program of Job/shop-job could prove the edit",
	},
	"a new hook deletes the release's Secret": {
		chart: files{"a.yaml": makerOf("{{ .Release.Name }}-tls")}, made: "shop-tls",
		edits: files{"rm.yaml": deleteHook("{{ .Release.Name }}-tls")},
	},
	"a new hook deletes a fixed name": {
		chart: files{"a.yaml": makerOf("signing")}, made: "signing",
		edits: files{"rm.yaml": deleteHook("signing")},
		want:  "Secret/signing, whose name is fixed",
	},
	"a new hook takes the name from the text": {
		chart: files{"a.yaml": makerOf(`{{ ternary "shop" (print .Release.Name "-shop") (eq .Release.Name "shop") }}`)}, made: "shop",
		edits: files{"rm.yaml": deleteHook("{{ .Release.Name }}")},
		want:  "with the release name other, the new hook would delete Secret/other, which is not the one",
	},
	"a new hook runs although the maker is off": {
		chart: files{"a.yaml": when(".Values.tls", makerOf("{{ .Release.Name }}-tls")), "values.yaml": "tls: true"}, made: "shop-tls",
		edits: files{"rm.yaml": deleteHook("{{ .Release.Name }}-tls")},
		want:  "with tls=false, the new hook would delete a Secret of that name although the release makes none",
	},
	"a new hook deletes the user's Secret": {
		chart: files{"a.yaml": makerOf("{{ .Values.existingSecret | default .Release.Name }}")}, made: "shop",
		edits: files{"rm.yaml": deleteHook("{{ .Values.existingSecret | default .Release.Name }}")},
		want:  "the Secret that the user has named",
	},
	"a new hook deletes a Secret beside a PVC that is off": {
		chart: files{"a.yaml": makerOf("{{ .Release.Name }}-key"), "values.yaml": "persistence: false",
			"b.yaml": when(".Values.persistence", document("StatefulSet", "db", "", "spec: {volumeClaimTemplates: [{}]}"))},
		made:  "shop-key",
		edits: files{"rm.yaml": deleteHook("{{ .Release.Name }}-key")},
		want:  "with persistence=true, Job/shop-rm could delete secrets", destroysData: true,
	},
	"the schema refuses the new hook's switch": {
		chart: files{"a.yaml": makerOf("{{ .Release.Name }}-tls"), "values.schema.json": `{"additionalProperties": false}`},
		made:  "shop-tls",
		edits: files{"rm.yaml": deleteHook("{{ .Release.Name }}-tls")},
		want:  "the chart refuses the value removeLeftovers",
	},
}

func TestExamine(t *testing.T) {
	for name, c := range editCases {
		t.Run(name, func(t *testing.T) {
			harm := examineCase(t, c)
			if harm == nil {
				harm = &Harm{}
			}
			if !strings.Contains(harm.What, c.want) || (harm.What == "") != (c.want == "") {
				t.Errorf("the harm is %q, want %q", harm.What, c.want)
			}
			if harm.DestroysData != c.destroysData || harm.Needed.Name != c.needed {
				t.Errorf("got %+v, want DestroysData %t and Needed %q", harm, c.destroysData, c.needed)
			}
		})
	}
}

func inChart(tree files) files {
	placed := files{}
	for name, text := range tree {
		if !strings.HasPrefix(name, "values") {
			name = "templates/" + name
		}
		placed[name] = text
	}
	return placed
}

func examineCase(t *testing.T, c editCase) *Harm {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	files{"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}"}.Write(t, dir)
	inChart(c.chart).Write(t, dir)
	job := record.Ref{Group: "batch", Kind: "Job", Namespace: "tenant", Name: "shop-job"}
	edits := Edits{Overlay: userfile.Overlay{}, Files: slices.Sorted(maps.Keys(inChart(c.edits))), About: []record.Ref{job}}
	edits.Values = c.variant
	for name, text := range inChart(c.edits) {
		edits.Overlay[filepath.Join(dir, name)] = text
	}
	subject := Subject{
		Package:   scenario.Package{Chart: scenario.Chart{Ref: dir}, Values: c.values},
		Recording: recordingOf(job, c.made),
		NoImages:  true,
	}
	renders, err := NewRenders(subject)
	if err != nil {
		t.Fatal(err)
	}
	if renders.unedited(variant{}) == nil {
		t.Fatal("the chart does not render")
	}
	return renders.Examine(edits, AllValues)
}

// recordingOf returns a lifecycle in which a Job made a Secret.
func recordingOf(job record.Ref, secret string) *record.Recording {
	created := record.Act{At: time.Now(), By: record.Actor{User: record.UserInstaller}}
	source := record.Source{File: "templates/a.yaml"}
	return &record.Recording{
		Environment: record.Environment{Kubernetes: "1.34.0"},
		Release: record.Release{
			Name: "shop", Namespace: "tenant",
			Manifests: []record.Manifest{{Ref: job, Namespaced: true, Source: source}},
		},
		Objects: []record.Object{
			{Ref: job, UID: "job", Party: record.PartyRelease, Created: created},
			{Ref: record.Ref{Kind: "Secret", Namespace: "tenant", Name: secret}, UID: "secret", Party: record.PartyRelease, Parent: "job"},
		},
	}
}
