package node

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// volumeFile is a file that the node writes into a volume.
type volumeFile struct {
	content []byte
	// mode is nil for the volume's default mode.
	mode *int32
}

// volumeFiles maps each path in a volume to its file.
type volumeFiles map[string]volumeFile

// prepareVolumes prepares each volume that a container mounts, and the pod's /dev/shm and files in /etc.
// For a simulated pod it only checks that the volumes' sources exist. A later call skips the volumes that are done.
func (p *pod) prepareVolumes() error {
	for _, volume := range p.Spec.Volumes {
		if _, done := p.volumes[volume.Name]; done || !p.isMounted(volume.Name) {
			continue
		}
		mount, err := p.prepareVolume(volume)
		if err != nil {
			return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
		}
		p.volumes[volume.Name] = mount
	}
	return errors.Join(p.writeFolder("shm", nil, nil), p.writeFolder("etc", p.etcFiles(), nil))
}

// isMounted reports whether any container of the pod mounts the volume.
func (p *pod) isMounted(volume string) bool {
	return slices.ContainsFunc(p.containers(), func(c *container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	})
}

// prepareVolume creates or finds the folder of a volume, and returns a mount of it that has no target yet.
func (p *pod) prepareVolume(v corev1.Volume) (sandbox.Mount, error) {
	switch {
	case v.HostPath != nil:
		return p.hostPathMount(v.HostPath), nil
	case v.PersistentVolumeClaim != nil:
		return p.pvcMount(v.PersistentVolumeClaim.ClaimName, v.PersistentVolumeClaim.ReadOnly)
	case v.Ephemeral != nil:
		return p.pvcMount(p.Name+"-"+v.Name, false)
	}

	dir := filepath.Join("volumes", v.Name)
	mount := sandbox.Mount{Source: filepath.Join(p.dir, dir)}
	projected := asProjected(v)
	if projected == nil {
		// This is an emptyDir, or storage that only a real cluster has, such as NFS. Both become an empty folder.
		return mount, p.writeFolder(dir, nil, nil)
	}
	// Being read-only also keeps a container from creating a symbolic link where the node writes.
	mount.ReadOnly = true
	files, err := p.projectedFiles(projected)
	if err != nil {
		return mount, err
	}
	if needsRefresh(projected) {
		p.refreshed[v.Name] = files
	}
	return mount, p.writeFolder(dir, files, projected.DefaultMode)
}

// hostPathMount returns the mount of a hostPath volume. The node's root directory is
// a folder that belongs to the cluster, so the path never reaches the user's own files.
func (p *pod) hostPathMount(source *corev1.HostPathVolumeSource) sandbox.Mount {
	pathType := ptr.Deref(source.Type, corev1.HostPathUnset)
	isDir := pathType == corev1.HostPathUnset || pathType == corev1.HostPathDirectory || pathType == corev1.HostPathDirectoryOrCreate
	return sandbox.Mount{Source: p.nodes.HostPaths, SubPath: path.Clean("/" + source.Path), File: !isDir}
}

// pvcMount returns the mount of the PersistentVolume that a PVC is bound to. Its errors have a kubelet's wording.
func (p *pod) pvcMount(name string, readOnly bool) (sandbox.Mount, error) {
	core := p.nodes.client.CoreV1()
	pvc, err := core.PersistentVolumeClaims(p.Namespace).Get(p.untilStop, name, metav1.GetOptions{})
	if err != nil {
		return sandbox.Mount{}, fmt.Errorf("error processing PVC %s/%s: failed to fetch PVC from API server: %w",
			p.Namespace, name, err)
	}
	if pvc.Status.Phase != corev1.ClaimBound {
		return sandbox.Mount{}, fmt.Errorf("error processing PVC %s/%s: PVC is not bound", p.Namespace, name)
	}
	if p.simulated {
		return sandbox.Mount{}, nil
	}
	volume, err := core.PersistentVolumes().Get(p.untilStop, pvc.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return sandbox.Mount{}, err
	}
	// A PersistentVolume of any other type than hostPath gets a folder of its own on the node.
	hostPath := cmp.Or(volume.Spec.HostPath, &corev1.HostPathVolumeSource{Path: "/volumes/" + string(volume.UID)})
	mount := p.hostPathMount(hostPath)
	mount.ReadOnly = readOnly
	return mount, nil
}

// etcFiles returns the files that a kubelet puts into each container's /etc.
func (p *pod) etcFiles() volumeFiles {
	// The cluster has no DNS server, so /etc/hosts lists the API server's names.
	hosts := fmt.Sprintf("127.0.0.1\tlocalhost\n::1\tlocalhost\n%s\t%s\n%s\t%s\n",
		p.ip, p.hostname(), controlplane.ServiceAddress.Addr(), strings.Join(controlplane.ServiceNames, " "))
	for _, alias := range p.Spec.HostAliases {
		hosts += alias.IP + "\t" + strings.Join(alias.Hostnames, " ") + "\n"
	}
	resolver := fmt.Sprintf("search %s.svc.cluster.local svc.cluster.local cluster.local\n", p.Namespace) +
		"nameserver 10.96.0.10\noptions ndots:5\n"
	return volumeFiles{
		"hosts":       {content: []byte(hosts)},
		"hostname":    {content: []byte(p.hostname() + "\n")},
		"resolv.conf": {content: []byte(resolver)},
	}
}

// writeFolder creates the folder dir, relative to the pod's own, and writes the files into it.
// No container may be able to write to the folder. It does nothing for a simulated pod.
func (p *pod) writeFolder(dir string, files volumeFiles, defaultMode *int32) error {
	if p.simulated {
		return nil
	}
	dir = filepath.Join(p.dir, dir)
	if err := sandbox.MakeDir(dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	uid, gid := sandbox.Owner()
	for name, file := range files {
		mode := fs.FileMode(ptr.Deref(cmp.Or(file.mode, defaultMode), 0o644)).Perm()
		// The container's only user owns every file, so the owner also gets the permissions of the group and of others.
		mode |= (mode<<3 | mode<<6) & 0o700
		// A running program never sees half a file, and a subPath mount keeps the old one, as on a kubelet.
		const partial = "..partial"
		err := errors.Join(
			root.MkdirAll(path.Dir(name), 0o755),
			root.WriteFile(partial, file.content, mode),
			root.Chmod(partial, mode),
			root.Chown(partial, uid, gid),
			root.Rename(partial, name))
		if err != nil {
			return err
		}
	}
	return nil
}

// mounts returns the container's mounts: /dev/shm, the files in /etc, and its volumeMounts. env is for subPathExpr.
func (c *container) mounts(env map[string]string) []sandbox.Mount {
	mounts := []sandbox.Mount{{Source: filepath.Join(c.pod.dir, "shm"), Target: "/dev/shm"}}
	for name := range c.pod.etcFiles() {
		mounts = append(mounts, sandbox.Mount{Source: filepath.Join(c.pod.dir, "etc"), SubPath: name, Target: "/etc/" + name})
	}
	for _, m := range c.VolumeMounts {
		mount := c.pod.volumes[m.Name]
		mount.Target = m.MountPath
		mount.ReadOnly = mount.ReadOnly || m.ReadOnly
		if subPath := cmp.Or(m.SubPath, expand(m.SubPathExpr, env)); subPath != "" {
			mount.SubPath = path.Join(mount.SubPath, path.Clean("/"+subPath))
		}
		mounts = append(mounts, mount)
	}
	return mounts
}
