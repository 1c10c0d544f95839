// Package shell tells whether a command needs only certain programs, by reading
// the scripts that it would run.
package shell

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// System is where a command would run.
type System struct {
	// Has reports whether a program is installed, given its bare name or its path.
	Has func(program string) bool
	// Read returns a script that is not part of the image, such as one on a volume.
	Read func(file string) (script string, ok bool)
	Env  map[string]string
}

// CanRun reports whether every program that args may call is installed. In
// doubt it says no: a missing program would be blamed on the script.
func (s System) CanRun(args []string) bool {
	r := &reader{System: s, variables: map[string]string{}, functions: map[string]bool{}}
	maps.Copy(r.variables, s.Env)
	return len(args) > 0 && r.command(args)
}

const (
	// unknown stands for a value that only running would tell. It is a valid word, and no program.
	unknown = "__unknown__"
	// forwarded stands for a function's arguments.
	forwarded = "__forwarded__"
	maxDepth  = 10
)

var (
	builtins = strings.Fields(`: [ alias break builtin cd continue declare echo exit export false getopts hash jobs kill let local
		mapfile popd printf pushd pwd read readarray readonly return set shift shopt test times true typeset ulimit umask unalias unset wait`)
	// The value says whether it is a builtin.
	wrappers = map[string]bool{"exec": true, "command": true, "type": true, "env": false, "nice": false, "nohup": false, "timeout": false, "xargs": false}
	// setting matches what a wrapper takes before the command.
	setting = regexp.MustCompile(`^(-.*|[\d.]+[smhd]?|\w+=.*)$`)
)

type reader struct {
	System
	variables map[string]string
	// functions says, for each, whether it runs its arguments.
	functions map[string]bool
	depth     int
}

func (r *reader) command(args []string) bool {
	if len(args) == 0 {
		return true
	}
	name, rest := args[0], args[1:]
	if forwards, ok := r.functions[name]; ok {
		return !forwards || r.wrapped(rest)
	}
	if builtin, ok := wrappers[path.Base(name)]; ok {
		return (builtin || r.Has(name)) && r.wrapped(rest)
	}
	switch path.Base(name) {
	case "sh", "bash":
		return r.Has(name) && r.shell(rest)
	case "eval":
		return r.script(strings.Join(rest, " "))
	case "trap":
		return len(rest) == 0 || strings.HasPrefix(rest[0], "-") || r.script(rest[0])
	case ".", "source":
		return len(rest) > 0 && r.file(rest[0])
	case "find":
		if i := slices.Index(rest, "-exec"); i >= 0 && !r.command(rest[i+1:]) {
			return false
		}
	}
	return slices.Contains(builtins, name) || r.Has(name) || r.executable(name)
}

func (r *reader) wrapped(args []string) bool {
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains([]string{"-I", "-d", "-s", "-u", "-n", "-P"}, args[i]):
			i++
		case !setting.MatchString(args[i]):
			return r.command(args[i:])
		}
	}
	return true
}

func (r *reader) shell(args []string) bool {
	inline := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"):
			inline = inline || strings.Contains(arg, "c")
			if strings.ContainsAny(arg, "oO") {
				i++ // as in -euo pipefail
			}
		case inline:
			return r.script(arg)
		default:
			return r.file(arg)
		}
	}
	return false // It would read its standard input.
}

func (r *reader) file(name string) bool {
	script, ok := r.Read(name)
	return ok && r.script(script)
}

func (r *reader) executable(name string) bool {
	script, ok := r.Read(name)
	if !ok || !strings.Contains(name, "/") {
		return false
	}
	first, _, _ := strings.Cut(script, "\n")
	interpreter, ok := strings.CutPrefix(first, "#!")
	if !ok {
		return r.script(script)
	}
	return r.descend(func() bool { return r.command(append(strings.Fields(interpreter), name)) })
}

func (r *reader) descend(read func() bool) bool {
	if r.depth++; r.depth > maxDepth {
		return false
	}
	defer func() { r.depth-- }()
	return read()
}

func (r *reader) script(text string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return false
	}
	// A function may call one that is declared after it.
	syntax.Walk(file, func(node syntax.Node) bool {
		if f, ok := node.(*syntax.FuncDecl); ok {
			r.functions[f.Name.Value] = false
		}
		return true
	})
	return r.descend(func() bool { return r.walk(file, "") })
}

// walk reads a script, or the body of the named function.
func (r *reader) walk(body syntax.Node, function string) bool {
	ok := true
	syntax.Walk(body, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			ok = ok && r.walk(node.Body, node.Name.Value)
			return false
		case *syntax.Assign:
			if node.Name != nil {
				r.variables[node.Name.Value] = unknown
				if node.Value != nil && !node.Append {
					r.variables[node.Name.Value] = r.text(node.Value.Parts)
				}
			}
		case *syntax.CallExpr:
			args := r.words(node.Args)
			if function != "" && len(args) > 0 && args[0] == forwarded {
				r.functions[function] = true
			} else {
				ok = ok && r.command(args)
			}
		}
		return ok
	})
	return ok
}

func (r *reader) words(words []*syntax.Word) []string {
	var args []string
	for _, word := range words {
		if _, bare := word.Parts[0].(*syntax.ParamExp); bare && len(word.Parts) == 1 {
			args = append(args, strings.Fields(r.text(word.Parts))...)
		} else {
			args = append(args, r.text(word.Parts))
		}
	}
	return args
}

func (r *reader) text(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(r.text(part.Parts))
		case *syntax.ParamExp:
			text.WriteString(r.parameter(part))
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}

func (r *reader) parameter(p *syntax.ParamExp) string {
	value, set := r.variables[p.Param.Value]
	defaults := p.Exp != nil && p.Exp.Word != nil && (p.Exp.Op == syntax.DefaultUnset || p.Exp.Op == syntax.DefaultUnsetOrNull)
	switch {
	case p.Param.Value == "@" || p.Param.Value == "*":
		return forwarded
	case p.Index != nil || p.Repl != nil || p.Slice != nil || p.Exp != nil && !defaults:
		return unknown
	case set && len(value) < 1<<16:
		return value
	case defaults:
		return r.text(p.Exp.Word.Parts)
	}
	return unknown
}
