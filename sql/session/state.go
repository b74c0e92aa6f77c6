package session

import (
	"errors"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/session/settings"
)

// State is a copy of what a session needs to go on at another server. A gateway
// keeps it. Each record in it is smaller than what the session is charged for
// the same thing. The zero value is ready.
type State struct {
	records map[string]string
	facts   facts
}

// Apply takes in what AppendChanges or Encode gave.
func (st *State) Apply(changes []byte) error {
	if st.records == nil {
		st.records = map[string]string{}
	}
	for rest := string(changes); rest != ""; {
		key, afterKey, _ := cutField(rest)
		value, afterValue, ok := cutField(afterKey)
		if !ok || key == "" {
			return errors.New("malformed session state")
		}
		rest = afterValue
		if value == "" {
			delete(st.records, key)
			continue
		}
		st.records[strings.Clone(key)] = strings.Clone(value) // or one record would keep all its neighbours alive
		if key[0] == factsRecord {
			st.facts = facts{}
			if _, err := decodeRecord(value, &st.facts); err != nil {
				return err
			}
		}
	}
	return nil
}

// Encode returns the whole state, for Manager.Resume.
func (st *State) Encode() (buf []byte) {
	for key, value := range st.records {
		buf = appendField(appendField(buf, key), value)
	}
	return buf
}

// Pins names what the session holds that cannot move. It is empty if there is nothing.
func (st *State) Pins() string { return st.facts.Pins.String() }

// IdleLimit returns how long the session may be idle, or zero for ever, and the error that then ends it.
func (st *State) IdleLimit(inTransaction bool) (time.Duration, error) {
	if inTransaction {
		return st.facts.IdleInTransactionTimeout, errIdleInTransaction
	}
	return st.facts.IdleTimeout, errIdleSession
}

// StatementMayStartAsOf is parser.MayStartAsOf for a prepared statement.
func (st *State) StatementMayStartAsOf(name []byte) bool {
	text, _, _ := cutField(st.records[string(rune(statementRecord))+string(name)])
	return parser.MayStartAsOf(text)
}

// Moment reads the argument of AS OF SYSTEM TIME as the session would.
func (st *State) Moment(defaults *settings.Values, text string, now time.Time) (time.Time, error) {
	var choices settings.Choices
	if err := st.decode(settingsRecord, &choices); err != nil {
		return now, err
	}
	values, err := defaults.WithChoices(choices)
	if err != nil {
		return now, err
	}
	return parseMoment(values.Style, text, now)
}

// decode leaves info as it is if there is no such record.
func (st *State) decode(kind byte, info any) (err error) {
	if value := st.records[recordKey(kind, "")]; value != "" {
		_, err = decodeRecord(value, info)
	}
	return err
}
