package logical

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestParseCommand(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 1":            "SQL",
		"":                    "SQL",
		"IDENTIFY_SYSTEMS":    "SQL",
		" IDENTIFY_SYSTEM ; ": "IDENTIFY_SYSTEM",
		"IDENTIFY_SYSTEM x":   "42601",

		`CREATE_REPLICATION_SLOT S LOGICAL pgoutput`:                                       "s pgoutput export",
		`CREATE_REPLICATION_SLOT "a""B" TEMPORARY LOGICAL "p" NOEXPORT_SNAPSHOT`:           `a"B p nothing temporary`,
		`CREATE_REPLICATION_SLOT s LOGICAL p ( FAILOVER, SNAPSHOT 'use', TWO_PHASE false)`: "s p use failover",
		`CREATE_REPLICATION_SLOT s LOGICAL p USE_SNAPSHOT EXPORT_SNAPSHOT`:                 "42601",
		`CREATE_REPLICATION_SLOT s LOGICAL p (SNAPSHOT 'other')`:                           "22023",
		`CREATE_REPLICATION_SLOT s LOGICAL p TWO_PHASE`:                                    "0A000",
		`CREATE_REPLICATION_SLOT s LOGICAL`:                                                "42601",
		`CREATE_REPLICATION_SLOT "s LOGICAL p`:                                             "42601",
		`ALTER_REPLICATION_SLOT s (SNAPSHOT 'use')`:                                        "42601",
		`DROP_REPLICATION_SLOT s WAIT`:                                                     "s wait",

		`START_REPLICATION SLOT s LOGICAL 1/a ("a-b" 'it''s, (x)', c)`: "s 1/A {a-b it's, (x) true} {c false}",
		`START_REPLICATION SLOT s LOGICAL 1`:                           "42601",
		`START_REPLICATION SLOT s LOGICAL 0/0 (a 'b'`:                  "42601",
		`START_REPLICATION SLOT s 0/0`:                                 "0A000",
	} {
		command, err := ParseCommand(text)
		got := "SQL"
		if err != nil {
			got = string(pgerr.From(err).Code)
		} else if command != nil {
			got = describe(command)
		}
		if got != want {
			t.Errorf("%s\ngives %s, want %s", text, got, want)
		}
	}
}

func describe(c *Command) string {
	words := []string{cmp.Or(c.Slot.Name, c.Kind), c.Slot.Plugin, c.Snapshot}
	if c.Start != 0 {
		words = append(words, formatLSN(c.Start))
	}
	for word, isSet := range map[string]bool{"temporary": c.Slot.Temporary, "failover": c.Slot.Failover, "wait": c.Wait} {
		if isSet {
			words = append(words, word)
		}
	}
	for _, o := range c.Options {
		words = append(words, fmt.Sprint(o))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
