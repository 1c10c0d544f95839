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

// useToolbox gives the plan the toolbox in place of a missing image, if the container needs nothing else.
func (c *container) useToolbox(p *plan, command, args []string, env map[string]string) error {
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
			return readMounted(p.mounts, path.Clean(file))
		},
	}
	if !system.CanRun(line) {
		return nil
	}
	p.image, p.idPrefix, p.command.Args = toolbox, cluster.ToolboxIDPrefix, line
	// The real image's sh may be BusyBox's or bash, which accept more than the host's.
	p.mounts = append(p.mounts, sandbox.Mount{Source: toolbox.Root, SubPath: "bin/bash", Target: "/bin/sh", ReadOnly: true})
	return nil
}

// guessCommandLine says what a container would run, without its image to look at. It may return nil.
func guessCommandLine(image string, command, args []string) []string {
	line := slices.Concat(command, args)
	if len(line) == 0 {
		return nil
	}
	// Images keep these in many places.
	switch base := path.Base(line[0]); base {
	case "sh", "ash", "dash":
		return append([]string{"/bin/sh"}, line[1:]...)
	case "bash", "kubectl":
		return append([]string{"/bin/" + base}, line[1:]...)
	}
	if len(command) > 0 {
		return line
	}
	if repository, _, _ := strings.Cut(path.Base(image), ":"); strings.Contains(repository, "kubectl") {
		return append([]string{"/bin/kubectl"}, args...)
	}
	return nil
}

// readMounted returns a file that the container would find on a volume.
func readMounted(mounts []sandbox.Mount, file string) (string, bool) {
	for _, m := range mounts {
		rest, ok := strings.CutPrefix(file+"/", path.Clean("/"+m.Target)+"/")
		if !ok {
			continue
		}
		f, err := sandbox.Tree(m.Source).Open(path.Join(m.SubPath, rest))
		if err != nil {
			continue
		}
		text, err := io.ReadAll(io.LimitReader(f, 2<<20))
		_ = f.Close()
		return string(text), err == nil
	}
	return "", false
}
