package mysql

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// lackingStatements are valid in MySQL, though the TiDB parser may call them syntax errors.
var lackingStatements = []string{
	"CREATE TRIGGER", "CREATE FUNCTION", "CREATE PROCEDURE", "CREATE EVENT", "DROP TRIGGER", "DROP FUNCTION", "DROP EVENT", "ALTER VIEW",
	"HANDLER", "CHECK TABLE", "CHECKSUM TABLE", "REPAIR TABLE", "SHOW ENGINE", "LOCK INSTANCE", "SIGNAL", "GET DIAGNOSTICS",
}

// parseControl reads the statements about transactions, of which the TiDB parser
// lacks some and drops clauses of others, and those about txdb's own settings.
// It returns nil for any other statement.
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
		c.someModes(out, "")
	case c.take("set session transaction"), c.take("set local transaction"):
		out = &Lowered{Action: Steps, Tag: "SET"}
		c.someModes(out, "default_")
	case c.take("commit"):
		out = c.completion(&Lowered{Action: Commit, Tag: "COMMIT"})
	case c.take("rollback work to"), c.take("rollback to"):
		if len(c) > 1 {
			c.take("savepoint")
		}
		out = &Lowered{Action: RollbackTo, Tag: "ROLLBACK", Name: c.name()}
	case c.take("rollback"):
		out = c.completion(&Lowered{Action: Rollback, Tag: "ROLLBACK"})
	case c.take("show txdb ."):
		setting := "txdb." + c.name()
		out = &Lowered{SQL: "SELECT current_setting(" + literal(setting) + ") AS " + quoted(setting)}
	case c.take("reset txdb ."):
		out = &Lowered{Action: Steps, Tag: "RESET", Settings: []Setting{{Name: "txdb." + c.name(), Reset: true}}}
	case c.take("discard all"): // connection pools send it
		out = &Lowered{Action: Steps, Steps: []string{"DISCARD ALL"}}
	default:
		for _, phrase := range lackingStatements {
			refuse(c.take(phrase), phrase)
		}
		return nil
	}
	c.finish()
	return out
}

func (c *cursor) name() string {
	if len(*c) == 0 || (*c)[0].kind != word && (*c)[0].kind != quotedName {
		c.fail()
	}
	t := (*c)[0]
	*c = (*c)[1:]
	if t.kind == quotedName {
		t.text = strings.ReplaceAll(t.text[1:len(t.text)-1], "``", "`")
	}
	return strings.ToLower(t.text)
}

func (c *cursor) completion(out *Lowered) *Lowered {
	c.take("work")
	out.Chain = !c.take("and no chain") && c.take("and chain")
	refuse(!c.take("no release") && c.take("release"), out.Tag+" RELEASE")
	return out
}

func (c *cursor) someModes(out *Lowered, prefix string) {
	if len(*c) == 0 {
		c.fail()
	}
	c.modes(out, prefix)
}

func (c *cursor) modes(out *Lowered, prefix string) {
	set := func(name, value string) {
		out.Settings = append(out.Settings, Setting{Name: prefix + name, Value: value})
	}
	for more := len(*c) > 0; more; more = c.take(",") {
		switch {
		case c.take("isolation level"):
			set("transaction_isolation", c.level())
		case c.take("read only"):
			refuse(c.take("as of"), "AS OF TIMESTAMP")
			set("transaction_read_only", "on")
		case c.take("read write"):
			set("transaction_read_only", "off")
		case out.Action == Begin && c.take("with consistent snapshot"):
			out.Snapshot = true
		case out.Action == Begin && c.take("with causal consistency only"): // a weaker promise than is kept anyway
		default:
			c.fail()
		}
	}
}

func (c *cursor) level() string {
	for _, level := range []string{"read uncommitted", "read committed", "repeatable read", "snapshot", "serializable"} {
		if c.take(level) {
			return level
		}
	}
	c.fail()
	return ""
}

