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

// storageManifest is what kind applies to give a cluster local-path-provisioner and its class.
const storageManifest = "/kind/manifests/default-storage.yaml"

// shareStorage has the default class bind at once and take every access mode, as embedded's does.
// As it comes, it waits for a pod and refuses ReadWriteMany, and either would time out an install.
func (n node) shareStorage(ctx context.Context) error {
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

// withSharedStorage rewrites a storage manifest, unless it is for another provisioner.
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
			document, err = rewrite(document, func(class *storagev1.StorageClass) error {
				class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
				return nil
			})
		case object.Kind == "ConfigMap" && object.Name == "local-path-config":
			document, err = rewrite(document, shareFolder)
			changed = true
		}
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", storageManifest, err)
		}
		shared = fmt.Appendf(shared, "---\n%s\n", document)
	}
}

// shareFolder tells the provisioner that every node has the volumes' folder, which is so of one node.
func shareFolder(config *corev1.ConfigMap) error {
	const helperKey = "helperPod.yaml"
	// The pods that make and remove a volume now pass the scheduler, and a chart may have tainted the node.
	helper, err := rewrite([]byte(config.Data[helperKey]), func(pod *corev1.Pod) error {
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

func rewrite[T any](document []byte, change func(*T) error) ([]byte, error) {
	var object T
	if err := yaml.Unmarshal(document, &object); err != nil {
		return nil, err
	}
	if err := change(&object); err != nil {
		return nil, err
	}
	return yaml.Marshal(object)
}
