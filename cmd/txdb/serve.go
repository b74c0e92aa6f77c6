package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb"
)

func serveCommand() *cobra.Command {
	var (
		config         txdb.Config
		cache, profile string
		assignments    []string
		drain          time.Duration
	)
	cmd := &cobra.Command{Use: "serve", Short: "Run a server", Args: cobra.NoArgs}
	flags := cmd.Flags()
	flags.StringVar(&config.Dir, "data", "./txdb-data", "data `directory`")
	flags.BoolVar(&config.Memory, "memory", false, "keep nothing on disk")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:5433", "`address` to listen on")
	flags.IntVar(&config.Shards, "shards", 0, "number of shards (default 1, or as many as the directory has)")
	flags.StringVar(&cache, "cache", fmt.Sprintf("%dMB", txdb.DefaultCacheBytes>>20), "`size` of all data caches together")
	flags.DurationVar(&config.History, "history", 0, "how far back AS OF SYSTEM TIME can read, such as 1h")
	flags.StringArrayVar(&assignments, "set", nil, "server default of a setting, as `name=value`; may be repeated")
	flags.StringVar(&config.Metrics, "metrics", "", "`address` that serves /metrics and /healthz")
	flags.DurationVar(&drain, "drain", 20*time.Second, "how long open transactions may go on after SIGTERM")
	flags.StringVar(&profile, "cpuprofile", "", "write a CPU profile to this `file`")
	flags.Lookup("cpuprofile").Hidden = true
	finishAccess := accessFlags(flags, &config.Access)
	logger := logFlags(flags)
	cmd.MarkFlagsMutuallyExclusive("data", "memory")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Memory {
			config.Dir = ""
		}
		if flags.Changed("shards") && config.Shards < 1 {
			return errors.New("--shards must be at least 1")
		}
		if config.CacheBytes, err = parseSize(cache); err != nil {
			return err
		}
		if config.Settings, err = parseAssignments(assignments); err != nil {
			return err
		}
		if config.Logger, err = logger(); err != nil {
			return err
		}
		if err := finishAccess(); err != nil {
			return err
		}
		return profiled(profile, func() error { return serve(cmd.Context(), config, drain) })
	}
	return cmd
}

// serve runs until a signal ends ctx. Only SIGTERM lets transactions finish.
func serve(ctx context.Context, config txdb.Config, drain time.Duration) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	limitHeap(config.CacheBytes)
	server, err := txdb.Start(config)
	if err != nil {
		return err
	}
	addr := server.Addr()
	fmt.Printf("txdb is listening on %s. Connect with:\n\n    psql -h %s -p %d -U postgres\n\n", addr, addr.IP, addr.Port)
	config.Logger.Info("started", "listen", addr.String(), "metrics", server.MetricsURL(), "data", config.Dir)
	<-ctx.Done()
	if signal.Stop(terminated); len(terminated) == 0 {
		drain = 0
	}
	config.Logger.Info("stopping", "drain", drain.String())
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	return server.Shutdown(ctx)
}

// parseSize reads sizes as PostgreSQL does: 1GB is 1024MB.
func parseSize(text string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if parts != nil {
		n, _ := strconv.ParseFloat(parts[1], 64) // the pattern admits only numbers
		if bytes := math.Ldexp(n, 10*(1+strings.Index("KMGT", parts[2]))); bytes >= 1<<20 && bytes < 1<<50 {
			return int64(bytes), nil
		}
	}
	return 0, fmt.Errorf("invalid --cache %q: give a size of 1MB or more, such as 512MB or 1GB", text)
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([KMGT])(?:I?B)?$`)

func parseAssignments(assignments []string) (map[string]string, error) {
	settings := map[string]string{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return nil, fmt.Errorf("invalid --set %q: write name=value", assignment)
		}
		settings[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	return settings, nil
}

// profiled runs work, under the CPU profiler if path is not empty.
func profiled(path string, work func() error) error {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
