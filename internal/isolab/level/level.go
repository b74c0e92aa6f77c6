// Package level names the isolation levels that the lab compares. It is
// internal to txdb.
package level

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Level is an isolation level under the name that reports give it. The empty
// Level stands for the server's default.
type Level string

// The levels.
const (
	ReadUncommitted   Level = "READ UNCOMMITTED"
	ReadCommitted     Level = "READ COMMITTED"
	CursorStability   Level = "CURSOR STABILITY"
	RepeatableRead2PL Level = "REPEATABLE READ 2PL"
	Snapshot          Level = "SNAPSHOT"
	RepeatableRead    Level = "REPEATABLE READ"
	Serializable      Level = "SERIALIZABLE"
	Serializable2PL   Level = "SERIALIZABLE 2PL"
)

// These add an order to Serializable: that of each client's transactions, or that of real time. A server has no
// such level to ask for, so only a history can be held to one.
const (
	StrongSessionSerializable Level = "STRONG SESSION SERIALIZABLE"
	StrictSerializable        Level = "STRICT SERIALIZABLE"
)

// OfHistories is All, and the levels that only a history can be held to.
var OfHistories = append(slices.Clip(All), StrongSessionSerializable, StrictSerializable)

// OnServer returns the level to ask a server for.
func (l Level) OnServer() Level {
	if l == StrongSessionSerializable || l == StrictSerializable {
		return Serializable
	}
	return l
}

// All lists the levels, roughly from weak to strong.
var All = []Level{
	ReadUncommitted, ReadCommitted, CursorStability, RepeatableRead2PL, Snapshot, RepeatableRead, Serializable, Serializable2PL,
}

// otherNames maps abbreviations and synonyms, as Fold returns them, to levels.
var otherNames = map[string]Level{
	"ru": ReadUncommitted, "rc": ReadCommitted, "cs": CursorStability, "rr": RepeatableRead, "rr2pl": RepeatableRead2PL,
	"si": Snapshot, "snapshotisolation": Snapshot, "ssi": Serializable, "serializablessi": Serializable, "2pl": Serializable2PL,
	"strongserializable": StrictSerializable,
}

// Fold reduces a name to its letters and digits, in lower case.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Parse accepts a name in any case and with any separator, or its initials.
func Parse(name string) (Level, error) {
	if i := slices.IndexFunc(OfHistories, func(l Level) bool { return Fold(string(l)) == Fold(name) }); i >= 0 {
		return OfHistories[i], nil
	}
	if l, ok := otherNames[Fold(name)]; ok {
		return l, nil
	}
	return "", fmt.Errorf("there is no level %q: choose from %s", name, Join(All))
}

// SQL returns the value of transaction_isolation at the level.
func (l Level) SQL() string {
	switch l {
	case CursorStability:
		l = ReadCommitted
	case RepeatableRead2PL:
		l = RepeatableRead
	case Serializable2PL:
		l = Serializable
	}
	return strings.ToLower(string(l))
}

// Flag returns the level as a value of --level that needs no quotes in a shell.
func (l Level) Flag() string { return strings.ReplaceAll(strings.ToLower(string(l)), " ", "-") }

// Join lists levels with commas.
func Join(levels []Level) string {
	names := make([]string, len(levels))
	for i, l := range levels {
		names[i] = string(l)
	}
	return strings.Join(names, ", ")
}
