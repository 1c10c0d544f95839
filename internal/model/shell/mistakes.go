package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"
)

// This file finds mistakes that a container's command shows without being run.

// inlineScript is a command of the form "sh FLAGS -c SCRIPT ARGUMENTS".
type inlineScript struct {
	flags     []string
	text      string
	arguments []string
}

func inlineScriptOf(command []string) (inlineScript, bool) {
	if len(command) == 0 || !isShell(command[0]) {
		return inlineScript{}, false
	}
	input, ok := inputOfShell(command[1:])
	if !ok || !input.inline {
		return inlineScript{}, false
	}
	at := 1 + slices.Index(command[1:], input.operand)
	return inlineScript{flags: command[1:at], text: input.operand, arguments: command[at+1:]}, true
}

// readsArguments matches the ways in which a script gets at its arguments.
var readsArguments = regexp.MustCompile(`\$\{?[0-9@*#]|\bgetopts\b|\bfor \w+\s*(;|do\b|\n)`)

// IgnoredArguments returns the arguments that follow the script of "sh -c", if the script never reads them. A single word
// there is only the script's name.
func IgnoredArguments(container corev1.Container) []string {
	script, ok := inlineScriptOf(slices.Concat(container.Command, container.Args))
	onlyNamed := len(script.arguments) == 1 && !mayBeScript(strings.TrimSpace(script.arguments[0]))
	if !ok || onlyNamed || readsArguments.MatchString(script.text) {
		return nil
	}
	return script.arguments
}

// StrictDeletion returns a "kubectl delete" that makes a container fail if its object is already gone, or nil. It ignores
// the commands in conditions, loops and functions, and a script that looks before it deletes.
func StrictDeletion(container corev1.Container) []string {
	command := slices.Concat(container.Command, container.Args)
	if len(container.Command) == 0 && strings.Contains(container.Image, "kubectl") && slices.Contains(command, "delete") {
		command = append([]string{"kubectl"}, command...)
	}
	if script, ok := inlineScriptOf(command); ok {
		return strictDeletionIn(script.text, slices.ContainsFunc(script.flags, setsErrExit))
	}
	if isStrictDeletion(command) {
		return command
	}
	return nil
}

func strictDeletionIn(script string, exitsOnError bool) []string {
	file, err := parse(script)
	if err != nil {
		return nil
	}
	for i, statement := range file.Stmts {
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		if !isCall {
			if mayLeaveEarly(statement) {
				return nil
			}
			continue
		}
		command := variables{}.arguments(call.Args)
		isFatal := (exitsOnError || i == len(file.Stmts)-1) && !statement.Negated && !statement.Background
		switch {
		case len(command) == 0:
		case command[0] == "set":
			exitsOnError = !slices.Contains(command, "+e") && (exitsOnError || slices.ContainsFunc(command, setsErrExit))
		case slices.Contains(command, "create"), slices.Contains(command, "apply"): // it may delete what it has just made
			return nil
		case isFatal && isStrictDeletion(command):
			return command
		case isFatal && isShell(command[0]) && hereDocument(statement) != "":
			return strictDeletionIn(hereDocument(statement), slices.ContainsFunc(command, setsErrExit))
		}
	}
	return nil
}

// hereDocument returns the text that a statement gets as its standard input, or "".
func hereDocument(statement *syntax.Stmt) string {
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil {
			return variables{}.expand(redirect.Hdoc)
		}
	}
	return ""
}

// mayLeaveEarly reports whether a statement has an "exit", as one does that finds nothing to clean up.
func mayLeaveEarly(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(calls(statement), func(call *syntax.CallExpr) bool { return call.Args[0].Lit() == "exit" })
}

func setsErrExit(flag string) bool {
	return flag == "errexit" || strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") && strings.Contains(flag, "e")
}

// isStrictDeletion reports whether a command deletes named objects, and fails if one of them does not exist.
func isStrictDeletion(command []string) bool {
	if len(command) == 0 || path.Base(command[0]) != "kubectl" {
		return false
	}
	operands := kubectlOperands(command)
	isLenient := func(word string) bool {
		return strings.HasPrefix(word, "--ignore-not-found") || strings.Contains(word, unknownValue) || word == allArguments
	}
	if len(operands) == 0 || operands[0] != "delete" || slices.ContainsFunc(command, isLenient) {
		return false
	}
	hasName := len(operands) > 2 || len(operands) == 2 && strings.Contains(operands[1], "/")
	return hasName || slices.Contains(command, "-f")
}
