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
	"github.com/spf13/pflag"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/txn/clock"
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
	nodeFlags(flags, &config.Cluster)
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
		if flags.Changed("replicas") && config.Cluster.Replicas < 1 {
			return errors.New("--replicas must be at least 1")
		}
		config.CacheBytes, err = parseSize(cache)
		if err != nil {
			return err
		}
		config.Settings, err = parseAssignments(assignments)
		if err != nil {
			return err
		}
		config.Logger, err = logger()
		if err != nil {
			return err
		}
		if err := finishAccess(); err != nil {
			return err
		}
		passwordFile := flags.Lookup("password-file").Value.String()
		return profiled(profile, func() error { return serve(cmd.Context(), config, passwordFile, drain) })
	}
	return cmd
}

func nodeFlags(flags *pflag.FlagSet, c *txdb.Cluster) {
	flags.StringVar(&c.PeerListen, "peer-listen", "", "`address` at which the other nodes of a cluster reach this one")
	flags.StringSliceVar(&c.Peers, "peers", nil, "peer `addresses` of all nodes that found the cluster, with commas")
	flags.StringVar(&c.Join, "join", "", "peer `address` of a member of the cluster to join")
	flags.IntVar(&c.Replicas, "replicas", 0, "copies of each shard in a new cluster (default 3)")
	flags.StringVar(&c.PeerCert, "peer-cert", "", "PEM `file` with the certificate that this node shows to the others")
	flags.StringVar(&c.PeerKey, "peer-key", "", "PEM `file` with that certificate's private key")
	flags.StringVar(&c.PeerCA, "peer-ca", "", "PEM `file` of the authority that signs the nodes' certificates")
	flags.DurationVar(&clock.Skew, "clock-offset", 0, "added to the wall clock, to test nodes that disagree")
	flags.Lookup("clock-offset").Hidden = true
}

// serve runs until a signal ends ctx, or the node is removed. Only SIGTERM lets transactions finish.
func serve(ctx context.Context, config txdb.Config, passwordFile string, drain time.Duration) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	hungUp := make(chan os.Signal, 1)
	signal.Notify(hungUp, syscall.SIGHUP)
	limitHeap(config.CacheBytes)
	server, err := txdb.StartContext(ctx, config)
	if err != nil {
		return err
	}
	addr := server.Addr()
	fmt.Printf("txdb is listening on %s. Connect with:\n\n    psql -h %s -p %d -U postgres\n\n", addr, addr.IP, addr.Port)
	config.Logger.Info("started", "listen", addr.String(), "metrics", server.MetricsURL(), "data", config.Dir)
	files := &reloader{server: server, log: config.Logger, passwordFile: passwordFile, password: config.Password}
	for running := true; running; {
		select {
		case <-hungUp:
			files.reload(ctx)
		case <-ctx.Done():
			running = false
		case <-server.Removed():
			running = false
		}
	}
	signal.Stop(terminated)
	if len(terminated) == 0 {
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
	err = pprof.StartCPUProfile(file)
	if err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
