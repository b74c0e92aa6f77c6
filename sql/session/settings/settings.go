// Package settings defines the run-time settings and holds their values. It is
// internal to txdb.
//
// A Values is never changed once made: setting something returns a copy. A
// transaction or savepoint undoes SET by keeping a pointer.
package settings

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Scope says when a setting can change. The names are those of pg_settings.context.
type Scope string

// The scopes.
const (
	Anytime     Scope = "user"
	BySuperuser Scope = "superuser"
	ServerStart Scope = "postmaster"
	Never       Scope = "internal"
)

// Setting describes one setting.
type Setting struct {
	Name        string
	Default     string
	Description string
	Scope       Scope
	Kind        Kind
	Reported    bool // clients are told of every change
	List        bool // SET takes several values
	QuoteItems  bool // and they are identifiers

	// affectsPlans marks settings that a plan depends on.
	affectsPlans bool
	// apply stores the checked value in its typed field. It may refuse the
	// value, or respell it.
	apply func(v *Values, value *value) error
	index int
}

// Values has a value for every setting. The fields are typed forms of those
// that the session consults.
type Values struct {
	Planner *executor.Settings // a new pointer whenever plans must be remade
	Style   *types.Style

	// BuiltinSearchConfig is the OID of default_text_search_config, or zero if its name must be looked up.
	BuiltinSearchConfig uint32

	Isolation            string
	ReadOnly, Deferrable bool
	FixedTime            time.Time // zero unless the clock is fixed
	RandomSeed           string    // empty unless the random source is fixed

	DirtyReads, CursorStability, LockingSerializable bool
	RepeatableRead                                   string // BySSI, BySnapshot or ByLocking

	StatementTimeout, LockTimeout, DeadlockTimeout                   time.Duration
	TransactionTimeout, IdleInTransactionTimeout, IdleSessionTimeout time.Duration
	SlowQuery                                                        time.Duration // negative means none is logged

	Limits
	TCP                 TCP
	ClientCheckInterval time.Duration
	ExitOnError         bool

	MySQL, Autocommit bool

	ApplicationName    string
	HideNotices        bool
	HideWarnings       bool
	ShowLog, ShowDebug bool

	CheckFunctionBodies bool

	identity  identity
	textBytes int // of the values that were set
	values    []value
	custom    map[string]string
}

type value struct {
	text   string  // as SHOW prints it
	number float64 // of numeric settings, in their unit
	chosen bool    // set by someone, even if to the default
}

var byName = func() map[string]*Setting {
	index := make(map[string]*Setting, len(All))
	for i, s := range All {
		s.index = i
		if s.Scope == "" {
			s.Scope = Anytime
		}
		index[strings.ToLower(s.Name)] = s
	}
	return index
}()

// Lookup returns the built-in setting of that name, in any case, or nil.
func Lookup(name string) *Setting { return byName[strings.ToLower(name)] }

