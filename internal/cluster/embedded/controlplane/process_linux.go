package controlplane

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// component describes how to run one Kubernetes program of the control plane.
type component struct {
	// name is the program's file name.
	name  string
	flags []string
	// files maps file names to contents. The files are written into the program's working directory.
	files  map[string][]byte
	mounts []sandbox.Mount
	stdout io.Writer
	// lifetime is set only for an optional component, which is killed when that context ends.
	// If any other component exits, the whole cluster fails.
	lifetime context.Context
}

// startAsAPIClient starts a component with a kubeconfig for its usual user, such as system:kube-scheduler.
func (p *Plane) startAsAPIClient(c component) error {
	config, err := p.ClientConfig("system:" + c.name)
	if err != nil {
		return err
	}
	config.Host = "https://" + apiAddress.String()
	if c.files["kubeconfig"], err = clientcmd.Write(Kubeconfig(config)); err != nil {
		return err
	}
	c.files["ca.crt"] = p.ca.pem()
	c.flags = append(c.flags, "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=2000", "--kube-api-burst=4000")
	return p.startComponent(c)
}

// startComponent starts a component in a sandbox. A component is confined like a pod, because it acts
// on untrusted objects from the chart.
func (p *Plane) startComponent(c component) error {
	root, err := p.newComponentRoot(c)
	if err != nil {
		return err
	}
	program := filepath.Join(p.options.Binaries, c.name)
	mounts := append(c.mounts, sandbox.Mount{Source: program, Target: "/" + c.name, ReadOnly: true})
	// conda-forge's builds need the host's dynamic loader.
	for _, libraries := range []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64"} {
		if _, err := os.Stat(libraries); err == nil {
			mounts = append(mounts, sandbox.Mount{Source: libraries, Target: libraries, ReadOnly: true})
		}
	}
	for name, isOn := range p.options.FeatureGates {
		c.flags = append(c.flags, fmt.Sprintf("--feature-gates=%s=%t", name, isOn))
	}
	log := &logTail{}
	process, err := sandbox.Start(sandbox.Spec{
		Command: sandbox.Command{
			Args: append([]string{"/" + c.name}, c.flags...),
			Env:  []string{"SSL_CERT_FILE=/ca.crt", "GOGC=200", "GOMEMLIMIT=1GiB"},
			UID:  1,
			GID:  1,
		},
		Root:    root,
		Network: p.network,
		Mounts:  mounts,
		Stdout:  c.stdout,
		Stderr:  log,
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	if c.lifetime != nil {
		context.AfterFunc(c.lifetime, func() { process.Signal(syscall.SIGKILL) })
		return nil
	}
	p.logs.Store(c.name, log)
	go func() {
		code := process.ExitCode()
		p.fail(fmt.Errorf("%s exited with status %d:\n%s", c.name, code, log))
	}()
	return nil
}

// newComponentRoot returns a root file system that holds only the component's files.
func (p *Plane) newComponentRoot(c component) (*sandbox.Root, error) {
	dir := filepath.Join(p.options.Dir, fmt.Sprint(c.name, "-", p.componentCount.Add(1)))
	image := filepath.Join(dir, "image")
	if err := sandbox.MakeDir(image); err != nil {
		return nil, err
	}
	for name, content := range c.files {
		if err := os.WriteFile(filepath.Join(image, name), content, 0o644); err != nil {
			return nil, err
		}
	}
	return sandbox.NewRoot(image, filepath.Join(dir, "container"))
}

// logTailBytes is how much of a component's log a logTail keeps.
const logTailBytes = 2048

// logTail keeps the end of a component's log, for the error message if the component fails.
type logTail struct {
	mu   sync.Mutex
	text []byte
}

func (t *logTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-logTailBytes):]
	return len(p), nil
}

func (t *logTail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}
