package gotemplate

import (
	"fmt"
	"slices"
	"strings"
	"text/template/parse"
)

// This file reads the pipelines with which charts write YAML, such as "toYaml .Values.labels | nindent 4".

// commands returns the pipeline of an action that writes its result, or nil.
func (a *Action) commands() []*parse.CommandNode {
	if _, isPipeline := a.node.(*parse.ActionNode); !isPipeline || a.Kind != Output {
		return nil
	}
	return a.pipe.Cmds
}

// indentCall returns the index of the last command that calls indent or nindent with a number, and that number.
// The index is -1 if there is none.
func (a *Action) indentCall() (index, spaces int) {
	for i, command := range slices.Backward(a.commands()) {
		if name := functionName(command); len(command.Args) < 2 || name != "indent" && name != "nindent" {
			continue
		}
		if number, isNumber := command.Args[1].(*parse.NumberNode); isNumber && number.IsInt && number.Int64 >= 0 {
			return i, int(number.Int64)
		}
	}
	return -1, 0
}

// Indentation returns the number of spaces that indent or nindent puts before each line of the action's output.
func (a *Action) Indentation() (spaces int, ok bool) {
	index, spaces := a.indentCall()
	return spaces, index >= 0
}

// WithNindent returns the action with a call of nindent in place of its call of indent or nindent. The result trims the
// whitespace before it, so its output does not depend on the action's own indentation.
func (a *Action) WithNindent(spaces int) string {
	index, _ := a.indentCall()
	if index < 0 {
		return a.Text
	}
	sources := commandSources(a.commands())
	call := []string{"nindent", fmt.Sprint(spaces)}
	for _, argument := range a.commands()[index].Args[2:] {
		call = append(call, argumentSource(argument))
	}
	sources[index] = strings.Join(call, " ")
	return Format(strings.Join(sources, " | "), true, a.TrimsAfter())
}

func commandSources(commands []*parse.CommandNode) []string {
	sources := make([]string, len(commands))
	for i, command := range commands {
		sources[i] = command.String()
	}
	return sources
}

// argumentSource returns a node as it is written as an argument.
func argumentSource(node parse.Node) string {
	if node.Type() == parse.NodePipe {
		return "(" + node.String() + ")"
	}
	return node.String()
}

// whitespaceFunctions change nothing but the whitespace around a block of YAML, the way that charts use them.
var whitespaceFunctions = []string{"indent", "nindent", "trim", "trimSuffix"}

// commandsBeforeWhitespace returns the pipeline without the commands at its end that only handle whitespace.
func (a *Action) commandsBeforeWhitespace() []*parse.CommandNode {
	commands := a.commands()
	for len(commands) > 1 && slices.Contains(whitespaceFunctions, functionName(commands[len(commands)-1])) {
		commands = commands[:len(commands)-1]
	}
	return commands
}

// Data returns an expression, usable as an argument, for the data that the action writes as an indented block of YAML.
// That is the argument of toYaml, or else the action's output passed through decoder, which is "fromYaml" for a mapping
// and "fromYamlArray" for a list. It returns "" if the pipeline does not end in indent or nindent.
func (a *Action) Data(decoder string) string {
	commands := a.commandsBeforeWhitespace()
	if index, _ := a.indentCall(); index < len(commands) {
		return ""
	}
	last := commands[len(commands)-1]
	switch {
	case functionName(last) != "toYaml":
		return "(" + strings.Join(commandSources(commands), " | ") + " | " + decoder + ")"
	case len(commands) == 1 && len(last.Args) == 2:
		return argumentSource(last.Args[1])
	}
	return pipelineAsArgument(commands[:len(commands)-1])
}

// OnlyIncludes returns the name of the named template that the action renders, if the action does nothing else but adjust
// whitespace. Otherwise it returns "".
func (a *Action) OnlyIncludes() string {
	if node, isTemplate := a.node.(*parse.TemplateNode); isTemplate {
		return node.Name
	}
	commands := a.commandsBeforeWhitespace()
	if len(commands) != 1 || functionName(commands[0]) != "include" || len(commands[0].Args) < 2 {
		return ""
	}
	if name, isLiteral := commands[0].Args[1].(*parse.StringNode); isLiteral {
		return name.Text
	}
	return ""
}

var quoteFunctions = []string{"quote", "squote"}

// Pipeline returns the source of a pipeline that evaluates to what an output action writes, without a final quote or squote.
// The caller can append more commands to the result. It returns "" for any other kind of action.
func (a *Action) Pipeline() string {
	if node, isTemplate := a.node.(*parse.TemplateNode); isTemplate && a.Kind == Output {
		if node.Pipe == nil {
			return fmt.Sprintf("include %q nil", node.Name)
		}
		return fmt.Sprintf("include %q %s", node.Name, pipelineAsArgument(node.Pipe.Cmds))
	}
	commands := a.commands()
	if len(commands) == 0 {
		return ""
	}
	last := commands[len(commands)-1]
	if slices.Contains(quoteFunctions, functionName(last)) {
		if len(commands) == 1 && len(last.Args) == 2 {
			return argumentSource(last.Args[1])
		}
		commands = commands[:len(commands)-1]
	}
	return strings.Join(commandSources(commands), " | ")
}

// pipelineAsArgument returns the source of some commands, in parentheses unless they are a single operand.
func pipelineAsArgument(commands []*parse.CommandNode) string {
	if len(commands) == 1 && len(commands[0].Args) == 1 {
		return argumentSource(commands[0].Args[0])
	}
	return "(" + strings.Join(commandSources(commands), " | ") + ")"
}
