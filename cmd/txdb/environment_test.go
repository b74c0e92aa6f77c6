package main

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
)

func TestFlagsComeFromTheEnvironment(t *testing.T) {
	t.Setenv("TXDB_MEMORY", "true")
	t.Setenv("TXDB_SHARDS", "3")
	t.Setenv("TXDB_LOG_FORMAT", "json")
	t.Setenv("TXDB_SET", "search_path=a, b;lock_timeout=1s")
	var got string
	cmd := serveCommand()
	cmd.PreRunE = applyEnvironment
	cmd.RunE = func(*cobra.Command, []string) error {
		for _, name := range []string{"memory", "shards", "log-format", "set"} {
			got += fmt.Sprint(cmd.Flag(name).Value, " ")
		}
		return nil
	}
	cmd.SetArgs([]string{"--data", "d", "--shards", "2"})
	if err := cmd.Execute(); err != nil || got != `false 2 json ["search_path=a, b",lock_timeout=1s] ` {
		t.Errorf("got %q, %v", got, err)
	}
}
