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

// xid identifies an XA transaction.
type xid struct {
	format         int
	global, branch string
}

// defaultXIDFormat is the format of an identifier that names none.
const defaultXIDFormat = 1

// maxXIDPart is the longest global or branch part, in bytes.
const maxXIDPart = 64

// gid returns the name of the prepared transaction. It is the global part if xidOf gives x back
// from that, and otherwise format_base64_base64, the form that pgJDBC uses.
func (x xid) gid() string {
	if parser.CheckText(x.global) == nil && xidOf(x.global) == x {
		return x.global
	}
	global := base64.StdEncoding.EncodeToString([]byte(x.global))
	branch := base64.StdEncoding.EncodeToString([]byte(x.branch))
	return fmt.Sprintf("%d_%s_%s", x.format, global, branch)
}

// xidOf is the inverse of xid.gid. Any name that is not in pgJDBC's form is a global part.
func xidOf(gid string) xid {
	if parts := strings.Split(gid, "_"); len(parts) == 3 {
		format, err := strconv.Atoi(parts[0])
		global, errGlobal := base64.StdEncoding.DecodeString(parts[1])
		branch, errBranch := base64.StdEncoding.DecodeString(parts[2])
		if err == nil && errGlobal == nil && errBranch == nil {
			return xid{format, string(global), string(branch)}
		}
	}
	return xid{format: defaultXIDFormat, global: gid}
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
	x := c.xid()
	refuseIf(c.take("join") || c.take("resume") || c.take("suspend"), "joining, suspending or resuming an XA transaction")
	out.Name = x.gid()
	if out.Action == XACommit && c.take("one phase") {
		out.Action = XACommitOnePhase
	}
	return &out
}

// xid reads an identifier: global [, branch [, format]].
func (c *cursor) xid() xid {
	x := xid{format: defaultXIDFormat, global: c.xidPart()}
	if !c.take(",") {
		return x
	}
	x.branch = c.xidPart()
	if !c.take(",") {
		return x
	}
	format, err := strconv.ParseUint(c.name(), 0, 31)
	if err != nil {
		fail(pgerr.InvalidParameterValue, "invalid format identifier of an XA transaction")
	}
	x.format = int(format)
	return x
}

// xidPart reads the global or the branch part of an identifier: a string, x'61' or 0x61.
func (c *cursor) xidPart() (part string) {
	isHex := c.take("x")
	if len(*c) == 0 {
		c.fail()
	}
	switch t := (*c)[0]; {
	case isHex && t.kind == quotedString, t.kind == word && strings.HasPrefix(t.text, "0x"):
		data, err := hex.DecodeString(strings.Trim(strings.TrimPrefix(t.text, "0x"), "'"))
		if err != nil {
			c.fail()
		}
		part = string(data)
	case t.kind == quotedString:
		part = unquoteString(t.text)
	default:
		c.fail()
	}
	c.next()
	if len(part) > maxXIDPart {
		fail(pgerr.InvalidParameterValue, "a part of an XA transaction's identifier may have at most %d bytes", maxXIDPart)
	}
	return part
}

// xaRecover returns a query that lists the prepared transactions, in the columns of XA RECOVER.
func (l *lowerer) xaRecover(hexData bool) string {
	const noRows = `SELECT 0 AS "formatID", 0 AS gtrid_length, 0 AS bqual_length, '' AS data WHERE false`
	var rows []string
	for _, gid := range l.env.PreparedGIDs() {
		x := xidOf(gid)
		data := x.global + x.branch
		if hexData || parser.CheckText(data) != nil {
			data = fmt.Sprintf("0x%X", data)
		}
		rows = append(rows, fmt.Sprintf("(%d, %d, %d, %s)", x.format, len(x.global), len(x.branch), literal(data)))
	}
	if len(rows) == 0 {
		return noRows
	}
	return noRows + " UNION ALL VALUES " + commas(rows) + " ORDER BY data"
}
