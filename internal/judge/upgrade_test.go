package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestReinstall(t *testing.T) {
	secret := func(key, value string) string { return core("Secret", "db", "", "data: {"+key+": "+value+"}") }
	stateful := func(key, second string) func(*story) {
		return func(s *story) {
			s.probe(record.ProbeReinstall, func(s *story) {
				s.reinstall("shop", "")
				database(s, "")
				s.install(secret(key, "b2xk"), 2, 21)
				s.object(secret(key, second), 42, 51).Party = record.PartyNeighbour
				spec := podWithVolume("data-db-0", "/data", "envFrom: [{secretRef: {name: db}}]")
				s.object(core("Pod", "db-0", "", spec), 43, 51).Party = record.PartyNeighbour
			})
		}
	}
	tell(t, []tale{
		{
			name: "a kept object blocks another name",
			tell: func(s *story) {
				s.probe(record.ProbeReinstall, func(s *story) {
					s.install(core("Secret", "key", "helm.sh/resource-policy: keep", ""), 2, never)
					s.reinstall("shop-again", `Secret "key" in namespace "probed" exists and cannot be imported into the current release`)
				})
			},
			want:  lines{"warning reinstall Secret/key"},
			codes: "blocked",
			says:  lines{"under another name", "+ name: {{ .Release.Name }}-key"},
		},
		{
			name:  "a new password meets an old volume",
			tell:  stateful("password", "bmV3"),
			want:  lines{"error reinstall Secret/db"},
			codes: "new-password",
			says:  lines{"its password must too", "lookup"},
		},
		{
			name: "a new password names the values that bring the volume",
			tell: func(s *story) {
				s.brings("StatefulSet/db", switchedOn("replica"))
				s.variant(stateful("password", "bmV3"), switchedOn("metrics"), switchedOn("replica"))
			},
			want: lines{"error reinstall Secret/db"},
			says: lines{"values --set replica=true\n"},
		},
		{
			name: "its own webhook blocks its pods",
			tell: inProbe(record.ProbeReinstall, func(s *story) {
				s.reinstall("shop", "timed out waiting for Deployment/injector to be ready")
				injector := s.object(runner("Deployment", "injector", "", "default", "serve", ""), 42, never)
				injector.Party = record.PartyNeighbour
				s.warn(injector, "FailedCreate", `Error creating: failed calling webhook "inject.example.com": no endpoints available`)
			}),
			want:  lines{"error reinstall Release/shop"},
			says:  lines{"Exempt the pods of Deployment/injector from the webhook inject.example.com"},
			omits: lines{"leaves behind"},
		},
		{name: "the same password", tell: stateful("password", "b2xk")},
		{name: "a new certificate", tell: stateful("tls.crt", "bmV3")},
		{
			name: "kept history",
			tell: func(s *story) {
				s.probe(record.ProbeReinstall, func(s *story) { s.reinstall("shop", "cannot re-use a name that is still in use") })
			},
		},
	})
}

func TestUpgradeDamage(t *testing.T) {
	upgraded := func(tell func(*story)) func(*story) {
		return func(s *story) {
			s.probe(record.ProbeUpgrade, func(s *story) {
				s.upgrade()
				tell(s)
			})
		}
	}
	tell(t, []tale{
		{
			name: "a claim that is a hook",
			tell: upgraded(func(s *story) {
				claim := core("PersistentVolumeClaim", "data", "helm.sh/hook: pre-install,pre-upgrade", "")
				s.install(claim, 2, 12)
				s.object(claim, 13, 21)
			}),
			want:  lines{"error upgrade-damage PersistentVolumeClaim/data"},
			codes: "recreated",
			says:  lines{"code recreated"},
		},
		{
			name: "an object that became a hook",
			tell: upgraded(func(s *story) {
				s.render(core("Service", "web", "helm.sh/hook: pre-install", ""))
				s.object(core("Service", "web", "", ""), 2, 12)
			}),
			want:  lines{"error upgrade-damage Service/web"},
			codes: "became-hook",
			says:  lines{"code became-hook"},
		},
		{
			name: "one that is dropped and not needed",
			tell: upgraded(func(s *story) {
				s.install(core("ConfigMap", "old", "", ""), 2, 12)
				s.Release.Manifests[0].Superseded = true
			}),
		},
	})
}

// newPasswordInUpgrade tells of a generated key that changes in an upgrade, while a pod with a PVC reads it.
func newPasswordInUpgrade(s *story, key string) {
	s.upgrade()
	secret := s.install(core("Secret", "db", "", "data: {"+key+": b2xk}"), 2, 21)
	secret.Upgraded = []record.Difference{{Field: "data." + key, Old: `"b2xk"`, New: `"bmV3"`}}
	s.Release.Manifests[0].Generated = lines{key}
	s.install(core("PersistentVolumeClaim", "data", "", ""), 2, 21)
	s.install(core("Pod", "db", "", podWithVolume("data", "/data", "envFrom: [{secretRef: {name: db}}]")), 3, 21)
}

