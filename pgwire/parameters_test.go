package pgwire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
)

func TestStartupParameters(t *testing.T) {
	// "|" stands for NUL. The result is the user, database, settings and unknown options, or a SQLSTATE.
	for body, want := range map[string]string{
		"user|ann||":                              "ann ann [] []",
		"user|ann|database|shop|_pq_.new|1||":     "ann shop [] [_pq_.new]",
		`user|ann|a|1|options|-c a=2 --b-c=\ 3||`: "ann ann [[a 2] [b_c  3] [a 1]] []",
		"user|ann|replication|off||":              "ann ann [] []",
		"user|ann|replication|true||":             "0A000",
		"user|ann|options|-x||":                   "42601",
		"user|\xff||":                             "22021",
		"database|shop||":                         "28000",
		"user|ann|":                               "08P01",
		"user|ann||more":                          "08P01",
	} {
		f := protocol.NewFields([]byte(strings.ReplaceAll(body, "|", "\x00")))
		login, unknown, err := parseStartupMessage(&f)
		got := fmt.Sprintf("%s %s %v %v", login.User, login.Database, login.Settings, unknown)
		if err != nil {
			got = string(pgerr.From(err).Code)
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", body, got, want)
		}
	}
}
