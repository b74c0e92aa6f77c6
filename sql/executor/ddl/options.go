package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func requireDefaultTablespace(name string) {
	if name != "" && name != "pg_default" {
		fail(pgerr.UndefinedObject, `tablespace "%s" does not exist`, name)
	}
}

func optionText(o *pg.DefElem) string {
	switch v := o.Arg.GetNode().(type) {
	case nil:
		return "true"
	case *pg.Node_Integer:
		return strconv.Itoa(int(v.Integer.Ival))
	case *pg.Node_Float:
		return v.Float.Fval
	case *pg.Node_Boolean:
		return strconv.FormatBool(v.Boolean.Boolval)
	case *pg.Node_TypeName:
		return strings.Join(bind.Strings(v.TypeName.Names), ".")
	}
	return o.Arg.GetString_().GetSval()
}

// storageParameters start the names of PostgreSQL's storage parameters that change no result.
var storageParameters = []string{
	"fillfactor", "autovacuum_", "parallel_workers", "toast_tuple_target", "vacuum_", "log_autovacuum_", "deduplicate_items",
}

func requireStorageParameter(o *pg.DefElem) {
	name, value := o.Defname, optionText(o)
	if name == "oids" {
		if on, err := types.Bool.Parse(types.DefaultStyle(), value); err != nil || on.Bool() {
			fail(pgerr.FeatureNotSupported, "tables declared WITH OIDS are not supported")
		}
		return
	}
	if n, err := strconv.Atoi(value); name == "fillfactor" && (err != nil || n < 10 || n > 100) {
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `value %s out of bounds for option "fillfactor"`, value).
			WithDetail(`Valid values are between "10" and "100".`))
	}
	if !slices.ContainsFunc(storageParameters, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		fail(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
	}
}

func withoutOption(options []string, name string) []string {
	return slices.DeleteFunc(options, func(o string) bool { return strings.HasPrefix(o, name+"=") })
}

func (d runner) setOptions(r *catalog.Relation, options []*pg.Node) {
	for _, node := range options {
		name, value := node.GetDefElem().Defname, optionText(node.GetDefElem())
		if name == "shard" {
			shard, err := strconv.Atoi(value)
			if err != nil || shard < 0 || shard >= d.Shards() {
				pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `value %s out of bounds for option "shard"`, value).
					WithDetail(`Valid values are between "0" and "%d".`, d.Shards()-1))
			}
			r.Shard = &shard
		} else if name != catalog.ShardKeyOption {
			requireStorageParameter(node.GetDefElem())
		}
		if name == "oids" {
			continue
		}
		r.Options = append(withoutOption(r.Options, name), name+"="+value)
	}
}
