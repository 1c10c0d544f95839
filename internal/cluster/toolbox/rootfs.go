package toolbox

import (
	"archive/tar"
	"bytes"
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

// layoutVersion must change with the layout, to retire cached copies.
const layoutVersion = 2

//go:embed list.sh
var listScript string

var required = strings.Fields("bash sh grep sed awk xargs cat date sleep")

// optional is the rest of coreutils, of which systems have different subsets, and a few companions.
var optional = strings.Fields(`[ arch b2sum base32 base64 basename basenc chgrp chmod chown cksum comm coreutils cp csplit
	cut dd df dir dircolors dirname du echo env expand expr factor false fmt fold groups head hostid id install
	join link ln logname ls md5sum mkdir mkfifo mknod mktemp mv nice nl nohup nproc numfmt od paste pathchk pr
	printenv printf ptx pwd readlink realpath rm rmdir seq sha1sum sha224sum sha256sum sha384sum sha512sum shred
	shuf sort split stat stty sum sync tac tail tee test timeout touch tr true truncate tsort tty uname unexpand
	uniq unlink vdir wc whoami yes egrep fgrep find hostname`)

// WriteRootFS writes the toolbox's root filesystem to w as a tar stream.
// kubectl is that program's absolute path on the machine, or its name.
func WriteRootFS(ctx context.Context, w io.Writer, machine Machine, kubectl string) error {
	places, err := locate(ctx, machine, kubectl)
	if err == nil {
		fs := newTree(w)
		fs.skeleton()
		err = cmp.Or(fs.copyFrom(ctx, machine, places), fs.err, fs.tar.Close())
	}
	if err != nil {
		return fmt.Errorf("building the toolbox image: %w", err)
	}
	return nil
}

// locate maps each of the machine's files to its paths in the image.
// A file has several where it is a multi-call program, as busybox is.
func locate(ctx context.Context, machine Machine, kubectl string) (map[string][]string, error) {
	var listing strings.Builder
	command := slices.Concat([]string{"sh", "-c", listScript, "list", kubectl}, required, optional)
	if err := machine(ctx, &listing, command...); err != nil {
		return nil, err
	}
	places := map[string][]string{}
	found := map[string]bool{}
	for line := range strings.Lines(listing.String()) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 3 {
			return nil, fmt.Errorf("unexpected line in the list of programs: %q", line)
		}
		kind, name, file := fields[0], fields[1], strings.TrimPrefix(fields[2], "/")
		found[name] = true
		var place string
		switch {
		case name == kubectl:
			place = "usr/bin/kubectl"
		case kind == "program":
			place = "usr/bin/" + name
		case strings.Contains(name, "/../"):
			// Found relative to its program, which moves to /usr/bin.
			place = "usr/lib/" + path.Base(name)
		default:
			place = name[1:]
		}
		if !found[place] {
			found[place] = true
			places[file] = append(places[file], place)
		}
	}
	for _, name := range append([]string{kubectl}, required...) {
		if !found[name] {
			return nil, fmt.Errorf("the program %s is not installed", name)
		}
	}
	return places, nil
}

// tree writes tar entries after their parent folders, and keeps the first error.
type tree struct {
	tar  *tar.Writer
	dirs map[string]bool
	err  error
}

func newTree(w io.Writer) *tree {
	return &tree{tar: tar.NewWriter(w), dirs: map[string]bool{".": true}}
}

func (fs *tree) skeleton() {
	for _, dir := range []string{"dev", "proc", "sys", "run", "root", "home"} {
		fs.dir(dir, 0o755)
	}
	fs.dir("tmp", 0o1777)
	fs.dir("var/tmp", 0o1777)
	fs.symlink("var/run", "../run")
	fs.symlink("bin", "usr/bin")
	fs.symlink("usr/local/bin/kubectl", "../../bin/kubectl")
	fs.file("etc/passwd", []byte("root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/tmp:/bin/false\n"))
	fs.file("etc/group", []byte("root:x:0:\nnogroup:x:65534:\n"))
	fs.file("etc/nsswitch.conf", []byte("passwd: files\ngroup: files\nhosts: files dns\n"))
}

func (fs *tree) copyFrom(ctx context.Context, machine Machine, places map[string][]string) error {
	r, w := io.Pipe()
	done := make(chan struct{})
	defer func() { _ = r.Close(); <-done }()
	go func() {
		defer close(done)
		command := append([]string{"tar", "-C", "/", "-cf", "-"}, slices.Sorted(maps.Keys(places))...)
		w.CloseWithError(machine(ctx, w, command...))
	}()

	files := tar.NewReader(r)
	for fs.err == nil {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			// The command's own verdict comes after the archive's end.
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err != nil {
			return err
		}
		names, content := places[header.Name], header.Name
		if header.Typeflag == tar.TypeLink {
			content = header.Linkname
		}
		if len(names) == 0 || len(places[content]) == 0 {
			return fmt.Errorf("tar sent %q, which was not asked for", header.Name)
		}
		if header.Typeflag != tar.TypeLink {
			fs.add(&tar.Header{Typeflag: tar.TypeReg, Name: names[0], Mode: 0o755, Size: header.Size}, files)
			names = names[1:]
		}
		// Not symbolic links: the Rust coreutils refuse to run unless their file has the name that they were called by.
		for _, name := range names {
			fs.add(&tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: places[content][0], Mode: 0o755}, nil)
		}
	}
	return nil
}

func (fs *tree) dir(name string, mode int64) {
	if !fs.dirs[name] {
		fs.dirs[name] = true
		fs.add(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode}, nil)
	}
}

func (fs *tree) symlink(name, target string) {
	fs.add(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}, nil)
}

func (fs *tree) file(name string, content []byte) {
	fs.add(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}, bytes.NewReader(content))
}

func (fs *tree) add(header *tar.Header, content io.Reader) {
	fs.dir(path.Dir(header.Name), 0o755)
	if fs.err == nil {
		fs.err = fs.tar.WriteHeader(header)
	}
	if fs.err == nil && content != nil {
		_, fs.err = io.Copy(fs.tar, content)
	}
}
