package ddl

import (
	"math"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// tuneColumn runs the forms of ALTER COLUMN that concern only options, statistics and storage.
func (d runner) tuneColumn(r *catalog.Relation, n *pg.AlterTableCmd) {
	if n.Name == "" {
		fail(pgerr.FeatureNotSupported, "cannot refer to non-index column by number")
	}
	if r.ColumnIndex(n.Name) < 0 && bind.IsSystemColumn(n.Name) {
		fail(pgerr.FeatureNotSupported, `cannot alter system column "%s"`, n.Name)
	}
	c := &r.Columns[column(r, n.Name)]
	switch n.Subtype {
	case pg.AlterTableType_AT_SetStatistics:
		c.StatisticsTarget = d.statisticsTarget(n.Def)
	case pg.AlterTableType_AT_SetStorage:
		d.setStorage(c, n.Def.GetString_().GetSval())
	case pg.AlterTableType_AT_SetCompression:
		d.setCompression(c, n.Def.GetString_().GetSval())
	default:
		setReservable(r, n)
		for _, node := range slices.DeleteFunc(slices.Clone(n.Def.GetList().Items), isReservableOption) {
			setColumnOption(c, node.GetDefElem(), n.Subtype == pg.AlterTableType_AT_ResetOptions)
		}
	}
}

var (
	storageLetters     = map[string]string{"default": "", "plain": "p", "external": "e", "extended": "x", "main": "m"}
	compressionLetters = map[string]string{"default": "", "pglz": "p", "lz4": "l"}
)

func (d runner) setStorage(c *catalog.Column, name string) {
	letter, known := storageLetters[strings.ToLower(name)]
	if !known {
		fail(pgerr.InvalidParameterValue, `invalid storage type "%s"`, name)
	}
	if t := d.Catalog().Type(c.Type); t.Len != -1 && letter != "" && letter != "p" {
		fail(pgerr.FeatureNotSupported, "column data type %s can only have storage PLAIN", t)
	}
	c.Storage = letter
}

func (d runner) setCompression(c *catalog.Column, name string) {
	letter, known := compressionLetters[name]
	if t := d.Catalog().Type(c.Type); t.Len != -1 && name != "default" {
		fail(pgerr.FeatureNotSupported, "column data type %s does not support compression", t)
	}
	if !known {
		fail(pgerr.InvalidParameterValue, `invalid compression method "%s"`, name)
	}
	c.Compression = letter
}

func setColumnOption(c *catalog.Column, o *pg.DefElem, reset bool) {
	c.Options = withoutOption(slices.Clone(c.Options), o.Defname)
	if reset {
		return
	}
	value := optionText(o)
	switch number, err := strconv.ParseFloat(value, 64); {
	case o.Defname != "n_distinct" && o.Defname != "n_distinct_inherited":
		fail(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, o.Defname)
	case err != nil || math.IsNaN(number):
		fail(pgerr.InvalidParameterValue, `invalid value for floating point option "%s": %s`, o.Defname, value)
	case number < -1 || math.IsInf(number, 0):
		fail(pgerr.InvalidParameterValue, `value %s out of bounds for option "%s"`, value, o.Defname)
	}
	c.Options = append(c.Options, o.Defname+"="+value)
}
