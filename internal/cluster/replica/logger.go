package replica

import (
	"fmt"
	"log/slog"
)

// raftLogger passes on the Raft library's log. Its Info lines become Debug, as an operator has no use for them.
type raftLogger struct {
	log *slog.Logger
	// broken gets each invariant that Raft finds broken, and does not return.
	broken func(cause string)
}

func (l raftLogger) Debug(...any)                     {}
func (l raftLogger) Debugf(string, ...any)            {}
func (l raftLogger) Info(v ...any)                    { l.log.Debug(fmt.Sprint(v...)) }
func (l raftLogger) Infof(format string, v ...any)    { l.Info(fmt.Sprintf(format, v...)) }
func (l raftLogger) Warning(v ...any)                 { l.log.Warn(fmt.Sprint(v...)) }
func (l raftLogger) Warningf(format string, v ...any) { l.Warning(fmt.Sprintf(format, v...)) }
func (l raftLogger) Error(v ...any)                   { l.log.Error(fmt.Sprint(v...)) }
func (l raftLogger) Errorf(format string, v ...any)   { l.Error(fmt.Sprintf(format, v...)) }
func (l raftLogger) Fatal(v ...any)                   { l.Panic(v...) }
func (l raftLogger) Fatalf(format string, v ...any)   { l.Panicf(format, v...) }
func (l raftLogger) Panic(v ...any)                   { l.broken(fmt.Sprint(v...)) }
func (l raftLogger) Panicf(format string, v ...any)   { l.broken(fmt.Sprintf(format, v...)) }
