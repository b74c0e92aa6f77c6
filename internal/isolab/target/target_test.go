package target

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestRowKeyTellsRowsApart(t *testing.T) {
	seen := map[string]Row{}
	for _, row := range []Row{{nil}, {new("")}, {new("NULL")}, {new("ab"), new("c")}, {new("a"), new("bc")}, {nil, nil}} {
		if other, taken := seen[row.Key()]; taken {
			t.Errorf("%v and %v have the same key", row, other)
		}
		seen[row.Key()] = row
	}
}

func TestFromHost(t *testing.T) {
	// With sslmode=prefer, each host has an attempt with TLS and one without.
	for n, want := range []string{"1 1 2 2", "2 2 1 1", "1 1 2 2"} {
		config, err := pgconn.ParseConfig("postgres://127.0.0.1:1,127.0.0.1:2/db?sslmode=prefer")
		if err != nil {
			t.Fatal(err)
		}
		FromHost(n)(config)
		ports := fmt.Sprint(config.Port)
		for _, fallback := range config.Fallbacks {
			ports += fmt.Sprint(" ", fallback.Port)
		}
		if ports != want {
			t.Errorf("FromHost(%d) tries the ports %s, want %s", n, ports, want)
		}
	}
}

func TestBlamesStatement(t *testing.T) {
	for code, want := range map[string]bool{"42703": true, "0A000": true, "23505": false, "22012": false, "40001": false} {
		if got := BlamesStatement(code); got != want {
			t.Errorf("BlamesStatement(%s) = %t", code, got)
		}
	}
}
