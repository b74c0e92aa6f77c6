package settings

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/txdb/txdb/sql/types"
)

// TCP holds the options of a client's socket. Zero leaves one at its default.
type TCP struct {
	Idle, Interval, UserTimeout time.Duration
	Count                       int
}

var seconds = Kind{Type: "integer", Unit: "s", Max: math.MaxInt32}

var tcpSettings = []*Setting{
	tcpSetting("tcp_keepalives_idle", seconds, "Silence after which TCP starts to probe the client.",
		func(t *TCP, n float64) { t.Idle = time.Duration(n) * time.Second }),
	tcpSetting("tcp_keepalives_interval", seconds, "Pause between two probes.",
		func(t *TCP, n float64) { t.Interval = time.Duration(n) * time.Second }),
	tcpSetting("tcp_keepalives_count", integer(0, math.MaxInt32), "Unanswered probes that end the connection.",
		func(t *TCP, n float64) { t.Count = int(n) }),
	tcpSetting("tcp_user_timeout", milliseconds, "Longest time for which sent data may go unacknowledged.",
		func(t *TCP, n float64) { t.UserTimeout = time.Duration(n) * time.Millisecond }),
}

func tcpSetting(name string, kind Kind, description string, set func(*TCP, float64)) *Setting {
	return &Setting{
		Name: name, Default: "0", Kind: kind, Description: description,
		apply: func(v *Values, x *value) error {
			set(&v.TCP, x.number)
			return nil
		},
	}
}

// TCPWith returns a server's socket options with a connection's choices made.
func (v *Values) TCPWith(choices Choices) TCP {
	var chosen *Values
	for _, s := range tcpSettings {
		if text, ok := choices.Builtin[s.Name]; ok {
			if chosen == nil {
				chosen = &Values{TCP: v.TCP}
			}
			parsed, _ := s.Kind.parse(s.Name, text) // the connection has accepted it
			_ = s.apply(chosen, &parsed)            // it refuses nothing
		}
	}
	return cmp.Or(chosen, v).TCP
}

var connectionSettings = []*Setting{
	timeout("client_connection_check_interval", "Time after which a statement ends if its client has gone.",
		func(v *Values) *time.Duration { return &v.ClientCheckInterval }),
	{
		Name: "exit_on_error", Default: "off", Kind: boolean,
		Description: "Whether any error ends the connection.",
		apply:       flag("on", func(v *Values) *bool { return &v.ExitOnError }),
	},
	{
		Name: "row_security", Default: "on", Kind: boolean, affectsPlans: true,
		Description: "When off, a query fails if a policy would filter it.",
		apply:       flag("off", func(v *Values) *bool { return &v.Planner.RefusePolicies }),
	},
	{
		Name: "restrict_nonsystem_relation_kind", Kind: text, List: true, affectsPlans: true,
		Description: "The kinds of relation that queries may not use.",
		apply:       applyRestrictedKinds,
	},
	only("backslash_quote", oneOf("safe_encoding", "on", "off"), "safe_encoding", "on"),
	only("temp_tablespaces", text, "", "pg_default"),
	only("timezone_abbreviations", text, "Default"),
	only("createrole_self_grant", text, ""),
	only("local_preload_libraries", text, ""),
	only("scram_iterations", integer(1, math.MaxInt32), "4096"),
	bySuperuser(only("session_preload_libraries", text, "")),
	bySuperuser(only("allow_system_table_mods", boolean, "off")),
	bySuperuser(only("ignore_checksum_failure", boolean, "off")),
	bySuperuser(only("zero_damaged_pages", boolean, "off")),
	bySuperuser(only("track_activities", boolean, "on")),
	bySuperuser(only("track_counts", boolean, "on")),
}

// only is a setting that takes its default, and the values that mean the same in txdb.
func only(name string, kind Kind, initial string, alike ...string) *Setting {
	s := defaultOnly(name, kind, initial, false)
	refuseOthers := s.apply
	s.apply = func(v *Values, x *value) error {
		if slices.Contains(alike, x.text) {
			return nil
		}
		return refuseOthers(v, x)
	}
	return s
}

func applyRestrictedKinds(v *Values, x *value) error {
	kinds, ok := types.SplitIdentifiers(x.text)
	if !ok || slices.ContainsFunc(kinds, func(kind string) bool { return kind != "view" && kind != "foreign-table" }) {
		return invalidValue("restrict_nonsystem_relation_kind", x.text)
	}
	v.Planner.RefuseViews = slices.Contains(kinds, "view")
	return nil
}
