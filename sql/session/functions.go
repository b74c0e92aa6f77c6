package session

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

var void = types.NewString("")

func params(ts ...*types.Type) []*types.Type { return ts }

// function describes a strict, volatile SQL function of the calling session.
func function(name string, args []*types.Type, result *types.Type, eval func(*Session, []types.Value) (types.Value, error)) *builtins.Func {
	return &builtins.Func{Name: name, Args: args, Result: result, Volatility: builtins.Volatile,
		Eval: func(c *builtins.Call, args []types.Value) (types.Value, error) { return eval(c.Env.(*Session), args) }}
}

func stable(f *builtins.Func) *builtins.Func {
	f.Volatility = builtins.Stable
	return f
}

func onNull(f *builtins.Func) *builtins.Func {
	f.CalledOnNull = true
	return f
}

// fact describes a function without arguments whose value lasts as long as the session.
func fact(name string, result *types.Type, value func(*Session) types.Value) *builtins.Func {
	return stable(function(name, nil, result, func(s *Session, _ []types.Value) (types.Value, error) { return value(s), nil }))
}

func textOrEmpty(v types.Value) string {
	if v.IsNull() {
		return ""
	}
	return v.Str()
}

func (s *Session) db() *txn.DB { return s.manager.engine.DB() }

func init() {
	builtins.Register(xidFunctions()...)
	builtins.Register(
		fact("version", types.Text, func(*Session) types.Value {
			return types.NewString(fmt.Sprintf("PostgreSQL %s (txdb) on %s-%s, compiled by %s", settings.ServerVersion, runtime.GOARCH, runtime.GOOS, runtime.Version()))
		}),
		fact("pg_backend_pid", types.Int4, func(s *Session) types.Value { return types.NewInt(int64(s.pid)) }),
		fact("pg_postmaster_start_time", types.Timestamptz, func(s *Session) types.Value { return types.NewTimestamp(s.manager.started) }),
		fact("pg_is_in_recovery", types.Bool, func(*Session) types.Value { return types.NewBool(false) }),
		fact("pg_client_encoding", types.Name, func(s *Session) types.Value {
			name, _ := s.values.Show("client_encoding")
			return types.NewString(name)
		}),

		stable(function("current_setting", params(types.Text), types.Text, currentSetting)),
		stable(function("current_setting", params(types.Text, types.Bool), types.Text, currentSetting)),
		onNull(function("set_config", params(types.Text, types.Text, types.Bool), types.Text, setConfig)),

		function("pg_sleep", params(types.Float8), types.Void, func(s *Session, args []types.Value) (types.Value, error) {
			return void, s.sleep(args[0].Float())
		}),
		function("pg_sleep_for", params(types.Interval), types.Void, func(s *Session, args []types.Value) (types.Value, error) {
			return void, s.sleep(intervalSeconds(args[0]))
		}),
		function("pg_sleep_until", params(types.Timestamptz), types.Void, func(s *Session, args []types.Value) (types.Value, error) {
			return void, s.sleep((float64(args[0].Int()) - float64(types.NewTimestamp(time.Now()).Int())) / 1e6)
		}),

		function("pg_blocking_pids", params(types.Int4), types.Int4.Array, func(s *Session, args []types.Value) (types.Value, error) {
			return arrayOf(s.db().BlockedBy(int32(args[0].Int())), func(pid int32) any { return pid }), nil
		}),
		function("pg_isolation_test_session_is_blocked", params(types.Int4, types.Int4.Array), types.Bool, isBlockedBy),
		function("pg_cancel_backend", params(types.Int4), types.Bool, signal(canceling, func(s *Session) { s.activity.cancel() })),
		function("pg_terminate_backend", params(types.Int4), types.Bool, signal(terminating, (*Session).Terminate)),
		function("pg_terminate_backend", params(types.Int4, types.Int8), types.Bool, terminateAndWait),
	)
}

func currentSetting(s *Session, args []types.Value) (types.Value, error) {
	text, err := s.setting(args[0].Str())
	if err != nil && len(args) > 1 && args[1].Bool() {
		return types.Null, nil
	}
	return types.NewString(text), err
}

func setConfig(s *Session, args []types.Value) (_ types.Value, err error) {
	if args[0].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "SET requires parameter name")
	}
	if name := strings.Clone(args[0].Str()); args[1].IsNull() {
		err = s.reset(name, args[2].Bool())
	} else {
		err = s.set(name, strings.Clone(args[1].Str()), args[2].Bool())
	}
	if err != nil {
		return types.Null, err
	}
	return currentSetting(s, args[:1])
}

// duration converts seconds, and saturates at about a century either way.
func duration(seconds float64) time.Duration {
	const century = 100 * 365 * 86400
	return time.Duration(max(-century, min(seconds, century)) * float64(time.Second))
}

// intervalSeconds counts a month as 30 days, as extract(epoch ...) does.
func intervalSeconds(v types.Value) float64 {
	span := v.Interval()
	return (float64(span.Months)*30+float64(span.Days))*86400 + float64(span.Micros)/1e6
}

func (s *Session) sleep(seconds float64) error {
	if seconds <= 0 || math.IsNaN(seconds) {
		return nil
	}
	return s.client.Sleep(duration(seconds))
}

func isBlockedBy(s *Session, args []types.Value) (types.Value, error) {
	blockers := s.db().BlockedBy(int32(args[0].Int()))
	return types.NewBool(slices.ContainsFunc(args[1].Array().Elems, func(pid types.Value) bool {
		return !pid.IsNull() && slices.Contains(blockers, int32(pid.Int()))
	})), nil
}

func signal(words signalWords, send func(*Session)) func(*Session, []types.Value) (types.Value, error) {
	return func(s *Session, args []types.Value) (types.Value, error) {
		target := s.manager.find(int32(args[0].Int()))
		if target == nil {
			s.Notice(pgerr.Warning(pgerr.GeneralWarning, "PID %d is not a PostgreSQL backend process", args[0].Int()))
			return types.NewBool(false), nil
		} else if err := s.maySignal(target, words); err != nil {
			return types.Null, err
		}
		send(target)
		return types.NewBool(true), s.Interrupted()
	}
}

func terminateAndWait(s *Session, args []types.Value) (types.Value, error) {
	pid, milliseconds := int32(args[0].Int()), args[1].Int()
	if milliseconds < 0 {
		return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, `"timeout" must not be negative`)
	}
	result, err := signal(terminating, (*Session).Terminate)(s, args)
	deadline := time.Now().Add(duration(float64(milliseconds) / 1e3))
	for err == nil && milliseconds > 0 && s.manager.find(pid) != nil {
		if time.Now().After(deadline) {
			s.Notice(pgerr.Warning(pgerr.GeneralWarning, "backend with PID %d did not terminate within %d milliseconds", pid, milliseconds))
			return types.NewBool(false), nil
		}
		err = s.client.Sleep(time.Millisecond)
	}
	return result, err
}
