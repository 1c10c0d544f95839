package node

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// refreshInterval is how often the ConfigMaps and Secrets of a long-running pod's volumes are read again.
const refreshInterval = time.Second

// refreshVolumes keeps the pod's ConfigMap and Secret volumes up to date until it is asked to stop. Many a webhook server
// writes its own certificate into a Secret, and then waits for the file.
func (p *pod) refreshVolumes() {
	for len(p.refreshed) > 0 && sleep(p.untilStop, refreshInterval) {
		for _, volume := range p.Spec.Volumes {
			if _, isRefreshed := p.refreshed[volume.Name]; isRefreshed {
				_ = p.refreshVolume(volume) // As on a kubelet, the files stay as they are if a source is gone.
			}
		}
	}
}

func (p *pod) refreshVolume(volume corev1.Volume) error {
	projected := asProjected(volume)
	files, err := p.projectedFiles(projected)
	old := p.refreshed[volume.Name]
	if err != nil || maps.EqualFunc(files, old, func(a, b volumeFile) bool { return bytes.Equal(a.content, b.content) }) {
		return err
	}
	dir := filepath.Join("volumes", volume.Name)
	errs := []error{p.writeFolder(dir, files, projected.DefaultMode)}
	for name := range old {
		if _, stays := files[name]; !stays {
			errs = append(errs, os.Remove(filepath.Join(p.dir, dir, name)))
		}
	}
	p.refreshed[volume.Name] = files
	return errors.Join(errs...)
}

// needsRefresh reports whether a volume's files can change. One with a token is left alone, since each read makes a new one.
func needsRefresh(volume *corev1.ProjectedVolumeSource) bool {
	isObject := func(source corev1.VolumeProjection) bool { return source.ConfigMap != nil || source.Secret != nil }
	isToken := func(source corev1.VolumeProjection) bool { return source.ServiceAccountToken != nil }
	return slices.ContainsFunc(volume.Sources, isObject) && !slices.ContainsFunc(volume.Sources, isToken)
}
