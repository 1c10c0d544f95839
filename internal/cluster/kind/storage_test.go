package kind

import (
	"strings"
	"testing"
)

func TestSharedStorage(t *testing.T) {
	const (
		class = "kind: StorageClass\nmetadata: {name: standard}\nprovisioner: rancher.io/local-path\n" +
			"volumeBindingMode: WaitForFirstConsumer\n"
		account = "# as it was\nkind: ServiceAccount\nmetadata: {name: provisioner}\n"
		config  = "kind: ConfigMap\nmetadata: {name: local-path-config}\ndata: {config.json: '{\"nodePathMap\": []}', setup: mkdir"
		helper  = ", helperPod.yaml: '{spec: {containers: [{name: helper, image: shell}]}}'"
	)
	shared, changed, err := withSharedStorage(strings.NewReader(account + "---\n" + class + "---\n" + config + helper + "}"))
	check(t, err)
	for _, want := range []string{
		account, "volumeBindingMode: Immediate", "sharedFileSystemPath", "setup: mkdir", "image: shell", "operator: Exists",
	} {
		if !changed || !strings.Contains(string(shared), want) || strings.Contains(string(shared), "nodePathMap") {
			t.Errorf("want %q and no nodePathMap in:\n%s", want, shared)
		}
	}
	for name, manifest := range map[string]string{"no manifest": "", "another provisioner": class} {
		if _, changed, err := withSharedStorage(strings.NewReader(manifest)); changed || err != nil {
			t.Errorf("%s: changed is %v, %v", name, changed, err)
		}
	}
	for name, manifest := range map[string]string{"no helper pod": config + "}", "no YAML": "{"} {
		if _, _, err := withSharedStorage(strings.NewReader(manifest)); err == nil || !strings.Contains(err.Error(), storageManifest) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