func (c *cursor) xa() *Lowered {
	var out Lowered
	switch {
	case c.take("recover"):
		return &Lowered{Action: xaRecover, hexData: c.take("convert xid")}
	case c.take("start"), c.take("begin"):
		out.Action = XAStart
		out.Tag = "XA START"
	case c.take("end"):
		out.Action = XAEnd
		out.Tag = "XA END"
	case c.take("prepare"):
		out.Action = XAPrepare
		out.Tag = "XA PREPARE"
	case c.take("commit"):
		out.Action = XACommit
		out.Tag = "XA COMMIT"
	case c.take("rollback"):
		out.Action = XARollback
		out.Tag = "XA ROLLBACK"
	default:
		c.fail()
	}
	x := xid{format: 1, global: c.xidPart()}
	if c.take(",") {
		x.branch = c.xidPart()
		if c.take(",") {
			format, err := strconv.ParseUint(c.name(), 0, 31)
			x.format = int(format)
			if err != nil {
				fail(pgerr.InvalidParameterValue, "invalid format identifier of an XA transaction")
			}
		}
	}
	refuse(c.take("join") || c.take("resume") || c.take("suspend"), "joining, suspending or resuming an XA transaction")
	out.Name = x.gid()
	if out.Action == XACommit && c.take("one phase") {
		out.Action = XACommitOnePhase
	}
	return &out
}

const maxXIDPart = 64

func (c *cursor) xidPart() (part string) {
	isHex := c.take("x")
	if len(*c) == 0 {
		c.fail()
	}
	switch t := (*c)[0]; {
	case isHex && t.kind == quotedString, t.kind == word && strings.HasPrefix(t.text, "0x"):
		data, err := hex.DecodeString(strings.Trim(strings.TrimPrefix(t.text, "0x"), "'"))
		part = string(data)
		if err != nil {
			c.fail()
		}
	case t.kind == quotedString:
		quote := t.text[:1]
		part = strings.NewReplacer(quote+quote, quote, `\0`, "\x00", `\b`, "\b", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\Z`, "\x1a",
			`\%`, `\%`, `\_`, `\_`, `\\`, `\`, `\`, "").Replace(t.text[1 : len(t.text)-1])
	default:
		c.fail()
	}
	*c = (*c)[1:]
	if len(part) > maxXIDPart {
		fail(pgerr.InvalidParameterValue, "a part of an XA transaction's identifier may have at most %d bytes", maxXIDPart)
	}
	return part
}

// xid identifies an XA transaction.
type xid struct {
	format         int
	global, branch string
}

// gid is the name of the prepared transaction: the global part if that is all
// there is, or else the form that pgJDBC uses.
func (x xid) gid() string {
	if parser.CheckText(x.global) == nil && xidOf(x.global) == x {
		return x.global
	}
	return fmt.Sprintf("%d_%s_%s", x.format, base64.StdEncoding.EncodeToString([]byte(x.global)), base64.StdEncoding.EncodeToString([]byte(x.branch)))
}

func xidOf(gid string) xid {
	if parts := strings.Split(gid, "_"); len(parts) == 3 {
		format, err := strconv.Atoi(parts[0])
		global, errGlobal := base64.StdEncoding.DecodeString(parts[1])
		branch, errBranch := base64.StdEncoding.DecodeString(parts[2])
		if err == nil && errGlobal == nil && errBranch == nil {
			return xid{format, string(global), string(branch)}
		}
	}
	return xid{format: 1, global: gid}
}

func (l *lowerer) xaRecover(hexData bool) string {
	rows := []string{`SELECT 0 AS "formatID", 0 AS gtrid_length, 0 AS bqual_length, '' AS data WHERE false`}
	rows = append(rows, mapped(l.env.PreparedGIDs(), func(gid string) string {
		x := xidOf(gid)
		data := x.global + x.branch
		if hexData || parser.CheckText(data) != nil {
			data = fmt.Sprintf("0x%X", data)
		}
		return fmt.Sprintf("(%d, %d, %d, %s)", x.format, len(x.global), len(x.branch), literal(data))
	})...)
	if len(rows) == 1 {
		return rows[0]
	}
	return rows[0] + " UNION ALL VALUES " + commas(rows[1:]) + " ORDER BY data"
}
