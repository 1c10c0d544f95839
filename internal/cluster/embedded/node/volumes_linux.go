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

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// file is part of a volume that the node fills.
type file struct {
	content []byte
	mode    *int32
}

// mountVolumes prepares the volumes that some container uses. For a simulated pod it only checks their sources.
func (p *pod) mountVolumes() error {
	for _, volume := range p.Spec.Volumes {
		used := slices.ContainsFunc(p.containers(), func(c *container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
		})
		if _, done := p.volumes[volume.Name]; done || !used {
			continue
		}
		mount, err := p.mountVolume(volume)
		if err != nil {
			return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
		}
		p.volumes[volume.Name] = mount
	}
	return errors.Join(p.write("shm", nil, nil), p.write("etc", p.etcFiles(), nil))
}

func (p *pod) mountVolume(v corev1.Volume) (sandbox.Mount, error) {
	var projected *corev1.ProjectedVolumeSource
	project := func(mode *int32, source corev1.VolumeProjection) {
		projected = &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
	}
	switch {
	case v.HostPath != nil:
		return p.hostPath(v.HostPath), nil
	case v.PersistentVolumeClaim != nil:
		return p.claim(v.PersistentVolumeClaim.ClaimName, v.PersistentVolumeClaim.ReadOnly)
	case v.Ephemeral != nil:
		return p.claim(p.Name+"-"+v.Name, false)
	case v.Projected != nil:
		projected = v.Projected
	case v.ConfigMap != nil:
		project(v.ConfigMap.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional,
		}})
	case v.Secret != nil:
		project(v.Secret.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.Secret.SecretName}, Items: v.Secret.Items, Optional: v.Secret.Optional,
		}})
	case v.DownwardAPI != nil:
		project(v.DownwardAPI.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}})
	}

	dir := filepath.Join("volumes", v.Name)
	// Read-only also means that no container can plant a link where we write.
	mount := sandbox.Mount{Source: filepath.Join(p.dir, dir), ReadOnly: projected != nil}
	if projected == nil {
		// An emptyDir, or storage that only a real cluster has.
		return mount, p.write(dir, nil, nil)
	}
	files := map[string]file{}
	for _, source := range projected.Sources {
		if err := p.project(source, files); err != nil {
			return mount, err
		}
	}
	return mount, p.write(dir, files, projected.DefaultMode)
}

// hostPath is a path on the node, whose root is a folder of the cluster's, not the host's.
func (p *pod) hostPath(source *corev1.HostPathVolumeSource) sandbox.Mount {
	kind := *cmp.Or(source.Type, new(corev1.HostPathUnset))
	isDir := kind == corev1.HostPathUnset || kind == corev1.HostPathDirectory || kind == corev1.HostPathDirectoryOrCreate
	return sandbox.Mount{Source: p.nodes.HostPaths, SubPath: path.Clean("/" + source.Path), File: !isDir}
}

func (p *pod) claim(name string, readOnly bool) (sandbox.Mount, error) {
	core := p.nodes.client.CoreV1()
	claim, err := core.PersistentVolumeClaims(p.Namespace).Get(p.running, name, metav1.GetOptions{})
	if err != nil {
		return sandbox.Mount{}, fmt.Errorf("error processing PVC %s/%s: failed to fetch PVC from API server: %w", p.Namespace, name, err)
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return sandbox.Mount{}, fmt.Errorf("error processing PVC %s/%s: PVC is not bound", p.Namespace, name)
	}
	if !p.real {
		return sandbox.Mount{}, nil
	}
	volume, err := core.PersistentVolumes().Get(p.running, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return sandbox.Mount{}, err
	}
	mount := p.hostPath(cmp.Or(volume.Spec.HostPath, &corev1.HostPathVolumeSource{Path: "/volumes/" + string(volume.UID)}))
	mount.ReadOnly = readOnly
	return mount, nil
}

