package shellscript

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// Retry is a loop that runs commands until they succeed.
type Retry struct {
	// Commands are those whose success ends it.
	Commands [][]string
	// Tries is how often it runs them at most, or 0 if it never gives up.
	Tries int
}

// retry recognises "until TRY", "while ! TRY", "TRY && break" and "if TRY; then break".
func (s *Script) retry(loop syntax.Node) (r Retry, ok bool) {
	try := func(statements ...*syntax.Stmt) {
		for _, statement := range statements {
			syntax.Walk(statement, func(node syntax.Node) bool {
				if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && !slices.Contains([]string{"[", "test"}, call.Args[0].Lit()) {
					r.Commands = append(r.Commands, s.literals(call.Args))
				}
				return true
			})
		}
	}
	bounded := false
	syntax.Walk(loop, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.WhileClause:
			for _, condition := range n.Cond {
				if n.Until || condition.Negated {
					try(condition)
				}
			}
		case *syntax.BinaryCmd:
			if n.Op == syntax.AndStmt && leaves(n.Y) {
				try(n.X)
			}
		case *syntax.IfClause:
			if leaves(n.Then...) {
				try(n.Cond...)
			}
		}
		if tries, bounds := s.bound(node); bounds {
			r.Tries, bounded = max(r.Tries, tries), true
		}
		return true
	})
	// With a bound that is not known, no number of failures shows that the last try succeeded.
	return r, len(r.Commands) > 0 && (!bounded || r.Tries > 0)
}

// leaves reports whether statements end a loop as a success.
func leaves(statements ...*syntax.Stmt) (found bool) {
	for _, statement := range statements {
		syntax.Walk(statement, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				name, status := call.Args[0].Lit(), call.Args[len(call.Args)-1].Lit()
				found = found || name == "break" || (name == "exit" || name == "return") && (status == "0" || status == name)
			}
			return true
		})
	}
	return found
}

var braceRange = regexp.MustCompile(`^\{\d+\.\.(\d+)\}$`)

// bound returns the number of tries that a part of a loop allows, if it sets one.
func (s *Script) bound(node syntax.Node) (tries int, bounds bool) {
	var last *syntax.Word
	switch n := node.(type) {
	case *syntax.WordIter:
		if len(n.Items) != 1 {
			return len(n.Items), true
		} else if m := braceRange.FindStringSubmatch(n.Items[0].Lit()); m != nil {
			tries, _ = strconv.Atoi(m[1])
		}
		return tries, true
	case *syntax.CallExpr:
		for i, word := range n.Args[:max(len(n.Args)-1, 0)] {
			if slices.Contains([]string{"seq", "-lt", "-le", "-gt", "-ge"}, word.Lit()) {
				if last = n.Args[i+1]; i == 0 {
					last = n.Args[len(n.Args)-1]
				}
			}
		}
	case *syntax.BinaryTest:
		if slices.Contains([]syntax.BinTestOperator{syntax.TsLss, syntax.TsLeq, syntax.TsGtr, syntax.TsGeq}, n.Op) {
			last, _ = n.Y.(*syntax.Word)
		}
	case *syntax.BinaryArithm:
		if slices.Contains([]syntax.BinAritOperator{syntax.Lss, syntax.Leq, syntax.Gtr, syntax.Geq}, n.Op) {
			last, _ = n.Y.(*syntax.Word)
		}
	}
	if last == nil {
		return 0, false
	}
	tries, _ = strconv.Atoi(cmp.Or(s.variables[last.Lit()], s.literal(last))) // 0 where it is no number
	return tries, true
}
