package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/cluster/peer"
	"github.com/txdb/txdb/txn/clock"
)

// serveFlags holds the flags of "txdb serve". Most go straight into config.
type serveFlags struct {
	set         *pflag.FlagSet
	config      txdb.Config
	cache       string
	assignments []string
	drain       time.Duration
	cpuProfile  string

	finishAccess func() error
	newLogger    func() (*slog.Logger, error)
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run a server", Args: cobra.NoArgs}
	flags := defineServeFlags(cmd.Flags())
	cmd.MarkFlagsMutuallyExclusive("data", "memory")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := flags.finishConfig(); err != nil {
			return err
		}
		addProcessorForLog()
		passwordFile := cmd.Flags().Lookup("password-file").Value.String()
		return profiled(flags.cpuProfile, func() error { return serve(cmd.Context(), flags.config, passwordFile, flags.drain) })
	}
	return cmd
}

func defineServeFlags(set *pflag.FlagSet) *serveFlags {
	f := &serveFlags{set: set}
	set.StringVar(&f.config.Dir, "data", "./txdb-data", "data `directory`")
	set.BoolVar(&f.config.Memory, "memory", false, "keep nothing on disk")
	set.StringVar(&f.config.Listen, "listen", "127.0.0.1:5433", "`address` to listen on")
	set.IntVar(&f.config.Shards, "shards", 0, "number of shards (default 1, or as many as the directory has)")
	set.StringVar(&f.cache, "cache", fmt.Sprintf("%dMB", txdb.DefaultCacheBytes>>20), "`size` of all data caches together")
	set.DurationVar(&f.config.History, "history", 0, "how far back AS OF SYSTEM TIME can read, such as 1h")
	set.StringArrayVar(&f.assignments, "set", nil, "server default of a setting, as `name=value`; may be repeated")
	set.StringVar(&f.config.Metrics, "metrics", "", "`address` that serves /metrics and /healthz")
	set.DurationVar(&f.drain, "drain", 20*time.Second, "how long open transactions may go on after SIGTERM")
	set.StringVar(&f.cpuProfile, "cpuprofile", "", "write a CPU profile to this `file`")
	set.Lookup("cpuprofile").Hidden = true
	nodeFlags(set, &f.config.Cluster)
	f.finishAccess = accessFlags(set, &f.config.Access)
	f.newLogger = logFlags(set)
	return f
}

// finishConfig checks the parsed flags, and fills in the parts of config that are derived from them.
func (f *serveFlags) finishConfig() (err error) {
	if f.config.Memory {
		f.config.Dir = ""
	}
	if f.set.Changed("shards") && f.config.Shards < 1 {
		return errors.New("--shards must be at least 1")
	}
	if f.set.Changed("replicas") && f.config.Cluster.Replicas < 1 {
		return errors.New("--replicas must be at least 1")
	}
	f.config.CacheBytes, err = parseSize(f.cache)
	if err != nil {
		return err
	}
	f.config.Settings, err = parseAssignments(f.assignments)
	if err != nil {
		return err
	}
	f.config.Logger, err = f.newLogger()
	if err != nil {
		return err
	}
	return f.finishAccess()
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
	flags.StringVar(&peer.PortBehindRelay, "peer-port-behind-relay", "", "listened on for peers, to test a slow network")
	flags.Lookup("peer-port-behind-relay").Hidden = true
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
	if len(terminated) == 0 { // it was SIGINT, or the node was removed
		drain = 0
	}
	config.Logger.Info("stopping", "drain", drain.String())
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	return server.Shutdown(ctx)
}

const (
	minCacheBytes = 1 << 20
	maxCacheBytes = 1 << 50
)

// parseSize reads sizes as PostgreSQL does: 1GB is 1024MB.
func parseSize(text string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if parts != nil {
		n, _ := strconv.ParseFloat(parts[1], 64) // the pattern admits only numbers
		unitPower := 1 + strings.Index("KMGT", parts[2])
		bytes := n * math.Pow(1024, float64(unitPower))
		if bytes >= minCacheBytes && bytes < maxCacheBytes {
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

// addProcessorForLog lets Go run one more goroutine than there are cores, unless GOMAXPROCS is set. The goroutine that
// syncs the log keeps its processor for part of each sync, and a core would be idle meanwhile.
func addProcessorForLog() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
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
	if err := pprof.StartCPUProfile(file); err != nil {
		return errors.Join(err, file.Close())
	}
	err = work()
	pprof.StopCPUProfile()
	return errors.Join(err, file.Close())
}
