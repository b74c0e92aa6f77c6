package failover

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/sql/mysql"
	pb "github.com/txdb/txdb/sql/session/failover/failoverpb"
	"github.com/txdb/txdb/sql/session/settings"
)

// Encode returns the whole state, as one update.
func (st *State) Encode() []byte {
	whole := Update{
		Facts: &st.Facts, Initial: &st.Initial, Committed: &st.Committed, Reported: st.Reported, LastResults: &st.LastResults,
		Statements: st.Statements, Variables: st.Variables, MySQLStatements: st.MySQLStatements,
	}
	return whole.Append(nil)
}

// Apply takes in what Update.Append or Encode gave. It keeps no part of encoded.
func (st *State) Apply(encoded []byte) error {
	if len(encoded) == 0 {
		return nil
	}
	var message pb.Updates
	if err := proto.Unmarshal(encoded, &message); err != nil {
		return fmt.Errorf("malformed session state: %w", err)
	}
	for _, update := range message.Updates {
		st.merge(decodeUpdate(update))
	}
	return nil
}

func (u *Update) isEmpty() bool {
	return u.Facts == nil && u.Initial == nil && u.Committed == nil && u.LastResults == nil &&
		len(u.Reported)+len(u.Statements)+len(u.Variables)+len(u.MySQLStatements) == 0
}

// Append adds the update's encoding to buf. That of an empty update is empty.
func (u *Update) Append(buf []byte) []byte {
	if u.isEmpty() {
		return buf
	}
	buf, err := proto.MarshalOptions{}.MarshalAppend(buf, &pb.Updates{Updates: []*pb.Update{u.encode()}})
	if err != nil {
		panic(err) // only a string field can fail, and there is none
	}
	return buf
}

func (u *Update) encode() *pb.Update {
	m := &pb.Update{Initial: encodeChoices(u.Initial), Committed: encodeChoices(u.Committed), Reported: encodeSettings(u.Reported)}
	if f := u.Facts; f != nil {
		m.Facts = &pb.Facts{
			StartedUnixMicros: f.Started.UnixMicro(), Database: f.Database, Pins: uint32(f.Pins), RoleUnconfirmed: f.RoleUnconfirmed,
			Mysql: f.MySQL, Autocommit: f.Autocommit, ControlPortal: f.ControlPortal,
			IdleTimeoutNanos: int64(f.IdleTimeout), IdleInTransactionTimeoutNanos: int64(f.IdleInTransactionTimeout),
		}
	}
	if r := u.LastResults; r != nil {
		m.LastResults = &pb.LastResults{Currval: r.Currval, Lastval: r.Lastval, InsertId: r.InsertID, RowCount: r.RowCount}
		for _, mode := range r.NextModes {
			m.LastResults.NextModes = append(m.LastResults.NextModes, &pb.Setting{Name: []byte(mode.Name), Value: []byte(mode.Value)})
		}
	}
	for name, stmt := range u.Statements {
		m.Statements = append(m.Statements, encodeStatement(name, stmt))
	}
	for name, v := range u.Variables {
		encoded := &pb.Variable{Name: []byte(name), Removed: v == nil}
		if v != nil {
			encoded.Type = v.Type
			encoded.Text = []byte(v.Text)
		}
		m.Variables = append(m.Variables, encoded)
	}
	for name, stmt := range u.MySQLStatements {
		encoded := &pb.MySQLStatement{Name: []byte(name), Removed: stmt == nil}
		if stmt != nil {
			encoded.Text = []byte(stmt.Text)
		}
		m.MysqlStatements = append(m.MysqlStatements, encoded)
	}
	return m
}

