package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// exclusiveGroups is where cobra notes the flags that a flag cannot go with.
const exclusiveGroups = "cobra_annotation_mutually_exclusive"

// applyEnvironment reads each flag that the command line leaves open from its
// variable: TXDB_TLS_CERT for --tls-cert. Semicolons divide a repeated flag.
func applyEnvironment(cmd *cobra.Command, _ []string) (err error) {
	flags := cmd.Flags()
	var decided []string // the flags that were given, and those that cannot go with them
	flags.Visit(func(f *pflag.Flag) {
		decided = append(decided, f.Name)
		for _, group := range f.Annotations[exclusiveGroups] {
			decided = append(decided, strings.Fields(group)...)
		}
	})
	flags.VisitAll(func(f *pflag.Flag) {
		if err == nil && !slices.Contains(decided, f.Name) {
			err = setFromEnvironment(flags, f)
		}
	})
	return err
}

func setFromEnvironment(flags *pflag.FlagSet, f *pflag.Flag) error {
	variable := "TXDB_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
	values := []string{os.Getenv(variable)}
	if _, repeats := f.Value.(pflag.SliceValue); repeats {
		values = strings.Split(values[0], ";")
	}
	for _, value := range values {
		if value == "" {
			continue
		}
		if err := flags.Set(f.Name, value); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}
