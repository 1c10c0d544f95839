package toolbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func scriptAsKubectl(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "kube ctl é")
	if err := os.WriteFile(path, []byte("#!/bin/sh\necho kubectl \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProgramsRunWithNothingElse(t *testing.T) {
	kubectl, cache, root := scriptAsKubectl(t), t.TempDir(), t.TempDir()
	rootFS := must(HostRootFS(t.Context(), kubectl, cache))(t)
	must(exec.Command("tar", "-C", root, "-xf", rootFS).Output())(t)

	cmd := exec.Command("/bin/bash", "-ec", `sleep 0; date >/tmp/now; whoami
		echo a b | grep a | sed s/a/c/ | awk '{print $1}' | xargs /bin/kubectl; /usr/local/bin/kubectl d | cat`)
	cmd.Dir, cmd.Env = "/", Config().Env
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Chroot:      root,
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	// xargs gives its command /dev/null, which a container's runtime provides.
	if err := os.WriteFile(filepath.Join(root, "dev/null"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "root\nkubectl c\nkubectl d\n" {
		t.Errorf("got %q, %v", out, err)
	}

	built := must(os.Stat(rootFS))(t)
	again := must(os.Stat(must(HostRootFS(t.Context(), kubectl, cache))(t)))(t)
	if !os.SameFile(built, again) {
		t.Error("the second call built it again")
	}
}

func TestAProgramOfManyNamesIsAFileUnderEach(t *testing.T) {
	first, root := scriptAsKubectl(t), t.TempDir()
	must(0, os.Link(first, first+"2"))(t)
	// Its host has a hard link, and a symbolic one.
	machine := func(ctx context.Context, stdout io.Writer, command ...string) error {
		if command[0] == "sh" {
			must(fmt.Fprintf(stdout, "program\thard\t%s2\nprogram\tsymbolic\t%[1]s\n", first))(t)
		}
		return Host(ctx, stdout, command...)
	}
	var rootFS bytes.Buffer
	must(0, WriteRootFS(t.Context(), &rootFS, machine, first))(t)
	unpack := exec.Command("tar", "-C", root, "-x")
	unpack.Stdin = &rootFS
	must(unpack.Output())(t)
	for _, name := range []string{"hard", "symbolic"} {
		info := must(os.Lstat(filepath.Join(root, "usr/bin", name)))(t)
		if !os.SameFile(info, must(os.Lstat(filepath.Join(root, "usr/bin/kubectl")))(t)) {
			t.Errorf("%s is a %s of its own", name, info.Mode())
		}
	}
}

func TestEveryFormOfLddsOutput(t *testing.T) {
	dir := t.TempDir()
	ldd := `#!/bin/sh
printf '\t%s\n' 'linux-vdso.so.1 (0x1)' 'libc.so.6 => /usr/libc.so.6 (0x2)' '/usr/ld.so => /usr/lib64/ld.so (0x3)' \
  '/usr/musl.so (0x4)' 'libx.so => not found'
`
	if err := os.WriteFile(filepath.Join(dir, "ldd"), []byte(ldd), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	var libraries []string
	for line := range strings.Lines(string(must(exec.Command("sh", "-c", listScript, "list", "sh").Output())(t))) {
		if fields := strings.Split(line, "\t"); fields[0] == "library" {
			libraries = append(libraries, fields[1])
		}
	}
	if got := strings.Join(libraries, " "); got != "/usr/ld.so /usr/libc.so.6 /usr/musl.so" {
		t.Errorf("got %s", got)
	}
}

func TestMissingKubectlIsNamed(t *testing.T) {
	err := WriteRootFS(t.Context(), io.Discard, Host, "/no/such/kubectl")
	if err == nil || !strings.Contains(err.Error(), "/no/such/kubectl is not installed") {
		t.Errorf("got %v", err)
	}
}

func TestArchiveIsAnImage(t *testing.T) {
	var rootFS, archive bytes.Buffer
	if err := WriteRootFS(t.Context(), &rootFS, Host, scriptAsKubectl(t)); err != nil {
		t.Fatal(err)
	}
	if err := WriteArchive(&archive, rootFS.Bytes(), "arm64"); err != nil {
		t.Fatal(err)
	}
	tag := must(name.NewTag(cluster.ToolboxImage))(t)
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	image := must(tarball.Image(open, &tag))(t)
	if config := must(image.ConfigFile())(t); config.Architecture != "arm64" || config.Config.Entrypoint[0] != "kubectl" {
		t.Errorf("config: %+v", config)
	}
	layer := must(must(image.Layers())(t)[0].Uncompressed())(t)
	if !bytes.Equal(must(io.ReadAll(layer))(t), rootFS.Bytes()) {
		t.Error("the layer is not the root filesystem")
	}
}
