package shell

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// Retry is a loop that runs commands until they succeed.
type Retry struct {
	// Commands are the commands whose success ends the loop.
	Commands [][]string
	// Tries is the maximum number of attempts. It is 0 if the loop never gives up.
	Tries int
}

// retryOf returns the commands that a loop retries and the limit on its attempts. It returns false if the loop is not a
// retry loop, or has a limit that cannot be determined.
func (s *Script) retryOf(loop syntax.Node) (Retry, bool) {
	var retry Retry
	limited := false
	syntax.Walk(loop, func(node syntax.Node) bool {
		for _, statement := range retriedStatements(node) {
			retry.Commands = append(retry.Commands, s.commandsOtherThanTests(statement)...)
		}
		if tries, isLimit := s.limitOnTries(node); isLimit {
			retry.Tries = max(retry.Tries, tries)
			limited = true
		}
		return true
	})
	// If the limit is not known, no number of logged failures shows that the last try succeeded.
	unknownLimit := limited && retry.Tries == 0
	return retry, len(retry.Commands) > 0 && !unknownLimit
}

// retriedStatements returns TRY if a node is "until TRY", "while ! TRY", "TRY && break" or "if TRY; then break".
func retriedStatements(node syntax.Node) []*syntax.Stmt {
	switch node := node.(type) {
	case *syntax.WhileClause:
		return slices.DeleteFunc(slices.Clone(node.Cond), func(condition *syntax.Stmt) bool {
			return !node.Until && !condition.Negated
		})
	case *syntax.BinaryCmd:
		if node.Op == syntax.AndStmt && endsLoopAsSuccess(node.Y) {
			return []*syntax.Stmt{node.X}
		}
	case *syntax.IfClause:
		if slices.ContainsFunc(node.Then, endsLoopAsSuccess) {
			return node.Cond
		}
	}
	return nil
}

func (s *Script) commandsOtherThanTests(statement *syntax.Stmt) [][]string {
	var commands [][]string
	for _, call := range calls(statement) {
		if program := call.Args[0].Lit(); program != "[" && program != "test" {
			commands = append(commands, s.knownTexts(call.Args))
		}
	}
	return commands
}

// endsLoopAsSuccess reports whether a statement has a "break", or an "exit" or "return" with no failure status.
func endsLoopAsSuccess(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(calls(statement), func(call *syntax.CallExpr) bool {
		switch call.Args[0].Lit() {
		case "break":
			return true
		case "exit", "return":
			return len(call.Args) == 1 || call.Args[len(call.Args)-1].Lit() == "0"
		}
		return false
	})
}

// limitOnTries returns the number of attempts to which a part of a loop limits the loop, or 0 if the number is not known.
// isLimit is false if that part sets no limit.
func (s *Script) limitOnTries(node syntax.Node) (tries int, isLimit bool) {
	if iteration, ok := node.(*syntax.WordIter); ok {
		return countItems(iteration.Items), true
	}
	limit := limitOperand(node)
	if limit == nil {
		return 0, false
	}
	// In arithmetic, a variable is named without "$".
	tries, _ = strconv.Atoi(cmp.Or(s.variables[limit.Lit()], s.knownText(limit)))
	return tries, true
}

var braceRange = regexp.MustCompile(`^\{\d+\.\.(\d+)\}$`)

// countItems returns how often "for x in ITEMS" loops, or 0 if that is not known.
func countItems(items []*syntax.Word) int {
	if len(items) != 1 {
		return len(items)
	}
	match := braceRange.FindStringSubmatch(items[0].Lit())
	if match == nil {
		return 0
	}
	count, _ := strconv.Atoi(match[1])
	return count
}

// limitOperand returns N if a node is "seq ... N" or compares a number with N. Otherwise it returns nil.
func limitOperand(node syntax.Node) *syntax.Word {
	var operand *syntax.Word
	switch node := node.(type) {
	case *syntax.CallExpr:
		operand = limitArgument(node.Args)
	case *syntax.BinaryTest:
		if slices.Contains([]syntax.BinTestOperator{syntax.TsLss, syntax.TsLeq, syntax.TsGtr, syntax.TsGeq}, node.Op) {
			operand, _ = node.Y.(*syntax.Word)
		}
	case *syntax.BinaryArithm:
		if slices.Contains([]syntax.BinAritOperator{syntax.Lss, syntax.Leq, syntax.Gtr, syntax.Geq}, node.Op) {
			operand, _ = node.Y.(*syntax.Word)
		}
	}
	return operand
}

func limitArgument(command []*syntax.Word) *syntax.Word {
	if len(command) > 1 && command[0].Lit() == "seq" {
		return command[len(command)-1]
	}
	for i := len(command) - 1; i > 0; i-- {
		if slices.Contains([]string{"-lt", "-le", "-gt", "-ge"}, command[i-1].Lit()) {
			return command[i]
		}
	}
	return nil
}
