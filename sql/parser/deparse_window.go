package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"
)

// The bits of WindowDef.FrameOptions, which PostgreSQL calls FRAMEOPTION_*.
const (
	frameNonDefault              = 0x1
	frameRange                   = 0x2
	frameRows                    = 0x4
	frameGroups                  = 0x8
	frameBetween                 = 0x10
	frameStartUnboundedPreceding = 0x20
	frameEndUnboundedFollowing   = 0x100
	frameStartCurrentRow         = 0x200
	frameEndCurrentRow           = 0x400
	frameStartOffsetPreceding    = 0x800
	frameEndOffsetPreceding      = 0x1000
	frameStartOffsetFollowing    = 0x2000
	frameEndOffsetFollowing      = 0x4000
	frameExcludeCurrentRow       = 0x8000
	frameExcludeGroup            = 0x10000
	frameExcludeTies             = 0x20000
)

// frameWords gives the words for each bit, in the order in which they are written.
var frameWords = []struct {
	bit   int32
	words string
}{
	{frameRange, "RANGE"},
	{frameRows, "ROWS"},
	{frameGroups, "GROUPS"},
	{frameBetween, "BETWEEN"},
	{frameStartUnboundedPreceding, "UNBOUNDED PRECEDING"},
	{frameStartCurrentRow, "CURRENT ROW"},
	{frameStartOffsetPreceding, "$1 PRECEDING"},
	{frameStartOffsetFollowing, "$1 FOLLOWING"},
	{frameEndUnboundedFollowing, "AND UNBOUNDED FOLLOWING"},
	{frameEndCurrentRow, "AND CURRENT ROW"},
	{frameEndOffsetPreceding, "AND $2 PRECEDING"},
	{frameEndOffsetFollowing, "AND $2 FOLLOWING"},
	{frameExcludeCurrentRow, "EXCLUDE CURRENT ROW"},
	{frameExcludeGroup, "EXCLUDE GROUP"},
	{frameExcludeTies, "EXCLUDE TIES"},
}

// FrameClause returns a window's frame as it was written, after a space, with $1 and $2 for its offsets.
func FrameClause(n *pg.WindowDef) string {
	options := n.FrameOptions
	if options&frameNonDefault == 0 {
		return ""
	}
	if options&frameBetween == 0 {
		options &^= frameEndCurrentRow // implied, and not written
	}
	text := ""
	for _, part := range frameWords {
		if options&part.bit != 0 {
			text += " " + part.words
		}
	}
	return text
}

func (d *deparser) window(n *pg.WindowDef) {
	d.put("(")
	d.putIf(n.Refname != "", quoted(n.Refname))
	d.listClause(" PARTITION BY ", n.PartitionClause, d.expr)
	d.listClause(" ORDER BY ", n.OrderClause, d.sortKey)
	d.template(FrameClause(n), []*pg.Node{n.StartOffset, n.EndOffset})
	d.put(")")
}
