package judge_test

import (
	"fmt"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestLeftoverChange(t *testing.T) {
	changed := func(kind, name string, d record.Difference) func(*story) {
		return func(s *story) {
			d.Act = record.Act{At: at(5), By: actor(s.operator(rule("pods", "get")))}
			s.foreign(record.PartyCluster, core(kind, name, "", ""), never, record.Actor{}).Unrestored = []record.Difference{d}
		}
	}
	label := record.Difference{Field: "metadata.labels.tier", Old: `"a"`, New: `"b"`}
	tell(t, []tale{
		{
			name:  "both values",
			tell:  changed("ConfigMap", "shared", label),
			want:  lines{"error leftover-change ConfigMap/shared"},
			codes: "unrestored",
			says:  lines{`Deployment/operator changed metadata.labels.tier from "a" to "b"`},
		},
		{
			name:  "a label on its own namespace",
			tell:  changed("Namespace", "tenant", label),
			want:  lines{"warning leftover-change Namespace/tenant"},
			codes: "unrestored",
		},
	})
}

func webhook(annotations, namespace, policy string) string {
	return doc("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "shop", annotations, fmt.Sprintf(`webhooks:
  - failurePolicy: %s
    rules: [{operations: [CREATE], resources: [pods]}]
    clientConfig:
      service:
        name: webhook
        namespace: %s
`, policy, namespace))
}

func crd(name, annotations, rest string) string {
	return doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, annotations, rest)
}

// held is the metadata of an object that is terminating.
func held(finalizer string) string {
	return "  deletionTimestamp: \"2027-01-15T08:00:21Z\"\n  finalizers: [" + finalizer + "]\n"
}

// database installs a StatefulSet and returns its claim, which stays.
func database(s *story, policy string) *record.Object {
	set := s.install(runner("StatefulSet", "db", "", "default", "serve", "")+policy, 2, 21)
	return s.child(set, record.LinkClaimTemplate, labelled("PersistentVolumeClaim", "data-db-0", "release: shop-system"), 3, never)
}

func TestLeftoverHook(t *testing.T) {
	const install = "helm.sh/hook: post-install"
	tell(t, []tale{
		{
			name: "a Job, with its pod and what serves it",
			tell: func(s *story) {
				s.rights("setup", install, rule("pods", "get"), 2, never)
				s.pod(s.install(runner("Job", "setup", install, "setup", "true", ""), 3, never), "Succeeded")
			},
			want: lines{
				"error leftover-hook Job/setup",
				"error leftover-hook Role/setup",
				"error leftover-hook RoleBinding/setup",
				"error leftover-hook ServiceAccount/setup",
			},
			codes: "no-policy no-policy no-policy no-policy",
			says: lines{
				"with it: Pod/setup-4",
				"role-setup.yaml:7, Add hook-succeeded to its delete policy.\n" +
					"+ helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded",
			},
		},
		{
			name: "a Job whose log the user is told to read",
			tell: func(s *story) {
				s.pod(s.install(runner("Job", "token", install, "", "true", ""), 3, never), "Succeeded")
				s.Release.Manifests[0].LogIsInNotes = true
			},
			want: lines{"error leftover-hook Job/token"},
			says: lines{"NOTES.txt tells users to read its log", "kubectl delete job", "Do not use the delete policy hook-succeeded"},
		},
		{
			name:  "a budget must last",
			tell:  func(s *story) { s.install(doc("policy/v1", "PodDisruptionBudget", "shop", install, ""), 3, never) },
			want:  lines{"error leftover-hook PodDisruptionBudget/shop"},
			codes: "lasting",
			says:  lines{"kubectl delete poddisruptionbudget", "Do not use the delete policy hook-succeeded"},
		},
		{
			name: "the uninstall creates it anew",
			tell: func(s *story) {
				s.install(core("ConfigMap", "settings", `helm.sh/hook: "pre-install,post-delete"`, ""), 22, never)
			},
			want: lines{"error leftover-hook ConfigMap/settings"},
			says: lines{"Take post-delete out of its own helm.sh/hook"},
		},
		{
			name: "a workload's Secret must last",
			tell: func(s *story) {
				s.install(core("Secret", "key", "helm.sh/hook: pre-install", ""), 2, never)
				s.install(runner("Deployment", "shop", "", "default", "serve", "volumes: [{secret: {secretName: key}}]"), 3, 21)
			},
			want:  lines{"error leftover-hook Secret/key"},
			codes: "lasting",
			says:  lines{"kubectl delete secret key"},
		},
		{
			name: "a custom resource whose CRD comes at run time",
			tell: func(s *story) {
				s.install(crd("widgets.example.com", "helm.sh/hook: pre-install", ""), 2, never)
				s.install(doc("example.com/v1", "Widget", "shop", install, ""), 3, never)
			},
			want:  lines{"error leftover-hook Widget/shop", "note leftover-hook CustomResourceDefinition/widgets.example.com"},
			codes: "lasting by-design",
			says:  lines{"`kubectl delete widget.example.com shop --ignore-not-found`"},
		},
		{
			name: "a TTL is running",
			tell: func(s *story) {
				s.pod(s.install(runner("Job", "setup", install, "default", "true", "")+"  ttlSecondsAfterFinished: 60\n", 3, never),
					"Succeeded")
			},
			want:  lines{"note leftover-hook Job/setup"},
			codes: "ttl",
		},
		{
			name: "kept",
			tell: func(s *story) {
				s.install(core("Secret", "key", install+"\nhelm.sh/resource-policy: keep", ""), 3, never)
			},
			want:  lines{"note leftover-hook Secret/key"},
			codes: "by-design",
		},
	})
}

func TestLeftoverPVC(t *testing.T) {
	want := lines{"error leftover-pvc PersistentVolumeClaim/data-db-0"}
	volume := func(policy string) string {
		return core("PersistentVolume", "pv", "", "spec: {persistentVolumeReclaimPolicy: "+policy+", storageClassName: fast}")
	}
	released := func(s *story, policy string) {
		s.child(s.install(core("PersistentVolumeClaim", "data", "", ""), 2, 21), record.LinkController, volume(policy), 3, never)
	}
	tell(t, []tale{
		{
			name:  "a StatefulSet's claim, with its volume",
			tell:  func(s *story) { s.child(database(s, ""), record.LinkController, volume("Delete"), 3, never) },
			want:  want,
			codes: "claim-template",
			says: lines{"release → StatefulSet/db → PersistentVolumeClaim/data-db-0", "with it: PersistentVolume/pv",
				"whenDeleted: Retain",
				"+   persistentVolumeClaimRetentionPolicy:\n+     whenDeleted: Delete"},
		},
		{
			name: "the kind and the policy come from the values",
			tell: func(s *story) {
				database(s, "")
				source := &s.Release.Manifests[0].Source
				source.Line = 0
				s.Release.Files[source.File] = "kind: {{ .Values.kind }}\nspec:\n  {{- if .Values.retention }}\n" +
					"  persistentVolumeClaimRetentionPolicy:\n"
			},
			want:  want,
			codes: "claim-template",
			says:  lines{"statefulset-db.yaml:4, Set `whenDeleted: Delete`", "turn it on in the values"},
		},
		{
			name: "a selector missed it",
			tell: func(s *story) {
				database(s, "")
				pod := s.cleanup(rule(claims, "list, delete"), "kubectl delete pvc -l release={{ .Release.Name }} --wait=false", "Succeeded")
				s.ask(pod, 23, 200, "list", "PersistentVolumeClaim").Selector = "release=shop"
			},
			want:  want,
			codes: "claim-template",
			says: lines{
				"it has release=shop-system, not release=shop",
				"+ kubectl delete pvc -l release={{ .Release.Name }}-system --wait=false",
				"\"allow\"",
			},
		},
		{
			name:  "Retain is written in the chart",
			tell:  func(s *story) { database(s, "  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}\n") },
			want:  lines{"note leftover-pvc PersistentVolumeClaim/data-db-0"},
			codes: "by-design",
		},
		{
			name: "Retain is only the default",
			tell: func(s *story) {
				database(s, "")
				set(s.objects[0], "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}}")
			},
			want:  want,
			codes: "claim-template",
		},
		{
			name: "the chart's class retains a volume",
			tell: func(s *story) {
				s.install(doc("storage.k8s.io/v1", "StorageClass", "fast", "", "reclaimPolicy: Retain\n"), 2, 22)
				released(s, "Retain")
			},
			want:  lines{"error leftover-pvc PersistentVolume/pv"},
			codes: "volume",
			says:  lines{"+ reclaimPolicy: Delete"},
		},
		{
			name:  "the cluster's class does",
			tell:  func(s *story) { released(s, "Retain") },
			want:  lines{"note leftover-pvc PersistentVolume/pv"},
			codes: "volume",
		},
		{name: "a provisioner is slow", tell: func(s *story) { released(s, "Delete") }},
	})
}

func TestOtherSurvivors(t *testing.T) {
	made := func(s *story, text string) *record.Object {
		return s.child(s.operator(rule("pods", "get")), record.LinkCreator, text, 4, never)
	}
	tell(t, []tale{
		{
			name:  "an operator's Secret",
			tell:  func(s *story) { made(s, core("Secret", "token", "", "")) },
			want:  lines{"error leftover Secret/token"},
			codes: "run-time",
			says:  lines{"release → Deployment/operator → Secret/token", "templates/deployment-operator.yaml:2"},
		},
		{
			name: "a namespace with its contents",
			tell: func(s *story) {
				namespace := made(s, core("Namespace", "jobs", "", ""))
				s.child(s.objects[3], record.LinkCreator, core("Secret", "token", "", ""), 5, never).Namespace = "jobs"
				s.child(namespace, record.LinkNamespace, core("ServiceAccount", "default", "", ""), 5, never).Namespace = "jobs"
			},
			want:  lines{"error leftover Namespace/jobs"},
			codes: "run-time",
			says:  lines{"with it: Secret/token"},
		},
		{
			name:  "a Lease",
			tell:  func(s *story) { made(s, doc("coordination.k8s.io/v1", "Lease", "lock", "", "")) },
			want:  lines{"warning leftover Lease/lock"},
			codes: "lock",
		},
		{
			name: "a Lease with the domain of the program",
			tell: func(s *story) { made(s, doc("coordination.k8s.io/v1", "Lease", "8d61.shop.dev", "", "")) },
			want: lines{"warning leftover Lease/8d61.shop.dev"},
			says: lines{"kubectl delete lease 8d61.shop.dev"},
		},
		{
			name: "fate: removed",
			tell: func(s *story) {
				s.foreign(record.PartyUser, core("Secret", "token", "", ""), never, record.Actor{}).Fate = record.FateRemoved
			},
			want:  lines{"error leftover Secret/token"},
			codes: "after-install",
		},
		{
			name: "what is nobody's fault",
			tell: func(s *story) {
				made(s, core("Event", "started", "", ""))
				s.object(core("ConfigMap", "kube-root-ca.crt", "", ""), 1, never)
				s.object(core("ServiceAccount", "default", "", ""), 1, never)
				s.foreign(record.PartyCluster, webhook("", "tenant", "Fail"), never, record.Actor{})
				s.foreign(record.PartyUser, core("Secret", "token", "", ""), never, record.Actor{}).Fate = record.FateKept
			},
		},
		{
			name: "owners in a ring",
			tell: func(s *story) {
				a := s.object(core("Secret", "a", "", ""), 2, never)
				a.Parent, a.Link = s.child(a, record.LinkOwner, core("Secret", "b", "", ""), 2, never).UID, record.LinkOwner
			},
			want:  lines{"error leftover Secret/b"},
			codes: "run-time",
		},

		{
			name: "a stuck finalizer comes before all else",
			tell: func(s *story) {
				s.install(core("PersistentVolumeClaim", "data", "helm.sh/hook: pre-install", held("example.com/backup")), 2,
					21).Gone = at(never)
			},
			want:  lines{"error stuck-finalizer PersistentVolumeClaim/data"},
			codes: "held",
			says:  lines{"example.com/backup"},
		},
		{
			name: "a CRD waits for a stuck object",
			tell: func(s *story) {
				s.install(crd("widgets.example.com", "", held("customresourcecleanup.apiextensions.k8s.io")), 2, 21).Gone = at(never)
				s.install(doc("example.com/v1", "Widget", "shop", "", held("example.com/drain")), 2, 21).Gone = at(never)
			},
			want: lines{
				"error stuck-finalizer Widget/shop",
				"error stuck-finalizer CustomResourceDefinition/widgets.example.com",
				"warning collateral CustomResourceDefinition/widgets.example.com",
			},
			codes: "held waiting takes-user-data",
		},
		{
			name: "a CRD is only slow",
			tell: func(s *story) {
				s.install(crd("widgets.example.com", "", held("customresourcecleanup.apiextensions.k8s.io")), 2, 21).Gone = at(never)
			},
			want:  lines{"warning collateral CustomResourceDefinition/widgets.example.com"},
			codes: "takes-user-data",
			says:  lines{"still being removed", "+     helm.sh/resource-policy: keep"},
		},
		{
			name: "a finalizer clears in time",
			tell: func(s *story) {
				s.install(core("Secret", "token", "", held("example.com/revoke")), 2, 21).Gone = at(33)
			},
		},

		{
			name: "a dead webhook",
			tell: func(s *story) {
				s.install(core("Service", "webhook", "", ""), 2, 21)
				made(s, webhook("", "tenant", "Fail"))
			},
			want:  lines{"error dead-webhook ValidatingWebhookConfiguration/shop"},
			codes: "service-gone",
			says:  lines{"Every create of pods that it matches is now refused."},
		},
		{
			name: "a dead APIService",
			tell: func(s *story) {
				made(s, doc("apiregistration.k8s.io/v1", "APIService", "v1.example.com", "",
					"spec: {service: {name: api, namespace: tenant}}"))
			},
			want:  lines{"error dead-webhook APIService/v1.example.com"},
			codes: "service-gone",
			says:  lines{"no namespace can finish deleting"},
		},
		{
			name: "a kept CRD with a dead conversion",
			tell: func(s *story) {
				s.install(crd("widgets.example.com", "helm.sh/resource-policy: keep",
					"spec: {conversion: {webhook: {clientConfig: {service: {name: api, namespace: tenant}}}}}"), 2, never)
			},
			want:  lines{"warning dead-webhook CustomResourceDefinition/widgets.example.com"},
			codes: "service-gone",
		},

		{
			name:  "a policy other than keep",
			tell:  func(s *story) { s.install(core("Secret", "key", "helm.sh/resource-policy: delete", ""), 2, never) },
			want:  lines{"error keep-policy Secret/key"},
			codes: "other-value",
			says:  lines{"\n- helm.sh/resource-policy: delete"},
		},
		{
			name: "keep, and crds/",
			tell: func(s *story) {
				s.install(core("PersistentVolumeClaim", "data", "helm.sh/resource-policy: \" Keep\"", ""), 2, never)
				s.install(crd("widgets.example.com", "", ""), 2, never)
				s.Release.Manifests[1].FromCRDs = true
			},
			want:  lines{"note keep-policy CustomResourceDefinition/widgets.example.com", "note keep-policy PersistentVolumeClaim/data"},
			codes: "by-design by-design",
		},
	})
}

func TestCollateral(t *testing.T) {
	collector := record.Actor{User: "system:serviceaccount:kube-system:generic-garbage-collector"}
	changed := func(s *story, by record.Actor, seconds ...float64) {
		o := s.foreign(record.PartyRequired, core("ConfigMap", "routes", "", "data: {a: b}"), never, record.Actor{})
		o.Before = o.State
		set(o, "data: {}")
		for _, second := range seconds {
			o.Changes = append(o.Changes, record.Act{At: at(second), By: by})
		}
	}
	tell(t, []tale{
		{
			name: "delete --all",
			tell: func(s *story) {
				pod := s.cleanup(rule("secrets", "list, delete"), "kubectl delete secret --all", "Succeeded")
				s.ask(pod, 22.5, 200, "list", "Secret")
				s.foreign(record.PartyBystander, core("Secret", "bystander", "", ""), 23, actor(pod))
			},
			want:  lines{"error collateral Secret/bystander"},
			codes: "deleted",
			says:  lines{"Job/cleanup deleted it", "+ kubectl delete secret -l app.kubernetes.io/instance={{ .Release.Name }}"},
		},
		{
			name: "a CRD takes a kept object with it",
			tell: func(s *story) {
				s.install(crd("widgets.example.com", "", ""), 2, 21)
				s.foreign(record.PartyUser, doc("example.com/v1", "Widget", "mine", "", ""), 22, helm).Fate = record.FateKept
			},
			want:  lines{"error collateral Widget/mine"},
			codes: "cascaded",
			says:  lines{"+     helm.sh/resource-policy: keep"},
		},
		{
			name:  "a hook changes a requirement",
			tell:  func(s *story) { changed(s, actor(s.cleanup(rule("configmaps", "patch"), "patch", "Succeeded")), 23) },
			want:  lines{"error collateral ConfigMap/routes"},
			codes: "changed",
			says:  lines{"changed its data"},
		},

		{
			name: "it undoes its own change",
			tell: func(s *story) { changed(s, actor(s.cleanup(rule("configmaps", "patch"), "patch", "Succeeded")), 5, 23) },
		},
		{name: "a controller changes it by itself", tell: func(s *story) { changed(s, record.Actor{Party: record.PartyRequired}, 23) }},
		{
			name: "the release's own children are collected",
			tell: func(s *story) {
				s.child(s.install(core("ConfigMap", "owner", "", ""), 2, 21), record.LinkOwner, core("Secret", "child", "", ""), 3,
					22).Deleted.By = collector
			},
		},
		{
			name: "a hook removes what a required operator made for the release",
			tell: func(s *story) {
				pod := s.cleanup(rule("secrets", "delete"), "kubectl delete secret made", "Succeeded")
				s.foreign(record.PartyRequired, core("Secret", "made", "", ""), 23, actor(pod)).Created.At = at(5)
			},
		},
	})
}

func TestWhereALeftoverCameFrom(t *testing.T) {
	pvc := core("PersistentVolumeClaim", "data", "", "")
	leftPVC := lines{"error leftover-pvc PersistentVolumeClaim/data"}
	tell(t, []tale{
		{
			name:  "an operator's PVC",
			tell:  func(s *story) { s.child(s.operator(rule("pods", "get")), record.LinkCreator, pvc, 4, never) },
			want:  leftPVC,
			codes: "run-time",
		},
		{
			name:  "the scenario's PVC",
			tell:  func(s *story) { s.foreign(record.PartyUser, pvc, never, record.Actor{}) },
			want:  leftPVC,
			codes: "after-install",
		},
		{
			name: "the chart's own object",
			tell: func(s *story) {
				s.install(core("Secret", "a", "", ""), 2, 21)
				s.install(core("Secret", "b", "", ""), 2, never)
				s.fail(record.PhaseUninstall, "could not delete b")
			},
			want:  lines{"error uninstall-failed Release/shop", "error leftover Secret/b"},
			codes: "error rendered",
		},
		{
			name:  "an operator's CRD",
			tell:  func(s *story) { s.object(crd("widgets.example.com", "", ""), 4, never) },
			want:  lines{"warning leftover CustomResourceDefinition/widgets.example.com"},
			codes: "crd",
		},
		{
			name: "an orphan",
			tell: func(s *story) {
				s.Release.Cascade = "orphan"
				s.child(s.install(core("ConfigMap", "owner", "", ""), 2, 21), record.LinkOwner, core("Secret", "child", "", ""), 3, never)
			},
			want:  lines{"note leftover Secret/child"},
			codes: "orphaned",
		},
	})
}

func TestAHookThatDeletesANamespaceOfOthers(t *testing.T) {
	tell(t, []tale{{
		name: "which does not exist here",
		tell: func(s *story) {
			s.ask(s.cleanup(rule("namespaces", "delete"), "kubectl delete ns monitoring", "Succeeded"), 23, 404, "delete",
				"Namespace/monitoring")
		},
		want:  lines{"warning collateral Job/cleanup"},
		codes: "foreign-namespace",
	}})
}
