package leftovers

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// filesOnNodes returns a note for each workload whose pods may write to a folder of their node that nothing cleans up.
func filesOnNodes(rel *index.Release) []*finding.Draft {
	if rel.Probe != "" {
		return nil
	}
	var drafts []*finding.Draft
	for _, m := range rel.Manifests.All {
		if !kube.IsWorkload(m.Ref) || m.Hook.On("pre-delete", "post-delete") {
			continue
		}
		mounts := slices.DeleteFunc(writableHostMounts(m), func(mount hostMount) bool {
			return mount.isNodesOwn() || isCleanedUp(rel, m, mount)
		})
		if len(mounts) > 0 {
			drafts = append(drafts, filesOnNodesDraft(rel, m, mounts))
		}
	}
	return drafts
}

func filesOnNodesDraft(rel *index.Release, workload *record.Manifest, mounts []hostMount) *finding.Draft {
	draft := finding.ForManifest(rel, workload)
	draft.Severity = finding.Note
	var paths []string
	for _, mount := range mounts {
		paths = ordered.Add(paths, mount.onNode)
		draft.AddFact("its container %s mounts the hostPath %s at %s, and may write there",
			mount.container.Name, mount.onNode, mount.MountPath)
	}
	where := "its node"
	if kube.KindOf(workload.Ref) == kube.DaemonSet {
		where = "every node"
	}
	draft.Describe("host-path", "What its pods write to %s stays on %s: nothing in the chart removes it.",
		prose.ShortList(paths), where)
	draft.Advise("If they only read there, mount it with `readOnly: true`. Otherwise remove the files in a delete hook that " +
		"mounts the same path on each node, or tell users that they stay.")
	draft.Propose(remedy.ShowText(workload, "hostPath"))
	return draft
}

// hostMount is a container's mount of a hostPath volume.
type hostMount struct {
	corev1.VolumeMount
	container corev1.Container
	onNode    string
}

// writableHostMounts returns the files and folders of a node that a workload's containers mount without readOnly.
func writableHostMounts(workload *record.Manifest) []hostMount {
	spec := kube.PodSpec(workload.Ref, workload.Body)
	noFiles := []corev1.HostPathType{corev1.HostPathSocket, corev1.HostPathCharDev, corev1.HostPathBlockDev}
	onNode := map[string]string{}
	for _, volume := range spec.Volumes {
		if host := volume.HostPath; host != nil && (host.Type == nil || !slices.Contains(noFiles, *host.Type)) {
			onNode[volume.Name] = host.Path
		}
	}
	var mounts []hostMount
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, mount := range container.VolumeMounts {
			if onNode[mount.Name] != "" && !mount.ReadOnly {
				mounts = append(mounts, hostMount{mount, container, path.Join(onNode[mount.Name], mount.SubPath)})
			}
		}
	}
	return mounts
}

// nodesOwnFolders are those whose content the kernel, the kubelet or the container runtime manages, or a reboot removes.
var nodesOwnFolders = []string{
	"/dev", "/proc", "/sys", "/run", "/var/run", "/tmp", "/lib/modules", "/etc/localtime", "/etc/machine-id", "/etc/os-release",
	"/var/lib/kubelet", "/var/lib/docker", "/var/lib/containerd", "/var/log/pods", "/var/log/containers",
}

// isNodesOwn reports whether the mount is a way to reach the node itself, and no place for a program's own files.
func (m hostMount) isNodesOwn() bool {
	isWithin := func(folder string) bool { return strings.HasPrefix(m.onNode+"/", folder+"/") }
	return m.onNode == "/" || strings.HasSuffix(m.onNode, ".sock") || slices.ContainsFunc(nodesOwnFolders, isWithin)
}

// removesOnStop matches a script that deletes files when it is told to stop.
var removesOnStop = regexp.MustCompile(`(?s)\btrap\b.*\brm\b|\brm\b.*\btrap ['"]?[a-z_]*(clean|remove|uninstall)`)

// isCleanedUp reports whether a pod cleans up as it stops, or a delete hook may write to the same folder.
func isCleanedUp(rel *index.Release, workload *record.Manifest, mount hostMount) bool {
	if hooks := mount.container.Lifecycle; hooks != nil && hooks.PreStop != nil && hooks.PreStop.Exec != nil {
		if command := strings.Join(hooks.PreStop.Exec.Command, " "); prose.Mentions(command, "rm ", "clean", "uninstall") {
			return true
		}
	}
	covers := func(other hostMount) bool {
		return strings.HasPrefix(mount.onNode+"/", strings.TrimSuffix(other.onNode, "/")+"/")
	}
	return removesOnStop.MatchString(rel.Script(workload).Text) ||
		slices.ContainsFunc(rel.Manifests.All, func(m *record.Manifest) bool {
			return m.Hook.On("pre-delete", "post-delete") && kube.IsWorkload(m.Ref) && slices.ContainsFunc(writableHostMounts(m), covers)
		})
}
