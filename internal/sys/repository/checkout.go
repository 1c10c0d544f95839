package repository

import (
	"context"
	"sync"
)

// Checkout says what a working tree is a checkout of. A field is empty if git cannot tell.
type Checkout struct {
	Remotes        []string
	Branch, Commit string
}

// checkouts holds a func() Checkout for each root, since a repository may have hundreds of apps that ask.
var checkouts sync.Map

// Describe returns the checkout that contains a folder.
func Describe(dir string) Checkout {
	root := Root(dir)
	if root == "" {
		return Checkout{}
	}
	describe, _ := checkouts.LoadOrStore(root, sync.OnceValue(func() Checkout {
		ask := func(args ...string) string {
			answer, _ := git(context.Background(), root, args...)
			return answer
		}
		return Checkout{Remotes: Remotes(root), Branch: ask("branch", "--show-current"), Commit: ask("rev-parse", "--verify", "HEAD")}
	}))
	return describe.(func() Checkout)()
}
