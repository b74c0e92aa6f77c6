package race

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/txdb/txdb/internal/isolab/footprint"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/proxy"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// stage is what lasts from one run of the actors to the next: the database, the proxy, the app, and what is known of them.
type stage struct {
	Options
	box      *target.Sandbox
	database *play.Database
	// snapshot is nil if the database must be set up again before the next run.
	snapshot *target.Snapshot
	values   *decoder
	// marker is a variable in the environment of every process that is started.
	marker string
	exits  chan struct{} // gets a value after processes have exited

	// These are replaced when a fix is tried.
	fix       Fix
	proxy     *proxy.Proxy
	listeners []*proxy.Listener // by actor, and then the app's
	model     *footprint.Model
	app       *process
	port      string // the variable that offers the app a port

	habits
	// queries has the statements of recent runs, whose answers a later run follows.
	queries []sqltext.Statement
	// pollers lists the actors that run once more after each run.
	pollers      []int
	references   map[string][]*reference // by serial order
	recalibrated bool
	// dependsOnChance says that a serial order took another course when it was repeated.
	dependsOnChance bool
	// lacksConnections says that a request waited for a connection of the app's pool while another used it for
	// several transactions. It might have got it between two of those, and the lab cannot make that happen.
	lacksConnections bool
}

// withStage makes the actors ready to be run, and afterwards leaves nothing running.
func withStage(ctx context.Context, box *target.Sandbox, options Options, work func(*stage) error) error {
	s := &stage{
		Options: options, box: box, database: play.NewDatabase(box), values: newDecoder(box), marker: "TXDB_LAB=" + rand.Text(),
		exits: make(chan struct{}, 1), habits: habits{repeats: map[string]int{}}, references: map[string][]*reference{},
	}
	defer s.database.Close()
	defer s.stop()
	if err := s.use(ctx, Fix{}); err != nil {
		return err
	}
	if err := s.checkSerialRuns(ctx); err != nil {
		return err
	}
	return work(s)
}

// use starts a proxy that applies a fix. Then it runs the actors once, to learn their habits and to fill the app's caches.
func (s *stage) use(ctx context.Context, fix Fix) error {
	s.stop()
	s.fix = fix
	s.lacksConnections = false
	at := cmp.Or(fix.Level, s.box.Level)
	s.proxy = proxy.New(ctx, s.box, proxy.Config{Level: at, Rewrite: fix.rewrite()})
	s.model = footprint.NewModel(s.box, at, false)
	s.listeners = nil
	for range len(s.Actors) + 1 {
		listener, err := s.proxy.Listen()
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, listener)
	}
	isFirst := len(s.references) == 0
	if s.App == "" && !isFirst && s.snapshot != nil {
		return s.model.Load(ctx)
	}
	s.snapshot = nil
	if _, err := s.play(ctx, script{serial: s.everyone(), learning: true}); err != nil || !isFirst {
		return err
	}
	s.pollers, _ = s.model.Pollers()
	return nil
}

func (s *stage) everyone() (actors []int) {
	for i := range s.Actors {
		actors = append(actors, i)
	}
	return actors
}

func (s *stage) stop() {
	s.stopApp()
	if s.proxy != nil {
		s.proxy.Close()
		killStrays(s.marker)
	}
}

func (s *stage) stopApp() {
	if s.app != nil {
		s.app.kill()
		s.app = nil
	}
}

func (s *stage) environment(listener int) []string {
	environment := append(s.listeners[listener].Environment(os.Environ()), s.marker)
	if s.port != "" {
		environment = append(environment, s.port)
	}
	return environment
}

// reset gives the next run a fresh database.
func (s *stage) reset(ctx context.Context) (err error) {
	if s.snapshot != nil {
		return s.snapshot.Restore(ctx)
	}
	s.stopApp()
	s.values = newDecoder(s.box)
	if err := s.database.SetUp(ctx, s.Setup); err != nil {
		return err
	}
	if s.App != "" {
		if err := s.startApp(ctx); err != nil {
			return err
		}
	}
	if err := s.model.Load(ctx); err != nil {
		return err
	}
	s.snapshot, err = s.box.Snapshot(ctx)
	return err
}

// startApp returns once the app listens on a port and has left the database alone for a moment.
func (s *stage) startApp(ctx context.Context) (err error) {
	const pause, calm = 20 * time.Millisecond, 200 * time.Millisecond
	if os.Getenv("PORT") == "" {
		s.port, err = freePort(ctx)
		if err != nil {
			return err
		}
	}
	s.app, err = start(s.App, s.environment(len(s.Actors)), s.exits)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(max(s.box.Timeout, time.Minute))
	listens := false
	var traffic int64
	for calmSince := time.Now(); time.Since(calmSince) < calm || !listens; {
		if err := cmp.Or(ctx.Err(), s.checkApp()); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the app (%s) does not get ready: it must listen on a TCP port, and then leave the database alone%s",
				s.App, lastWords(s.app.stderr.String()))
		}
		now, busy := s.proxy.Traffic()
		if !listens || busy || now != traffic {
			calmSince = time.Now()
		}
		traffic = now
		listens = listens || s.app.listens(ctx)
		time.Sleep(pause)
	}
	return nil
}

func freePort(ctx context.Context) (variable string, err error) {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return fmt.Sprint("PORT=", socket.Addr().(*net.TCPAddr).Port), socket.Close()
}

// checkApp returns an error if the app has ended.
func (s *stage) checkApp() error {
	if s.app == nil || !s.app.hasExited() {
		return nil
	}
	exit := s.app.exit()
	how := cmp.Or(s.app.crash(), fmt.Sprint("exited with status ", exit.Status))
	return fmt.Errorf("the app (%s) %s, and must keep running%s", s.App, how, lastWords(cmp.Or(exit.Stderr, exit.Stdout)))
}
