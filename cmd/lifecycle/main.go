// Command lifecycle installs a Helm chart on a throwaway cluster, uninstalls
// it, and says what went wrong, what proves it and how to fix it.
package main

import (
	"context"
	"os"

	"github.com/lifecycle/lifecycle/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, os.Args[1:]))
}
