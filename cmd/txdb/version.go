package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/storage"
)

// version is set by the Makefile. Without it the module's version stands in.
var version string

func versionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, Run: printVersion}
}

func printVersion(*cobra.Command, []string) {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = build.Main.Version
	}
	rules := function.CurrentVersions()
	fmt.Printf("txdb %s (data format %d, SQL of PostgreSQL %s, Unicode %s, time zones %s, %s)\n", version, storage.FormatVersion,
		settings.ServerVersion, rules[function.UnicodeRules], rules[function.TimeZoneRules], runtime.Version())
}
