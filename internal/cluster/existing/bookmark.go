package existing

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

const bookmarkFile = "existing.json"

// bookmark records which kubeconfig files and context a run used, so that "lifecycle clean" can find the same cluster from
// another working directory and environment. It holds no credentials.
type bookmark struct {
	Kubeconfigs   []string
	Context, Host string
}

// SaveBookmark writes a file into dir that records which kubeconfig files, context and API server the options select.
func SaveBookmark(dir string, opts cluster.Options) error {
	rules := rulesFor(opts)
	config, name, err := load(rules, opts.KubeContext)
	if err != nil {
		return err
	}
	b := bookmark{Context: name, Host: config.Host}
	for _, file := range rules.GetLoadingPrecedence() {
		if file, err = filepath.Abs(file); err != nil {
			return err
		}
		b.Kubeconfigs = append(b.Kubeconfigs, file)
	}
	text, _ := json.Marshal(b) // it holds only strings
	return os.WriteFile(filepath.Join(dir, bookmarkFile), text, 0o600)
}

// Reconnect connects to the cluster that SaveBookmark recorded in dir. It also returns the name of the kubeconfig context.
func Reconnect(ctx context.Context, dir string) (cluster.Cluster, string, error) {
	var b bookmark
	text, err := os.ReadFile(filepath.Join(dir, bookmarkFile))
	if err == nil {
		err = json.Unmarshal(text, &b)
	}
	if err != nil {
		return nil, "", err
	}
	config, _, err := load(&clientcmd.ClientConfigLoadingRules{Precedence: b.Kubeconfigs}, b.Context)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", strings.Join(b.Kubeconfigs, ", "), err)
	}
	if config.Host != b.Host {
		return nil, "", fmt.Errorf("the context %q now leads to %s, not to %s", b.Context, config.Host, b.Host)
	}
	c, err := connect(ctx, config, b.Context)
	return c, b.Context, err
}
