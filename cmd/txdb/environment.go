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
	var given []string
	flags.Visit(func(f *pflag.Flag) {
		given = append(append(given, f.Name), strings.Fields(strings.Join(f.Annotations[exclusiveGroups], " "))...)
	})
	flags.VisitAll(func(f *pflag.Flag) {
		variable := "TXDB_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		values := []string{os.Getenv(variable)}
		if _, repeats := f.Value.(pflag.SliceValue); repeats {
			values = strings.Split(values[0], ";")
		}
		for _, value := range values {
			if value != "" && err == nil && !slices.Contains(given, f.Name) {
				err = flags.Set(f.Name, value)
				if err != nil {
					err = fmt.Errorf("%s: %w", variable, err)
				}
			}
		}
	})
	return err
}
