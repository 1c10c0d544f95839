package config

import (
	"io"
	"strings"
	"testing"
)

func TestMessagesFollowTheLatestWriter(t *testing.T) {
	var first, second strings.Builder
	c := Config{Verbose: true}
	c.SendMessagesTo(&first)
	debug := c.Harness.Debug
	_, _ = io.WriteString(debug, "loading")
	c.SendMessagesTo(&second)
	_, _ = io.WriteString(debug, "running")
	if first.String() != "loading" || second.String() != "running" {
		t.Errorf("the writers got %q and %q", &first, &second)
	}

	var quiet Config
	quiet.SendMessagesTo(&first)
	if quiet.Harness.Notices == nil || quiet.Harness.Debug != nil {
		t.Errorf("without --verbose the options are %+v", quiet.Harness)
	}
}
