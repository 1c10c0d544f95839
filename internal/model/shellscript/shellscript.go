// Package shellscript reads the script of a hook, as far as that is possible without running it.
package shellscript

import (
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Script is what the commands and arguments of a pod, and the files that it mounts, say.
type Script struct {
	// Text is all of that, as written.
	Text string
	// Commands are its simple commands, with the variables filled in that have a fixed value.
	Commands [][]string
	// Patterns are the regular expressions that it filters or compares text with.
	Patterns []string
	Retries  []Retry

	variables map[string]string
}

// Of reads a pod's script. Files returns the data of a ConfigMap, or nil.
func Of(spec *corev1.PodSpec, files func(configMap string) map[string]string) *Script {
	s := &Script{variables: map[string]string{}}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, env := range c.Env {
			s.variables[env.Name] = env.Value
		}
		words := slices.Concat(c.Command, c.Args)
		for _, word := range words {
			s.read(word)
		}
		if !slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, " \n") }) {
			s.Commands = append(s.Commands, words)
		}
	}
	for _, volume := range spec.Volumes {
		if volume.ConfigMap != nil {
			data := files(volume.ConfigMap.Name)
			for _, name := range slices.Sorted(maps.Keys(data)) {
				s.read(data[name])
			}
		}
	}
	return s
}

func (s *Script) read(text string) {
	s.Text += text + "\n"
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || !strings.ContainsAny(text, " \n") {
		return // it is no script
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign:
			// The bound is for a variable that doubles itself.
			if value := s.literal(n.Value); n.Name != nil && len(value) < 1000 {
				s.variables[n.Name.Value] = value
			}
		case *syntax.CallExpr:
			if words := s.literals(n.Args); len(words) > 0 {
				s.Commands, s.Patterns = append(s.Commands, words), append(s.Patterns, filters(words)...)
			}
		case *syntax.CaseItem:
			for _, glob := range s.literals(n.Patterns) {
				s.Patterns = append(s.Patterns, fromGlob(glob))
			}
		case *syntax.BinaryTest:
			if word, ok := n.Y.(*syntax.Word); ok && n.Op == syntax.TsReMatch {
				s.Patterns = append(s.Patterns, s.literal(word))
			} else if ok && (n.Op == syntax.TsMatch || n.Op == syntax.TsMatchShort || n.Op == syntax.TsNoMatch) {
				s.Patterns = append(s.Patterns, fromGlob(s.literal(word)))
			}
		case *syntax.ForClause, *syntax.WhileClause:
			if retry, ok := s.retry(n); ok {
				s.Retries = append(s.Retries, retry)
			}
		}
		return true
	})
}

func (s *Script) literal(word *syntax.Word) string {
	text, _ := expand.Literal(&expand.Config{ // what cannot be known is empty
		Env:       expand.FuncEnviron(func(name string) string { return s.variables[name] }),
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}, word)
	return text
}

func (s *Script) literals(words []*syntax.Word) []string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = s.literal(word)
	}
	return all
}

// Says reports whether a command has one of the words.
func (s *Script) Says(words ...string) bool {
	return slices.ContainsFunc(s.Commands, func(command []string) bool {
		return slices.ContainsFunc(command, func(word string) bool { return slices.Contains(words, word) })
	})
}
