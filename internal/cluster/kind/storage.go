package kind

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// storageManifest is the file in the node that kind applies to install local-path-provisioner and the default
// StorageClass.
const storageManifest = "/kind/manifests/default-storage.yaml"

// configureStorage edits storageManifest so that the default StorageClass binds PVCs at once and accepts every access
// mode, as on the embedded cluster. kind's own class waits for a pod and refuses ReadWriteMany, and either would make
// some installs time out.
func (n node) configureStorage(ctx context.Context) error {
	var stock bytes.Buffer
	if err := n.exec(ctx, nil, &stock, "sh", "-c", `[ ! -e "$1" ] || cat "$1"`, "read", storageManifest); err != nil {
		return err
	}
	shared, changed, err := withSharedStorage(&stock)
	if err != nil || !changed {
		return err
	}
	return n.writeFile(ctx, storageManifest, bytes.NewReader(shared))
}

// withSharedStorage returns the manifest with the changes that configureStorage describes. changed is false if the
// manifest is not that of local-path-provisioner, and the result must then be ignored.
func withSharedStorage(manifest io.Reader) (shared []byte, changed bool, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(manifest))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return shared, changed, nil
		}
		var object metav1.PartialObjectMetadata
		if err == nil {
			err = yaml.Unmarshal(document, &object)
		}
		switch {
		case err != nil:
		case object.Kind == "StorageClass":
			document, err = editYAML(document, func(class *storagev1.StorageClass) error {
				class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
				return nil
			})
		case object.Kind == "ConfigMap" && object.Name == "local-path-config":
			document, err = editYAML(document, useSharedFolder)
			changed = true
		}
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", storageManifest, err)
		}
		shared = fmt.Appendf(shared, "---\n%s\n", document)
	}
}

// useSharedFolder edits the provisioner's ConfigMap to say that all nodes share the folder with the volumes. That is
// true of a cluster with one node, and makes the provisioner accept ReadWriteMany.
func useSharedFolder(config *corev1.ConfigMap) error {
	const helperKey = "helperPod.yaml"
	// With a shared folder, the helper pods that create and delete volumes go through the scheduler.
	// They must tolerate any taint, because a chart may have tainted the node.
	helper, err := editYAML([]byte(config.Data[helperKey]), func(pod *corev1.Pod) error {
		if len(pod.Spec.Containers) == 0 {
			return errors.New("the provisioner has no " + helperKey)
		}
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		return nil
	})
	if err != nil {
		return err
	}
	config.Data[helperKey] = string(helper)
	config.Data["config.json"] = `{"sharedFileSystemPath": "/var/local-path-provisioner"}`
	return nil
}

// editYAML decodes a YAML document as a T, calls change on it, and encodes the result.
func editYAML[T any](document []byte, change func(*T) error) ([]byte, error) {
	var object T
	if err := yaml.Unmarshal(document, &object); err != nil {
		return nil, err
	}
	if err := change(&object); err != nil {
		return nil, err
	}
	return yaml.Marshal(object)
}
