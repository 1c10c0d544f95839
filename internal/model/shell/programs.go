package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// System describes the container in which a command would run.
type System struct {
	// Has reports whether a program is installed, given its bare name or its path.
	Has func(program string) bool
	// Read returns a script that is not part of the image, such as one on a volume.
	Read func(file string) (script string, ok bool)
	Env  map[string]string
}

// CanRun reports whether every program that a command may call is installed. When in doubt it returns false,
// because the failure that a missing program causes would be blamed on the script.
func (s System) CanRun(args []string) bool {
	checker := &programChecker{System: s, variables: variables{}, runsArguments: map[string]bool{}}
	maps.Copy(checker.variables, s.Env)
	return len(args) > 0 && checker.canRunCommand(args)
}

var builtins = strings.Fields(`: [ alias break builtin cd command continue declare echo exec exit export false getopts hash jobs
	kill let local mapfile popd printf pushd pwd read readarray readonly return set shift shopt test times true type typeset
	ulimit umask unalias unset wait`)

// programChecker follows a command into every script that it would run.
type programChecker struct {
	System
	variables variables
	// runsArguments has an entry for each shell function. It is true for one that runs "$@", as a retry helper does.
	runsArguments map[string]bool
	depth         int
}

func (c *programChecker) canRunCommand(command []string) bool {
	if len(command) == 0 {
		return true
	}
	name, args := command[0], command[1:]
	if runsArguments, isFunction := c.runsArguments[name]; isFunction {
		return !runsArguments || c.canRunCommand(wrappedCommand(args))
	}
	available := slices.Contains(builtins, name) || c.Has(name)
	if isWrapper(name) {
		return available && c.canRunCommand(wrappedCommand(args))
	}
	if isShell(name) {
		return available && c.canRunShell(args)
	}
	switch path.Base(name) {
	case "eval":
		return c.canRunScript(strings.Join(args, " "))
	case "trap":
		return len(args) == 0 || strings.HasPrefix(args[0], "-") || c.canRunScript(args[0])
	case ".", "source":
		return len(args) > 0 && c.canRunFile(args[0])
	case "find":
		if i := slices.Index(args, "-exec"); i >= 0 && !c.canRunCommand(args[i+1:]) {
			return false
		}
	}
	return available || c.canExecuteFile(name)
}

func (c *programChecker) canRunShell(args []string) bool {
	input, ok := inputOfShell(args)
	if !ok {
		return false
	}
	if input.inline {
		return c.canRunScript(input.operand)
	}
	return c.canRunFile(input.operand)
}

// canRunFile reports whether all programs are installed that a script file calls, when a shell reads that file.
func (c *programChecker) canRunFile(name string) bool {
	script, ok := c.Read(name)
	return ok && c.canRunScript(script)
}

// canExecuteFile is like canRunFile for a file that is executed directly, so that its "#!" line chooses the interpreter.
func (c *programChecker) canExecuteFile(name string) bool {
	script, ok := c.Read(name)
	if !ok || !strings.Contains(name, "/") {
		return false
	}
	firstLine, _, _ := strings.Cut(script, "\n")
	interpreter, hasInterpreter := strings.CutPrefix(firstLine, "#!")
	if !hasInterpreter {
		return c.canRunScript(script)
	}
	return c.nested(func() bool { return c.canRunCommand(append(strings.Fields(interpreter), name)) })
}

// nested calls check with the nesting depth raised by one. At maxDepth it returns false without calling check.
func (c *programChecker) nested(check func() bool) bool {
	if c.depth >= maxDepth {
		return false
	}
	c.depth++
	defer func() { c.depth-- }()
	return check()
}

func (c *programChecker) canRunScript(script string) bool {
	file, err := parse(script)
	if err != nil {
		return false
	}
	// Functions are collected first, since one may call another that is declared after it.
	syntax.Walk(file, func(node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok {
			c.runsArguments[function.Name.Value] = false
		}
		return true
	})
	return c.nested(func() bool { return c.canRunBody(file, "") })
}

// canRunBody reports whether all programs are installed that the body of the named function calls. If the name is empty,
// body is a whole script.
func (c *programChecker) canRunBody(body syntax.Node, function string) bool {
	ok := true
	syntax.Walk(body, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			ok = ok && c.canRunBody(node.Body, node.Name.Value)
			return false
		case *syntax.Assign:
			c.variables.assign(node)
		case *syntax.CallExpr:
			command := c.variables.arguments(node.Args)
			if function != "" && len(command) > 0 && command[0] == allArguments {
				c.runsArguments[function] = true
			} else {
				ok = ok && c.canRunCommand(command)
			}
		}
		return ok
	})
	return ok
}
