package mysql

import (
	"github.com/txdb/txdb/sql/pgerr"
)

// unsupportedStatements are valid in MySQL. They are refused with 0A000 before the TiDB parser can call them syntax errors.
var unsupportedStatements = []string{
	"CREATE TRIGGER", "CREATE FUNCTION", "CREATE PROCEDURE", "CREATE EVENT", "DROP TRIGGER", "DROP FUNCTION", "DROP EVENT", "ALTER VIEW",
	"HANDLER", "CHECK TABLE", "CHECKSUM TABLE", "REPAIR TABLE", "SHOW ENGINE", "LOCK INSTANCE", "SIGNAL", "GET DIAGNOSTICS",
}

// parseControl reads the statements that control transactions, and SHOW and RESET of txdb's own
// settings. The TiDB parser lacks some of those, and drops clauses of others. parseControl returns
// nil for any other statement.
func parseControl(c cursor) (out *Lowered) {
	switch {
	case c.take("xa"):
		out = c.xa()
	case c.take("begin optimistic"):
		pgerr.Raise(pgerr.Unsupported("BEGIN OPTIMISTIC").WithHint("Writes always take locks. Use BEGIN or BEGIN PESSIMISTIC."))
	case c.take("begin pessimistic"), c.take("begin work"), c.take("begin"), c.take("start transaction"):
		out = &Lowered{Action: Begin, Tag: "BEGIN"}
		c.modes(out, "")
	case c.take("set transaction"):
		out = &Lowered{Action: SetNextTransaction, Tag: "SET"}
		c.requiredModes(out, "")
	case c.take("set session transaction"), c.take("set local transaction"):
		out = &Lowered{Action: Steps, Tag: "SET"}
		c.requiredModes(out, "default_")
	case c.take("commit"):
		out = c.completion(&Lowered{Action: Commit, Tag: "COMMIT"})
	case c.take("rollback work to"), c.take("rollback to"):
		if len(c) > 1 { // otherwise SAVEPOINT is the name
			c.take("savepoint")
		}
		out = &Lowered{Action: RollbackTo, Tag: "ROLLBACK", Name: c.name()}
	case c.take("rollback"):
		out = c.completion(&Lowered{Action: Rollback, Tag: "ROLLBACK"})
	case c.take("show txdb ."):
		setting := "txdb." + c.name()
		out = &Lowered{SQL: "SELECT current_setting(" + literal(setting) + ") AS " + exactIdent(setting)}
	case c.take("reset txdb ."):
		out = &Lowered{Action: Steps, Tag: "RESET", Settings: []Setting{{Name: "txdb." + c.name(), Reset: true}}}
	case c.take("discard all"): // connection pools send it
		out = &Lowered{Action: Steps, Steps: []string{"DISCARD ALL"}}
	default:
		for _, phrase := range unsupportedStatements {
			refuseIf(c.take(phrase), phrase)
		}
		return nil
	}
	c.expectEnd()
	return out
}

// completion reads the options of COMMIT or ROLLBACK into out, and returns out.
func (c *cursor) completion(out *Lowered) *Lowered {
	c.take("work")
	if !c.take("and no chain") {
		out.Chain = c.take("and chain")
	}
	if !c.take("no release") {
		refuseIf(c.take("release"), out.Tag+" RELEASE")
	}
	return out
}

// requiredModes is modes for a statement that must have at least one.
func (c *cursor) requiredModes(out *Lowered, prefix string) {
	if len(*c) == 0 {
		c.fail()
	}
	c.modes(out, prefix)
}

// modes reads a list of transaction modes into out.Settings. prefix goes before the name of each setting.
func (c *cursor) modes(out *Lowered, prefix string) {
	set := func(name, value string) {
		out.Settings = append(out.Settings, Setting{Name: prefix + name, Value: value})
	}
	for more := len(*c) > 0; more; more = c.take(",") {
		switch {
		case c.take("isolation level"):
			set("transaction_isolation", c.isolationLevel())
		case c.take("read only"):
			refuseIf(c.take("as of"), "AS OF TIMESTAMP")
			set("transaction_read_only", "on")
		case c.take("read write"):
			set("transaction_read_only", "off")
		case out.Action == Begin && c.take("with consistent snapshot"):
			out.Snapshot = true
		case out.Action == Begin && c.take("with causal consistency only"): // txdb always guarantees more than this
		default:
			c.fail()
		}
	}
}

func (c *cursor) isolationLevel() string {
	for _, level := range []string{"read uncommitted", "read committed", "repeatable read", "snapshot", "serializable"} {
		if c.take(level) {
			return level
		}
	}
	c.fail()
	return ""
}
