// Command txdb runs the database server and the tools that come with it. Each
// subcommand has a file of its name, which reads the flags and calls the package that does the work.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:               "txdb",
		Short:             "A transactional SQL database that speaks PostgreSQL's protocol",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: applyEnvironment,
	}
	root.AddCommand(
		serveCommand(),
		clusterCommand(),
		labCommand(),
		backupCommand(),
		restoreCommand(),
		rescueCommand(),
		checkCommand(),
		sqllogictestCommand(),
		xaCommand(),
		versionCommand(),
	)
	tuneCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil {
		fmt.Fprintln(os.Stderr, "txdb:", err)
		os.Exit(exitStatus(cmd, err))
	}
}
