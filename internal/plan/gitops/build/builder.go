// Package build runs kustomize as Flux does, and remembers which files gave and shaped each object.
//
// It writes no file, clones no repository and runs no plugin.
package build

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/sys/child"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// processName is the name under which this program runs itself again to build. The builds need a process of their own,
// because kustomize's library writes to os.Stderr, downloads through http.DefaultTransport and keeps its schema in a global.
const processName = "lifecycle-flux-build"

const maxFileSize = 64 << 20

// request is one build.
type request struct {
	Options
	// Skipped are files and folders that count as unlisted, whichever kustomization lists them.
	Skipped []string
}

// reply is the outcome of one build. With an Error, Layout still tells what was read until then.
type reply struct {
	Objects []Object
	Layout  Layout
	// Repositories are the entries that name another git repository, and were left out.
	Repositories []string
	Error        string
}

// init turns the process into the builder if it was started under processName. Doing this in init and not in main
// makes it work in any program that imports this package, including a user's Go test.
func init() {
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	http.DefaultTransport = download.NewTransport(nil, maxFileSize)
	_ = os.Unsetenv("PATH") // after a failed download, kustomize would try the address with git
	requests := json.NewDecoder(os.Stdin)
	for {
		var next request
		if requests.Decode(&next) != nil {
			os.Exit(0)
		}
		_ = json.NewEncoder(os.Stdout).Encode(next.run()) // the parent reports a reply that is incomplete
	}
}

// Builder builds kustomizations, each only once. Its zero value is ready to use. It is not safe for concurrent use.
type Builder struct {
	process *process
	replies map[string]reply
}

// process is the running child.
type process struct {
	requests, replies *os.File
	decoder           *json.Decoder
	stderr            bytes.Buffer
	ended             chan error
}

func startProcess() (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), requests.Close())
	}
	p := &process{requests: requests, replies: replies, decoder: json.NewDecoder(replies), ended: make(chan error, 1)}
	go func() {
		err := child.Run(&exec.Cmd{Path: self, Args: []string{processName}, Stdin: stdin, Stdout: stdout, Stderr: &p.stderr})
		p.ended <- errors.Join(err, stdin.Close(), stdout.Close())
	}()
	return p, nil
}

// Close ends the child process, if there is one. The builder can still be used afterwards.
func (b *Builder) Close() { _ = b.stop() }

// stop ends the child process, and returns how it ended.
func (b *Builder) stop() error {
	p := b.process
	if p == nil {
		return nil
	}
	b.process = nil
	if err := errors.Join(p.requests.Close(), <-p.ended, p.replies.Close()); err != nil {
		firstLine, _, _ := strings.Cut(p.stderr.String(), "\n")
		return fmt.Errorf("%w: %s", err, firstLine)
	}
	return nil
}

// send returns the child's reply to a request.
func (b *Builder) send(r request) (reply, error) {
	text, err := json.Marshal(r)
	if err != nil {
		return reply{}, err
	}
	answer, known := b.replies[string(text)]
	if known {
		return answer, answer.err()
	}
	if b.process == nil {
		if b.process, err = startProcess(); err != nil {
			return reply{}, fmt.Errorf("running kustomize: %w", err)
		}
	}
	if _, err = b.process.requests.Write(text); err == nil {
		err = b.process.decoder.Decode(&answer)
	}
	if err != nil {
		return reply{}, fmt.Errorf("running kustomize: %w", errors.Join(b.stop(), err))
	}
	if b.replies == nil {
		b.replies = map[string]reply{}
	}
	b.replies[string(text)] = answer
	return answer, answer.err()
}

func (r reply) err() error {
	err := errors.New(userfile.WithoutPasswords(r.Error))
	switch {
	case r.Error == "":
		return nil
	case logline.Outage(r.Error):
		return download.UnavailableError{Cause: err}
	}
	return err
}
