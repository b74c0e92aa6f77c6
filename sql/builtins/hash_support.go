package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// hashFunctions has the function of each type's hash operator class, by the name of the type.
var hashFunctions = [][2]string{
	{"bool", "hashbool"}, {"bytea", "hashbytea"}, {"char", "hashchar"}, {"date", "hashdate"},
	{"float4", "hashfloat4"}, {"float8", "hashfloat8"}, {"int2", "hashint2"}, {"int4", "hashint4"}, {"int8", "hashint8"},
	{"inet", "hashinet"}, {"macaddr", "hashmacaddr"}, {"macaddr8", "hashmacaddr8"}, {"name", "hashname"},
	{"oid", "hashoid"}, {"oidvector", "hashoidvector"}, {"xid", "hashxid"}, {"xid8", "hashxid8"},
	{"text", "hashtext"}, {"bpchar", "hashbpchar"}, {"anyenum", "hashenum"},
	{"anyarray", "hash_array"}, {"anyrange", "hash_range"}, {"anymultirange", "hash_multirange"},
	{"numeric", "hash_numeric"}, {"record", "hash_record"}, {"interval", "interval_hash"}, {"jsonb", "jsonb_hash"},
	{"time", "time_hash"}, {"timetz", "timetz_hash"}, {"timestamp", "timestamp_hash"}, {"timestamptz", "timestamptz_hash"},
	{"uuid", "uuid_hash"},
}

func registerHashSupport(r *function.Registry) {
	for _, f := range hashFunctions {
		typeName, name := f[0], f[1]
		extended := name + "extended"
		if strings.Contains(name, "_") {
			extended = name + "_extended"
		}
		attribute := ""
		if typeName == "text" || typeName == "bpchar" || typeName == "anyarray" {
			attribute = " equates"
		}
		r.Scalar(name+"("+typeName+") int4"+attribute, hash32)
		r.Scalar(extended+"("+typeName+", int8) int8"+attribute, hash64)
	}
}

func hash32(c *function.Call, args []value) (value, error) {
	sum, err := hash64(c, []value{args[0], types.NewInt(0)})
	return types.NewInt(int64(int32(sum.Int()))), err
}

func hash64(c *function.Call, args []value) (value, error) {
	t := c.ArgTypes[0]
	if !t.Ordered() {
		return null, pgerr.New(pgerr.UndefinedFunction, "could not identify a hash function for type %s", t)
	}
	return types.NewInt(int64(t.Hash(args[0], uint64(args[1].Int())))), nil
}
