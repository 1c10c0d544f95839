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

// bookmark is the way back to a cluster from another folder and environment. It holds no credentials.
type bookmark struct {
	Kubeconfigs   []string
	Context, Host string
}

// Bookmark notes in a folder which cluster the options lead to.
func Bookmark(dir string, opts cluster.Options) error {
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
	text, _ := json.Marshal(b) // strings always can be
	return os.WriteFile(filepath.Join(dir, bookmarkFile), text, 0o600)
}

// Return connects to the cluster of a folder's Bookmark, and returns its context's name.
func Return(ctx context.Context, dir string) (cluster.Cluster, string, error) {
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