func decodeUpdate(m *pb.Update) Update {
	u := Update{
		Initial: decodeChoices(m.Initial), Committed: decodeChoices(m.Committed), Reported: decodeSettings(m.Reported),
		Statements: map[string]*Statement{}, Variables: map[string]*Variable{}, MySQLStatements: map[string]*MySQLStatement{},
	}
	if f := m.Facts; f != nil {
		u.Facts = &Facts{
			Started: time.UnixMicro(f.StartedUnixMicros).UTC(), Database: f.Database,
			Pins: Pins(f.Pins), RoleUnconfirmed: f.RoleUnconfirmed,
			MySQL: f.Mysql, Autocommit: f.Autocommit, ControlPortal: f.ControlPortal,
			IdleTimeout: time.Duration(f.IdleTimeoutNanos), IdleInTransactionTimeout: time.Duration(f.IdleInTransactionTimeoutNanos),
		}
	}
	if r := m.LastResults; r != nil {
		u.LastResults = &LastResults{Currval: r.Currval, Lastval: r.Lastval, InsertID: r.InsertId, RowCount: r.RowCount}
		for _, mode := range r.NextModes {
			u.LastResults.NextModes = append(u.LastResults.NextModes, mysql.Setting{Name: string(mode.Name), Value: string(mode.Value)})
		}
	}
	for _, stmt := range m.Statements {
		u.Statements[string(stmt.Name)] = decodeStatement(stmt)
	}
	for _, v := range m.Variables {
		u.Variables[string(v.Name)] = unlessRemoved(v.Removed, Variable{Type: v.Type, Text: string(v.Text)})
	}
	for _, stmt := range m.MysqlStatements {
		u.MySQLStatements[string(stmt.Name)] = unlessRemoved(stmt.Removed, MySQLStatement{Text: string(stmt.Text)})
	}
	return u
}

func unlessRemoved[T any](removed bool, value T) *T {
	if removed {
		return nil
	}
	return &value
}

func encodeStatement(name string, stmt *Statement) *pb.Statement {
	if stmt == nil {
		return &pb.Statement{Name: []byte(name), Removed: true}
	}
	m := &pb.Statement{
		Name: []byte(name), Text: []byte(stmt.Text), Params: stmt.Params, ReturnsRows: stmt.ReturnsRows,
		RunBySession: stmt.RunBySession, Mysql: stmt.MySQL, FromSql: stmt.FromSQL, PreparedUnixMicros: stmt.Prepared.UnixMicro(),
	}
	for _, c := range stmt.Columns {
		m.Columns = append(m.Columns, &pb.Column{Name: []byte(c.Name), Type: c.Type, Typmod: c.Typmod})
	}
	return m
}

func decodeStatement(m *pb.Statement) *Statement {
	stmt := Statement{
		Text: string(m.Text), Params: m.Params, ReturnsRows: m.ReturnsRows,
		RunBySession: m.RunBySession, MySQL: m.Mysql, FromSQL: m.FromSql, Prepared: time.UnixMicro(m.PreparedUnixMicros).UTC(),
	}
	for _, c := range m.Columns {
		stmt.Columns = append(stmt.Columns, Column{Name: string(c.Name), Type: c.Type, Typmod: c.Typmod})
	}
	return unlessRemoved(m.Removed, stmt)
}

func encodeChoices(c *settings.Choices) *pb.Choices {
	if c == nil {
		return nil
	}
	return &pb.Choices{Builtin: encodeSettings(c.Builtin), Custom: encodeSettings(c.Custom), SessionUser: c.SessionUser, Role: c.Role}
}

func decodeChoices(m *pb.Choices) *settings.Choices {
	if m == nil {
		return nil
	}
	return &settings.Choices{Builtin: decodeSettings(m.Builtin), Custom: decodeSettings(m.Custom), SessionUser: m.SessionUser, Role: m.Role}
}

func encodeSettings(values map[string]string) (list []*pb.Setting) {
	for name, value := range values {
		list = append(list, &pb.Setting{Name: []byte(name), Value: []byte(value)})
	}
	return list
}

func decodeSettings(list []*pb.Setting) map[string]string {
	if len(list) == 0 {
		return nil
	}
	values := make(map[string]string, len(list))
	for _, s := range list {
		values[string(s.Name)] = string(s.Value)
	}
	return values
}
