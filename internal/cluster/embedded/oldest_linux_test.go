//go:build tools

package embedded_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

func TestToolOldestKubernetes(t *testing.T) {
	c, err := start(cluster.Options{Dir: t.TempDir(), PullNever: true, Version: "1.29.4"})
	check(t, err)
	defer func() { check(t, c.Close()) }()
	if got := c.Info().Version; got != "1.29.4" {
		t.Errorf("version = %s", got)
	}
	s := c.space(t)
	s.apply("inputs.yaml")
	s.apply("database.yaml")
	s.wantOutput("inputs", inputsOutput)
	s.await("db-2", ready)
}
