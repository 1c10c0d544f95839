package toolbox

import (
	"archive/tar"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// layoutVersion is part of the cache key. Increase it whenever the layout of the root filesystem changes.
const layoutVersion = 2

// listScript prints where the named programs and their libraries are on a machine.
//
//go:embed list.sh
var listScript string

// requiredPrograms must be installed on the machine, as must kubectl.
var requiredPrograms = strings.Fields("bash sh grep sed awk xargs cat date sleep")

// optionalPrograms are copied if the machine has them. They are the rest of coreutils, of which systems have different
// subsets, and a few related tools.
var optionalPrograms = strings.Fields(`[ arch b2sum base32 base64 basename basenc chgrp chmod chown cksum comm coreutils cp csplit
	cut dd df dir dircolors dirname du echo env expand expr factor false fmt fold groups head hostid id install
	join link ln logname ls md5sum mkdir mkfifo mknod mktemp mv nice nl nohup nproc numfmt od paste pathchk pr
	printenv printf ptx pwd readlink realpath rm rmdir seq sha1sum sha224sum sha256sum sha384sum sha512sum shred
	shuf sort split stat stty sum sync tac tail tee test timeout touch tr true truncate tsort tty uname unexpand
	uniq unlink vdir wc whoami yes egrep fgrep find hostname`)

// WriteRootFS writes the toolbox's root filesystem to w as a tar stream.
// kubectl is that program's absolute path on the machine, or its name.
func WriteRootFS(ctx context.Context, w io.Writer, machine Machine, kubectl string) error {
	files, err := findFiles(ctx, machine, kubectl)
	if err == nil {
		rootFS := newTarWriter(w)
		addBaseFiles(rootFS)
		err = cmp.Or(files.copy(ctx, machine, rootFS), rootFS.close())
	}
	if err != nil {
		return fmt.Errorf("building the toolbox image: %w", err)
	}
	return nil
}

// fileMap maps the path of each file to copy from the machine to its paths in the image. No path has a leading slash.
// A multi-call program, such as busybox, has several paths in the image.
type fileMap map[string][]string

// findFiles asks the machine where the programs and their libraries are. It fails if a required program is missing.
func findFiles(ctx context.Context, machine Machine, kubectl string) (fileMap, error) {
	var listing strings.Builder
	command := slices.Concat([]string{"sh", "-c", listScript, "list", kubectl}, requiredPrograms, optionalPrograms)
	if err := machine(ctx, &listing, command...); err != nil {
		return nil, err
	}
	files := fileMap{}
	installed := map[string]bool{}
	usedInImage := map[string]bool{}
	for line := range strings.Lines(listing.String()) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 3 {
			return nil, fmt.Errorf("unexpected line in the list of programs: %q", line)
		}
		kind, name, source := fields[0], fields[1], strings.TrimPrefix(fields[2], "/")
		installed[name] = true
		target := pathInImage(kind, name, kubectl)
		if !usedInImage[target] {
			usedInImage[target] = true
			files[source] = append(files[source], target)
		}
	}
	for _, name := range append([]string{kubectl}, requiredPrograms...) {
		if !installed[name] {
			return nil, fmt.Errorf("the program %s is not installed", name)
		}
	}
	return files, nil
}

// pathInImage returns where a program or a library that list.sh printed goes in the image.
func pathInImage(kind, name, kubectl string) string {
	switch {
	case name == kubectl:
		return "usr/bin/kubectl"
	case kind == "program":
		return "usr/bin/" + name
	case strings.Contains(name, "/../"):
		// The program finds this library relative to itself, and the program moves to /usr/bin.
		return "usr/lib/" + path.Base(name)
	}
	return name[1:]
}

// addBaseFiles adds the folders, links and files in /etc that programs expect on any Linux system.
func addBaseFiles(rootFS *tarWriter) {
	for _, dir := range []string{"dev", "proc", "sys", "run", "root", "home"} {
		rootFS.addDir(dir, 0o755)
	}
	rootFS.addDir("tmp", 0o1777)
	rootFS.addDir("var/tmp", 0o1777)
	rootFS.addSymlink("var/run", "../run")
	rootFS.addSymlink("bin", "usr/bin")
	rootFS.addSymlink("usr/local/bin/kubectl", "../../bin/kubectl")
	rootFS.addFile("etc/passwd", []byte("root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/tmp:/bin/false\n"))
	rootFS.addFile("etc/group", []byte("root:x:0:\nnogroup:x:65534:\n"))
	rootFS.addFile("etc/nsswitch.conf", []byte("passwd: files\ngroup: files\nhosts: files dns\n"))
}

// copy runs tar on the machine, and adds each file that it sends to rootFS.
func (m fileMap) copy(ctx context.Context, machine Machine, rootFS *tarWriter) error {
	r, w := io.Pipe()
	commandEnded := make(chan struct{})
	defer func() {
		_ = r.Close()
		<-commandEnded
	}()
	go func() {
		defer close(commandEnded)
		command := append([]string{"tar", "-C", "/", "-cf", "-"}, slices.Sorted(maps.Keys(m))...)
		w.CloseWithError(machine(ctx, w, command...))
	}()

	entries := tar.NewReader(r)
	for rootFS.err == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// If the command failed, its error comes through the pipe after the end of the archive.
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err != nil {
			return err
		}
		if err := m.copyEntry(header, entries, rootFS); err != nil {
			return err
		}
	}
	return nil
}

// copyEntry adds one file to rootFS, under each of its paths in the image.
func (m fileMap) copyEntry(header *tar.Header, content io.Reader, rootFS *tarWriter) error {
	targets := m[header.Name]
	// original is the file whose entry has the content. For a hard link, that is an earlier entry.
	original := header.Name
	if header.Typeflag == tar.TypeLink {
		original = header.Linkname
	}
	if len(targets) == 0 || len(m[original]) == 0 {
		return fmt.Errorf("tar sent %q, which was not asked for", header.Name)
	}
	if header.Typeflag != tar.TypeLink {
		rootFS.add(&tar.Header{Typeflag: tar.TypeReg, Name: targets[0], Mode: 0o755, Size: header.Size}, content)
		targets = targets[1:]
	}
	// These are hard links, because the Rust coreutils refuse to run unless their file has the name that they were called by.
	for _, target := range targets {
		rootFS.add(&tar.Header{Typeflag: tar.TypeLink, Name: target, Linkname: m[original][0], Mode: 0o755}, nil)
	}
	return nil
}
