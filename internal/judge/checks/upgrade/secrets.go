package upgrade

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// isCertificate reports whether a key of a Secret holds a certificate or its private key.
// Those may be generated anew without harm.
func isCertificate(secret *corev1.Secret, key string) bool {
	return secret.Type == corev1.SecretTypeTLS || prose.Mentions(key, ".crt", ".key", ".pem", "tls")
}

// storedKeys are the keys of a Secret that the data on a PVC may depend on. It is zero if there are none.
type storedKeys struct {
	keys []string
	pvc  record.Ref
	// severity is Error if one of the keys is named like a password or an encryption key, and otherwise Warning.
	severity finding.Severity
}

var (
	// storedSecret matches the names of what programs write into their data, or encrypt it with.
	storedSecret = regexp.MustCompile(`(?i)pass|pwd|cookie|crypt|master`)
	// unstoredSecret matches the names of what programs read anew at each start: a file of hashes, what signs a request or a
	// session, and the password of a cache.
	unstoredSecret = regexp.MustCompile(`(?i)htpasswd|[cx]srf|session|jwt|http.secret|webhook|smtp|ldap|redis|valkey|keydb|memcache`)
	// disposableVolume matches the names and mount paths of volumes that hold no program's state.
	disposableVolume = regexp.MustCompile(`(?i)(^|[^a-z])(logs?|cache|te?mp|scratch|backups?|plugins)($|[^a-z])`)
)

// findStoredKeys returns those of some keys of a Secret that a pod's data may depend on: a container reads the key for its
// own use, and may write to a PVC.
func findStoredKeys(rel *index.Release, pod *index.Object, secret record.Ref, keys []string) storedKeys {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return isFileOfHashes(rel, secret, key) })
	spec := pod.PodSpec()
	for _, container := range slices.Concat(spec.Containers, spec.InitContainers) {
		claim := dataClaimOf(spec, container)
		if claim == "" || secret.Namespace != pod.Namespace {
			continue
		}
		stored := storedKeys{pvc: kube.RefTo(kube.PVC, pod.Namespace, claim), severity: finding.Warning}
		for _, key := range keys {
			variable, isRead := howKeyIsRead(spec, container, secret.Name, key)
			if !isRead || unstoredSecret.MatchString(key+" "+variable) || isForAnotherServer(container, variable) {
				continue
			}
			stored.keys = append(stored.keys, key)
			if storedSecret.MatchString(key + " " + variable) {
				stored.severity = finding.Error
			}
		}
		if len(stored.keys) > 0 {
			return stored
		}
	}
	return storedKeys{}
}

// isFileOfHashes reports whether a Secret's template fills a key with the function htpasswd, whatever the key is called.
func isFileOfHashes(rel *index.Release, secret record.Ref, key string) bool {
	m := rel.Manifests.Get(secret)
	entry := regexp.MustCompile(`(?m)^\s*["']?` + regexp.QuoteMeta(key) + `["']?:.*\bhtpasswd\b`)
	return m != nil && entry.MatchString(rel.Files[m.Source.File])
}

// dataClaimOf returns the name of the PVC on which a container most likely keeps its data, or "".
func dataClaimOf(spec *corev1.PodSpec, container corev1.Container) string {
	claim := ""
	for _, mount := range container.VolumeMounts {
		source := volumeNamed(spec, mount.Name).PersistentVolumeClaim
		if source == nil || source.ReadOnly || mount.ReadOnly || disposableVolume.MatchString(mount.Name+" "+mount.MountPath) {
			continue
		}
		if claim == "" || prose.Mentions(mount.Name+mount.MountPath, "data", "/var/lib/") {
			claim = source.ClaimName
		}
	}
	return claim
}

func volumeNamed(spec *corev1.PodSpec, name string) corev1.Volume {
	if i := slices.IndexFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }); i >= 0 {
		return spec.Volumes[i]
	}
	return corev1.Volume{}
}

// howKeyIsRead reports whether a container reads a key of a Secret, and returns the environment variable that holds it, if any.
func howKeyIsRead(spec *corev1.PodSpec, container corev1.Container, secret, key string) (variable string, isRead bool) {
	for _, env := range container.Env {
		if from := env.ValueFrom; from != nil && from.SecretKeyRef != nil && from.SecretKeyRef.Name == secret &&
			from.SecretKeyRef.Key == key {
			return env.Name, true
		}
	}
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil && source.SecretRef.Name == secret {
			return source.Prefix + key, true
		}
	}
	var mounted corev1.PodSpec
	for _, mount := range container.VolumeMounts {
		if volume := volumeNamed(spec, mount.Name); !leavesOutKey(volume, key) {
			mounted.Volumes = append(mounted.Volumes, volume)
		}
	}
	return "", slices.ContainsFunc(kube.PodDependencies("", &mounted), func(dependency kube.Dependency) bool {
		return dependency.Ref == kube.RefTo(kube.Secret, "", secret)
	})
}

// leavesOutKey reports whether a volume has only some keys of a Secret, and not this one.
func leavesOutKey(volume corev1.Volume, key string) bool {
	isKey := func(item corev1.KeyToPath) bool { return item.Key == key }
	return volume.Secret != nil && len(volume.Secret.Items) > 0 && !slices.ContainsFunc(volume.Secret.Items, isKey)
}

// isForAnotherServer reports whether a variable such as DB_PASSWORD comes with an address such as DB_HOST. The container is
// then a client, and the server's volume is the one that stores the password.
func isForAnotherServer(container corev1.Container, variable string) bool {
	prefix := variable[:strings.LastIndex(variable, "_")+1]
	return prefix != "" && slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool {
		rest, hasPrefix := strings.CutPrefix(env.Name, prefix)
		isLocal := prose.Mentions(env.Value, "localhost", "127.0.0.1", "0.0.0.0", "%")
		return hasPrefix && !isLocal && slices.Contains([]string{"HOST", "HOSTNAME", "ADDR", "ADDRESS", "SERVER", "URL"}, rest)
	})
}

// podsByLikelihoodOfData returns all pods, those of StatefulSets first. Where a server and its client both read a password
// and have a volume, the StatefulSet is the server.
func podsByLikelihoodOfData(rel *index.Release) []*index.Object {
	var stateful, others []*index.Object
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if pod.TopOwner().Is(kube.StatefulSet) {
			stateful = append(stateful, pod)
		} else {
			others = append(others, pod)
		}
	}
	return append(stateful, others...)
}