// podWithVolume returns the spec of a pod whose one container mounts a PVC and has some further fields.
func podWithVolume(claim, mountPath, fields string) string {
	return "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}], " +
		"containers: [{name: main, volumeMounts: [{name: v, mountPath: " + mountPath + "}], " + fields + "}]}"
}

func TestWhatAnUpgradeLoses(t *testing.T) {
	upgraded := func(tell func(*story)) func(*story) { return inProbe(record.ProbeUpgrade, tell) }
	tell(t, []tale{
		{
			name: "a Secret that a workload names",
			tell: upgraded(func(s *story) {
				s.upgrade()
				s.install(core("Secret", "key", "", ""), 2, 12)
				s.install(runner("Deployment", "shop", "", "default", "serve", "volumes: [{secret: {secretName: key}}]"), 3, 21)
			}),
			want:  lines{"error upgrade-damage Secret/key"},
			codes: "deleted",
			says:  lines{"while Deployment/shop still names it"},
		},
		{
			name:  "a password",
			tell:  upgraded(func(s *story) { newPasswordInUpgrade(s, "password") }),
			want:  lines{"error upgrade-damage Secret/db"},
			codes: "new-password",
		},
		{
			name:  "another generated value",
			tell:  upgraded(func(s *story) { newPasswordInUpgrade(s, "nonce") }),
			want:  lines{"warning upgrade-damage Secret/db"},
			codes: "new-password",
		},
		{
			name: "a file of hashes",
			tell: upgraded(func(s *story) {
				newPasswordInUpgrade(s, "passwords")
				s.Release.Files[s.Release.Manifests[0].Source.File] += "\n  passwords: {{ htpasswd $user $password | b64enc }}"
			}),
		},
		{
			name: "a password that the pod does not mount",
			tell: upgraded(func(s *story) {
				newPasswordInUpgrade(s, "password")
				set(s.objects[len(s.objects)-1], `spec:
  volumes: [{name: v, persistentVolumeClaim: {claimName: data}}, {name: s, secret: {secretName: db, items: [{key: user}]}}]
  containers: [{name: main, envFrom: null, volumeMounts: [{name: v, mountPath: /data}, {name: s, mountPath: /etc/db}]}]`)
			}),
		},
		{
			name: "a field that a hook had set",
			tell: upgraded(func(s *story) {
				s.upgrade()
				pod := s.pod(s.install(runner("Job", "patch", hook("post-install", 0), "default", "true", ""), 4, 6), "Succeeded")
				s.install(core("ConfigMap", "ca", "", "data:\n  bundle: none\n"), 2, 21).Upgraded = []record.Difference{
					{Field: "data.bundle", Old: `"real"`, New: `"none"`, Act: record.Act{At: at(5), By: actor(pod)}},
				}
			}),
			want:  lines{"error upgrade-damage ConfigMap/ca"},
			codes: "reset",
			says:  lines{"data.bundle, which Job/patch had set"},
		},
		{
			name: "traffic, to a hook's pod",
			tell: upgraded(func(s *story) {
				s.upgrade()
				s.render(core("Service", "web", "", "spec: {selector: {app: web}}"))
				s.render(core("Pod", "migrate", hook("pre-upgrade", 0), "  labels: {app: web}\n"))
			}),
			want:  lines{"warning upgrade-damage Pod/migrate"},
			codes: "hook-in-service",
		},
	})
}

func TestAReinstallThatGoesWrong(t *testing.T) {
	meetsOldPVC := func(failure string) func(*story) {
		return inProbe(record.ProbeQuickReinstall, func(s *story) {
			s.reinstall("shop", failure)
			s.install(core("PersistentVolumeClaim", "data", "", ""), 2, 21).Gone = at(45)
		})
	}
	tell(t, []tale{
		{
			name:  "it adopts a terminating PVC",
			tell:  meetsOldPVC(""),
			codes: "terminating",
			want:  lines{"warning reinstall PersistentVolumeClaim/data"},
			says:  lines{"+     helm.sh/resource-policy: keep"},
		},
		{
			name:  "it fails on one",
			tell:  meetsOldPVC("timed out"),
			codes: "terminating",
			want:  lines{"warning reinstall PersistentVolumeClaim/data"},
		},
		{
			name:  "it fails for another reason",
			tell:  inProbe(record.ProbeReinstall, func(s *story) { s.reinstall("shop", "no licence") }),
			want:  lines{"error reinstall Release/shop"},
			codes: "error",
			says:  lines{"under the same name fails: no licence."},
		},
	})
}