func (p *pod) project(source corev1.VolumeProjection, files map[string]file) error {
	pick := func(data map[string][]byte, items []corev1.KeyToPath, optional *bool, noKey string) error {
		if len(items) == 0 {
			for key, content := range data {
				files[key] = file{content: content}
			}
		}
		for _, item := range items {
			if content, ok := data[item.Key]; ok {
				files[item.Path] = file{content, item.Mode}
			} else if !isTrue(optional) {
				return fmt.Errorf("%s: %s", noKey, item.Key)
			}
		}
		return nil
	}
	switch {
	case source.ConfigMap != nil:
		s := source.ConfigMap
		data, err := p.configMap(p.running, s.Name, s.Optional)
		return cmp.Or(err, pick(data, s.Items, s.Optional, "configmap references non-existent config key"))
	case source.Secret != nil:
		s := source.Secret
		data, err := p.secret(p.running, s.Name, s.Optional)
		return cmp.Or(err, pick(data, s.Items, s.Optional, "references non-existent secret key"))
	case source.DownwardAPI != nil:
		for _, item := range source.DownwardAPI.Items {
			if item.FieldRef != nil {
				files[item.Path] = file{[]byte(p.field(item.FieldRef.FieldPath)), item.Mode}
			} else if item.ResourceFieldRef != nil {
				files[item.Path] = file{[]byte(p.resourceField(item.ResourceFieldRef, "")), item.Mode}
			}
		}
	case source.ServiceAccountToken != nil:
		token, err := p.token(source.ServiceAccountToken)
		if err != nil {
			return fmt.Errorf("failed to fetch token: %w", err)
		}
		files[source.ServiceAccountToken.Path] = file{content: []byte(token)}
	}
	return nil
}

func (p *pod) token(source *corev1.ServiceAccountTokenProjection) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: p.Name, UID: p.UID},
	}}
	if source.Audience != "" {
		request.Spec.Audiences = []string{source.Audience}
	}
	reply, err := p.nodes.client.CoreV1().ServiceAccounts(p.Namespace).CreateToken(p.running, p.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return reply.Status.Token, nil
}

func (p *pod) hostname() string {
	name := cmp.Or(p.Spec.Hostname, p.Name)
	return strings.TrimRight(name[:min(len(name), 63)], "-.")
}

func (p *pod) etcFiles() map[string]file {
	// There is no name server, so the API server's names are listed here.
	hosts := fmt.Sprintf("127.0.0.1\tlocalhost\n::1\tlocalhost\n%s\t%s\n%s\t%s\n",
		p.ip, p.hostname(), controlplane.ServiceAddress.Addr(), strings.Join(controlplane.ServiceNames, " "))
	for _, alias := range p.Spec.HostAliases {
		hosts += alias.IP + "\t" + strings.Join(alias.Hostnames, " ") + "\n"
	}
	resolver := fmt.Sprintf("search %s.svc.cluster.local svc.cluster.local cluster.local\nnameserver 10.96.0.10\noptions ndots:5\n", p.Namespace)
	return map[string]file{
		"hosts": {content: []byte(hosts)}, "hostname": {content: []byte(p.hostname() + "\n")}, "resolv.conf": {content: []byte(resolver)},
	}
}

// write makes a folder with files in the pod's own, before any container runs.
func (p *pod) write(dir string, files map[string]file, defaultMode *int32) error {
	if !p.real {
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
	for name, f := range files {
		mode := fs.FileMode(*cmp.Or(f.mode, defaultMode, new(int32(0o644)))).Perm()
		// The container's user owns every file, and may do what anyone may.
		mode |= (mode<<3 | mode<<6) & 0o700
		err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, f.content, mode), root.Chmod(name, mode), root.Chown(name, uid, gid))
		if err != nil {
			return err
		}
	}
	return nil
}

// mounts returns what the container sees besides its image.
func (c *container) mounts(env map[string]string) []sandbox.Mount {
	mounts := []sandbox.Mount{{Source: filepath.Join(c.pod.dir, "shm"), Target: "/dev/shm"}}
	for name := range c.pod.etcFiles() {
		mounts = append(mounts, sandbox.Mount{Source: filepath.Join(c.pod.dir, "etc"), SubPath: name, Target: "/etc/" + name})
	}
	for _, m := range c.VolumeMounts {
		mount := c.pod.volumes[m.Name]
		mount.Target, mount.ReadOnly = m.MountPath, mount.ReadOnly || m.ReadOnly
		if subPath := cmp.Or(m.SubPath, expand(m.SubPathExpr, env)); subPath != "" {
			mount.SubPath = path.Join(mount.SubPath, path.Clean("/"+subPath))
		}
		mounts = append(mounts, mount)
	}
	return mounts
}
