// Package shell reads the shell scripts of containers, as far as that is possible without running them.
//
// It answers three questions: what a script does (Of), whether the programs that it calls are
// installed (System.CanRun), and whether it ever ends (LifetimeOf).
package shell

import (
	"io"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// These placeholders stand for values that are known only at run time. Each is a valid shell word, and no program has such a
// name.
const (
	unknownValue = "__unknown__"
	// allArguments stands for "$@" and "$*".
	allArguments = "__arguments__"
)

// maxValueLength bounds a variable's value, since a script can double one again and again.
const maxValueLength = 1 << 16

var removePlaceholders = strings.NewReplacer(unknownValue, "", allArguments, "")

func parse(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), "")
}

// calls returns the simple commands in a part of a script, however deeply they are nested.
func calls(root syntax.Node) []*syntax.CallExpr {
	var found []*syntax.CallExpr
	syntax.Walk(root, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			found = append(found, call)
		}
		return true
	})
	return found
}

// variables holds the value of each variable at the point of a script that is being read.
type variables map[string]string

func (v variables) assign(assignment *syntax.Assign) {
	if assignment.Name == nil {
		return
	}
	value := unknownValue
	if assignment.Value != nil && !assignment.Append {
		value = v.expand(assignment.Value)
	}
	if len(value) > maxValueLength {
		value = unknownValue
	}
	v[assignment.Name.Value] = value
}

// arguments returns the arguments that a shell would make of words: an unquoted variable is split at white space.
func (v variables) arguments(words []*syntax.Word) []string {
	var args []string
	for _, word := range words {
		if _, unquoted := word.Parts[0].(*syntax.ParamExp); unquoted && len(word.Parts) == 1 {
			args = append(args, strings.Fields(v.expand(word))...)
		} else {
			args = append(args, v.expand(word))
		}
	}
	return args
}

// expand returns the text of a word, with placeholders for the parts that are not known.
func (v variables) expand(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		text.WriteString(v.expandPart(part))
	}
	return text.String()
}

func (v variables) expandPart(part syntax.WordPart) string {
	switch part := part.(type) {
	case *syntax.Lit:
		return part.Value
	case *syntax.SglQuoted, *syntax.ArithmExp:
		return v.evaluate(part)
	case *syntax.DblQuoted:
		return v.expandQuoted(part)
	case *syntax.ParamExp:
		return v.expandParameter(part)
	}
	return unknownValue
}

func (v variables) expandQuoted(quoted *syntax.DblQuoted) string {
	var text strings.Builder
	for _, part := range quoted.Parts {
		if _, literal := part.(*syntax.Lit); literal {
			// Backslashes have rules of their own between double quotes.
			text.WriteString(v.evaluate(&syntax.DblQuoted{Parts: []syntax.WordPart{part}}))
		} else {
			text.WriteString(v.expandPart(part))
		}
	}
	return text.String()
}

func (v variables) expandParameter(p *syntax.ParamExp) string {
	name := p.Param.Value
	if name == "@" || name == "*" {
		return allArguments
	}
	value, isSet := v[name]
	if p.Exp != nil && p.Exp.Word != nil {
		usesDefault := p.Exp.Op == syntax.DefaultUnset && !isSet || p.Exp.Op == syntax.DefaultUnsetOrNull && value == ""
		if usesDefault {
			return v.expand(p.Exp.Word)
		}
	}
	hasOperator := p.Exp != nil || p.Repl != nil || p.Slice != nil || p.Length || p.Excl
	partlyUnknown := strings.Contains(value, unknownValue) || strings.Contains(value, allArguments)
	switch {
	case !isSet, p.Index != nil, hasOperator && partlyUnknown:
		return unknownValue
	case hasOperator:
		return v.evaluate(p)
	}
	return value
}

// evaluate expands one part of a word as a shell would, but runs nothing.
func (v variables) evaluate(part syntax.WordPart) string {
	config := &expand.Config{
		Env:       expand.FuncEnviron(func(name string) string { return v[name] }),
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknownValue, nil },
	}
	text, err := expand.Literal(config, &syntax.Word{Parts: []syntax.WordPart{part}})
	if err != nil {
		return unknownValue
	}
	return text
}
