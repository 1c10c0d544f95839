package node

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
	"github.com/lifecycle/lifecycle/internal/model/shell"
)

// useToolboxIfEnough is for a container whose image is missing. If the container calls only programs that the toolbox
// image has, it makes the spec run it in that image. Otherwise it leaves the spec unchanged.
func (c *container) useToolboxIfEnough(spec *runSpec, command, args []string, env map[string]string) error {
	toolbox, err := c.pod.nodes.Images.Toolbox()
	if err != nil {
		return err
	}
	line := guessCommandLine(c.Image, command, args)
	system := shell.System{
		Env: env,
		Has: func(program string) bool {
			if !strings.Contains(program, "/") {
				program = "/usr/bin/" + program
			}
			f, err := sandbox.Tree(toolbox.Root).Open(program)
			return err == nil && f.Close() == nil
		},
		Read: func(file string) (string, bool) {
			if !path.IsAbs(file) {
				file = path.Join(cmp.Or(c.WorkingDir, "/"), file)
			}
			return readMounted(spec.mounts, path.Clean(file))
		},
	}
	if !system.CanRun(line) {
		return nil
	}
	spec.image = toolbox
	spec.idPrefix = cluster.ToolboxIDPrefix
	spec.command.Args = line
	// /bin/sh becomes bash. In the real image it may be BusyBox or bash, which both accept more syntax than the host's sh.
	spec.mounts = append(spec.mounts, sandbox.Mount{Source: toolbox.Root, SubPath: "bin/bash", Target: "/bin/sh", ReadOnly: true})
	return nil
}

// guessCommandLine returns the command line that a container would run, judging without its image. It returns nil if
// that depends on the image's entrypoint.
func guessCommandLine(image string, command, args []string) []string {
	line := slices.Concat(command, args)
	if len(line) == 0 {
		return nil
	}
	// Images keep these programs under many different paths, so any path is mapped to the toolbox's.
	switch base := path.Base(line[0]); base {
	case "sh", "ash", "dash":
		return append([]string{"/bin/sh"}, line[1:]...)
	case "bash", "kubectl":
		return append([]string{"/bin/" + base}, line[1:]...)
	}
	if len(command) > 0 {
		return line
	}
	// With only args, the entrypoint is unknown. An image that is named after kubectl is
	// assumed to have kubectl as its entrypoint.
	if repository, _, _ := strings.Cut(path.Base(image), ":"); strings.Contains(repository, "kubectl") {
		return append([]string{"/bin/kubectl"}, args...)
	}
	return nil
}

// readMounted returns the content of a file that the container would find on one of its mounts, such as a script from a
// ConfigMap.
func readMounted(mounts []sandbox.Mount, file string) (string, bool) {
	for _, m := range mounts {
		relative, ok := strings.CutPrefix(file+"/", path.Clean("/"+m.Target)+"/")
		if !ok {
			continue
		}
		f, err := sandbox.Tree(m.Source).Open(path.Join(m.SubPath, relative))
		if err != nil {
			continue
		}
		text, err := io.ReadAll(io.LimitReader(f, 2<<20))
		_ = f.Close()
		return string(text), err == nil
	}
	return "", false
}
