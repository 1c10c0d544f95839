package shell

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"
)

// Script is what a pod's commands, arguments and mounted ConfigMaps show about what the pod does.
type Script struct {
	// Text is all of those sources, as written.
	Text string
	// Commands are the simple commands. A variable is replaced by its value, or by nothing if that is not known.
	Commands [][]string
	// Patterns are the regular expressions that the script filters or compares text with.
	Patterns []string
	// Retries are the loops that repeat a command until it succeeds.
	Retries []Retry

	variables variables
}

// Of reads the script of a pod. configMapData returns the data of the named ConfigMap, or nil.
func Of(spec *corev1.PodSpec, configMapData func(name string) map[string]string) *Script {
	s := &Script{variables: variables{}}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		s.readContainer(container)
	}
	for _, volume := range spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		files := configMapData(volume.ConfigMap.Name)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			s.read(files[name])
		}
	}
	return s
}

// Says reports whether any command has one of the words as its program or as an argument.
func (s *Script) Says(words ...string) bool {
	return slices.ContainsFunc(s.Commands, func(command []string) bool {
		return slices.ContainsFunc(command, func(word string) bool { return slices.Contains(words, word) })
	})
}

func (s *Script) readContainer(container corev1.Container) {
	for _, env := range container.Env {
		s.variables[env.Name] = env.Value
	}
	command := slices.Concat(container.Command, container.Args)
	for _, word := range command {
		s.read(word)
	}
	if !slices.ContainsFunc(command, mayBeScript) {
		s.Commands = append(s.Commands, command)
	}
}

func mayBeScript(text string) bool { return strings.ContainsAny(text, " \n") }

// read adds an argument or a file to Text. If it is a shell script, read also adds its commands, patterns and retries.
func (s *Script) read(text string) {
	s.Text += text + "\n"
	if !mayBeScript(text) {
		return
	}
	file, err := parse(text)
	if err != nil {
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		s.readNode(node)
		return true
	})
}

func (s *Script) readNode(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Assign:
		s.variables.assign(node)
	case *syntax.CallExpr:
		if command := s.knownTexts(node.Args); len(command) > 0 {
			s.Commands = append(s.Commands, command)
			s.Patterns = append(s.Patterns, filterPatterns(command)...)
		}
	case *syntax.CaseItem:
		for _, glob := range s.knownTexts(node.Patterns) {
			s.Patterns = append(s.Patterns, globToRegexp(glob))
		}
	case *syntax.BinaryTest:
		s.readComparison(node)
	case *syntax.ForClause, *syntax.WhileClause:
		if retry, ok := s.retryOf(node); ok {
			s.Retries = append(s.Retries, retry)
		}
	}
}

// readComparison adds the pattern of a test such as [[ $name == data-* ]].
func (s *Script) readComparison(test *syntax.BinaryTest) {
	word, ok := test.Y.(*syntax.Word)
	if !ok {
		return
	}
	switch test.Op {
	case syntax.TsReMatch:
		s.Patterns = append(s.Patterns, s.knownText(word))
	case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
		s.Patterns = append(s.Patterns, globToRegexp(s.knownText(word)))
	}
}

// knownText returns the text of a word, without the parts whose value is known only at run time.
func (s *Script) knownText(word *syntax.Word) string {
	return removePlaceholders.Replace(s.variables.expand(word))
}

func (s *Script) knownTexts(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = s.knownText(word)
	}
	return texts
}
