package failover

import (
	"reflect"
	"testing"
	"time"

	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/session/settings"
)

func fullState() State {
	at := time.Unix(1_700_000_000, 5000).UTC()
	return State{
		Facts: Facts{
			Started: at, Database: 5, Pins: AdvisoryLocks | HeldCursors, RoleUnconfirmed: true, MySQL: true, Autocommit: true,
			ControlPortal: true, IdleTimeout: time.Second, IdleInTransactionTimeout: time.Minute,
		},
		Initial:   settings.Choices{Builtin: map[string]string{"work_mem": "1MB"}, SessionUser: 10},
		Committed: settings.Choices{Custom: map[string]string{"my.x": "\xff"}, SessionUser: 10, Role: 11},
		Reported:  map[string]string{"TimeZone": "UTC"},
		LastResults: LastResults{
			Currval: map[uint32]int64{7: -1}, Lastval: 7, InsertID: 3, RowCount: -1, NextModes: []mysql.Setting{{Name: "a", Value: "b"}},
		},
		Statements: map[string]*Statement{"not UTF-8 \xff": {
			Text: "SELECT $1", Params: []uint32{23}, ReturnsRows: true, Columns: []Column{{"c", 23, -1}},
			RunBySession: true, MySQL: true, FromSQL: true, Prepared: at,
		}},
		Variables:       map[string]*Variable{"v": {Type: 25, Text: "x"}},
		MySQLStatements: map[string]*MySQLStatement{"s": {Text: "SELECT ?"}},
	}
}

func TestStateSurvivesEncoding(t *testing.T) {
	want := fullState()
	want.settingsVersion = 1
	var got State
	if err := got.Apply(want.Encode()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if want := "advisory locks and cursors WITH HOLD"; got.Pins() != want {
		t.Errorf("got the pins %q", got.Pins())
	}
}

func TestLaterUpdatesReplaceAndRemove(t *testing.T) {
	st := fullState()
	first := Update{Facts: &Facts{MySQL: true}, Variables: map[string]*Variable{"v": nil}}
	second := Update{Facts: &Facts{Database: 9}}
	if err := st.Apply(second.Append(first.Append(nil))); err != nil {
		t.Fatal(err)
	}
	if st.Facts.MySQL || st.Facts.Database != 9 || len(st.Variables) != 0 || len(st.Statements) != 1 {
		t.Errorf("got %+v", st)
	}
	if encoded := new(Update).Append(nil); len(encoded) != 0 {
		t.Errorf("an empty update takes %d bytes", len(encoded))
	}
	if st.Apply([]byte{0xff}) == nil {
		t.Error("a malformed update was accepted")
	}
}

func TestEffects(t *testing.T) {
	for sql, want := range map[string][]EffectKind{
		"SELECT 'commit'":            {Reads},
		"DELETE FROM t":              {Works},
		"BEGIN; SELECT 1; COMMIT":    {Begins, Works, Commits},
		"ROLLBACK AND CHAIN":         {RollsBack, Begins},
		"PREPARE TRANSACTION 'a'":    {Commits},
		"SET txdb.dialect = 'mysql'": {Unknown},
	} {
		var got []EffectKind
		for _, effect := range new(State).Effects(sql) {
			got = append(got, effect.Kind)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", sql, got, want)
		}
	}
}