// Defaults returns a server's values: the built-in ones with these overrides.
func Defaults(overrides map[string]string) (*Values, error) {
	v := &Values{Planner: &executor.Settings{}, Style: types.DefaultStyle(), values: make([]value, len(All))}
	for _, s := range All {
		if err := v.assign(s, s.Default); err != nil {
			return nil, err
		}
		v.values[s.index].chosen = false
	}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		var err error
		if s := Lookup(name); s != nil && s.Scope == ServerStart {
			err = v.assign(s, overrides[name])
		} else {
			v, err = v.With(name, overrides[name])
		}
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

// Copy returns values equal to v, with a Style of their own.
func (v *Values) Copy() *Values {
	c := *v
	c.values = slices.Clone(v.values)
	c.Style = new(*v.Style)
	return &c
}

func (v *Values) assign(s *Setting, text string) error {
	parsed, err := s.Kind.parse(s.Name, text)
	if err != nil {
		return err
	}
	if s.affectsPlans {
		v.Planner = new(*v.Planner)
	}
	if s.apply != nil {
		if err := s.apply(v, &parsed); err != nil {
			return err
		}
	}
	parsed.chosen = true
	v.values[s.index] = parsed
	return nil
}

var customName = regexp.MustCompile(`^[\pL_][\pL\d_$]*(\.[\pL_][\pL\d_$]*)+$`)

// Bounds on the settings of one connection.
const (
	maxCustom    = 10_000
	maxNameBytes = 1024
	maxTextBytes = 32 << 20
)

// Footprint estimates the memory of v that a copy with one change does not share.
func (v *Values) Footprint() int64 {
	return int64(32*len(v.values) + 64*len(v.custom) + max(0, v.textBytes))
}

// With returns v with one setting changed. An unknown name with a dot makes a
// custom setting.
func (v *Values) With(name, text string) (*Values, error) {
	c := v.Copy()
	old, _ := v.Show(name)
	c.textBytes += len(text) - len(old)
	if len(name) > maxNameBytes || c.textBytes > maxTextBytes {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded,
			"a connection's settings may hold at most %d MB, under names of at most %d bytes", maxTextBytes>>20, maxNameBytes)
	}
	if s := Lookup(name); s != nil {
		switch s.Scope {
		case Never:
			return nil, pgerr.New(pgerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed`, s.Name)
		case ServerStart:
			return nil, pgerr.New(pgerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed without restarting the server`, s.Name)
		}
		if s == Role || s == SessionAuthorization {
			return nil, errIdentity(s)
		}
		return c, c.assign(s, text)
	}
	key := strings.ToLower(name)
	switch _, known := v.custom[key]; {
	case !strings.Contains(name, ".") || strings.HasPrefix(key, "txdb."):
		return nil, Unrecognized(name)
	case !customName.MatchString(name):
		return nil, pgerr.New(pgerr.InvalidName, `invalid configuration parameter name "%s"`, name).
			WithDetail("Custom parameter names must be two or more simple identifiers separated by dots.")
	case !known && len(v.custom) >= maxCustom:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "a connection may have at most %d custom settings", maxCustom)
	}
	c.custom = map[string]string{}
	maps.Copy(c.custom, v.custom)
	c.custom[key] = text
	return c, nil
}

// Reset returns v with one setting as it is in initial.
func (v *Values) Reset(name string, initial *Values) (*Values, error) {
	text, _ := initial.Show(name)
	c, err := v.With(name, text)
	if s := Lookup(name); s != nil && err == nil {
		c.values[s.index].chosen = initial.Chosen(s)
	}
	return c, err
}

// Restore returns earlier, to go back to it from v. As in PostgreSQL, a custom
// setting that was made since goes on existing, empty.
func (v *Values) Restore(earlier *Values) *Values {
	if len(v.custom) == len(earlier.custom) {
		return earlier
	}
	c := earlier.Copy()
	c.custom = make(map[string]string, len(v.custom))
	for name := range v.custom {
		c.custom[name] = earlier.custom[name]
	}
	return c
}

// Show returns a setting's value as SHOW prints it.
func (v *Values) Show(name string) (text string, ok bool) {
	if s := Lookup(name); s != nil {
		return v.Text(s), true
	}
	text, ok = v.custom[strings.ToLower(name)]
	return text, ok
}

// Text returns the value of s as SHOW prints it.
func (v *Values) Text(s *Setting) string { return v.values[s.index].text }

// Plain returns the value of s as pg_settings has it: without a unit.
func (v *Values) Plain(s *Setting) string {
	if s.Kind.Unit == "" {
		return v.Text(s)
	}
	return formatNumber(v.values[s.index].number)
}

// Chosen reports whether anyone gave s its value.
func (v *Values) Chosen(s *Setting) bool { return v.values[s.index].chosen }

// Canonical checks a value for s and returns it as SHOW would print it.
func (s *Setting) Canonical(text string) (string, error) {
	parsed, err := s.Kind.parse(s.Name, text)
	return parsed.text, err
}

// Unrecognized is the error for a setting that does not exist.
func Unrecognized(name string) error {
	return pgerr.New(pgerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
}
