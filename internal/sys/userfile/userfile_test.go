package userfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

func TestErrorsBeginWithThePosition(t *testing.T) {
	dir := testfiles.Tree{}.Enter(t)
	outside := filepath.Join(filepath.Dir(dir), "a.yaml")
	for position, want := range map[userfile.Position]string{
		{}:                                      "",
		{File: "a.yaml"}:                        "a.yaml: ",
		{filepath.Join(dir, "a.yaml"), 3}:       "a.yaml:3: ",
		{outside, 3}:                            outside + ":3: ",
		{File: "https://me:p@ss@host/a.yaml"}:   "https://me:***@host/a.yaml: ",
		{File: "https://host:8443/me@1/a.yaml"}: "https://host:8443/me@1/a.yaml: ",
	} {
		if err := position.Errorf("%w", fs.ErrInvalid); err.Error() != want+"invalid argument" || !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("%+v gives %q, want it to begin with %q", position, err, want)
		}
	}
}

func TestRead(t *testing.T) {
	const limit = 1 << 20
	for name, test := range map[string]struct{ text, want, err string }{
		"UTF-8":            {text: "a: é\r\n", want: "a: é\r\n"},
		"UTF-8 with a BOM": {text: "\xef\xbb\xbfa: 1", want: "a: 1"},
		"UTF-16LE":         {text: "\xff\xfea\x00\xe9\x00", want: "aé"},
		"UTF-16BE":         {text: "\xfe\xff\x00a\x00\xe9", want: "aé"},
		"UTF-16, no BOM":   {text: "a\x00", err: "file:1: this is not UTF-8 text; save the file as UTF-8"},
		"Latin-1":          {text: "a: 1\nb: \xe9\n", err: "file:2: this is not UTF-8 text; save the file as UTF-8"},
		"at the limit":     {text: strings.Repeat("a", limit), want: strings.Repeat("a", limit)},
		"over the limit":   {text: strings.Repeat("a", limit+1), err: "file: it is larger than the limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			testfiles.Tree{"file": test.text}.Enter(t)
			got, err := userfile.ReadUpTo("file", limit)
			if string(got) != test.want || message(err) != test.err {
				t.Errorf("got %.40q, %v; want %.40q, %q", got, err, test.want, test.err)
			}
		})
	}
	if _, err := userfile.Read("absent"); !errors.Is(err, fs.ErrNotExist) || strings.Count(err.Error(), "absent") != 1 {
		t.Errorf("a missing file gives %v", err)
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestSlip(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\tb: 1":           "file:2: this line is indented with a tab",
		"a:\n  -\tb":           "file:2: this line is indented with a tab",
		"```yaml":              "file:1: this is a Markdown fence",
		"a:\u00a01\nb: 2":      "file:1: this line has a no-break space",
		"a:\n\u00a0 b: 1\nc:":  "file:2: this line has a no-break space",
		"a: x\ty\u00a0z\nb: [": "<nil>",
	} {
		if got := fmt.Sprint(userfile.ExplainYAMLError("file", strings.Split(text, "\n"))); !strings.HasPrefix(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestWrite(t *testing.T) {
	testfiles.Tree{"private": "old", "folder/file": ""}.Enter(t)
	if err := errors.Join(os.Chmod("private", 0o600), os.Symlink("private", "link")); err != nil {
		t.Fatal(err)
	}
	for path, written := range map[string]string{"new": "new", "link": "private"} {
		if err := userfile.Write(path, []byte("text")); err != nil || testfiles.Read(t, written) != "text" {
			t.Errorf("writing %s did not reach %s: %v", path, written, err)
		}
	}
	if info, err := os.Stat("private"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}
	for _, path := range []string{"folder", "absent/file"} {
		if got := message(userfile.Write(path, nil)); !strings.HasPrefix(got, "cannot write "+path+": ") {
			t.Errorf("writing %s gives %q", path, got)
		}
	}
	if names, _ := filepath.Glob("*"); strings.Join(names, " ") != "folder link new private" {
		t.Errorf("the folder holds %q", names)
	}
}
