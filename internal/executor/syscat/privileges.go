package syscat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
)

const (
	columnPrivileges = "SELECT,INSERT,UPDATE,REFERENCES"
	tablePrivileges  = columnPrivileges + ",DELETE,TRUNCATE,TRIGGER"
)

// securable is a kind of object that privileges are held on.
type securable struct {
	privileges string
	oid        func(c call, name string) (catalog.OID, error)
	exists     func(c call, oid catalog.OID) bool
}

func namedAs(t *types.Type, privileges string) securable {
	return securable{privileges, func(c call, name string) (catalog.OID, error) {
		if t == types.Regnamespace || t == types.Regrole { // these names are taken as they stand
			name = types.QuoteIdent(name)
		}
		return c.Names().ObjectOID(t, name)
	}, func(c call, oid catalog.OID) bool {
		_, exists := c.Names().ObjectName(t, oid)
		return exists
	}}
}

// onlyOne is a kind of which there is one object.
func onlyOne(kind, name string, oid catalog.OID, privileges string) securable {
	return securable{privileges, func(_ call, asked string) (catalog.OID, error) {
		if asked != name {
			return 0, pgerr.New(pgerr.UndefinedObject, `%s "%s" does not exist`, kind, asked)
		}
		return oid, nil
	}, func(_ call, asked catalog.OID) bool { return asked == oid }}
}

func init() {
	column := namedAs(types.Regclass, columnPrivileges)
	for function, kind := range map[string]securable{
		"has_table_privilege":      namedAs(types.Regclass, tablePrivileges+",MAINTAIN"),
		"has_sequence_privilege":   namedAs(types.Regclass, "USAGE,SELECT,UPDATE"),
		"has_any_column_privilege": column,
		"has_schema_privilege":     namedAs(types.Regnamespace, "CREATE,USAGE"),
		"has_type_privilege":       namedAs(types.Regtype, "USAGE"),
		"has_function_privilege":   namedAs(types.Regprocedure, "EXECUTE"),
		"pg_has_role":              namedAs(types.Regrole, "MEMBER,USAGE,SET"),
		"has_language_privilege":   onlyOne("language", "internal", internalLanguage, "USAGE"),
		"has_tablespace_privilege": onlyOne("tablespace", "pg_default", defaultTablespace, "CREATE"),
		"has_database_privilege": {
			"CREATE,CONNECT,TEMPORARY,TEMP",
			func(c call, name string) (catalog.OID, error) { return databaseNamed(c.cat, name) },
			func(c call, oid catalog.OID) bool {
				_, exists := c.cat.Object(oid).(*catalog.Database)
				return exists
			},
		},
	} {
		kind.define(function, "")
	}
	column.define("has_column_privilege", "text")
	column.define("has_column_privilege", "int2")
	define("acldefault(char, oid) _aclitem", defaultACL)
	defineSet("aclexplode(_aclitem) record", "grantor:oid grantee:oid privilege_type:text is_grantable:bool", explodeACL)
}

// define adds the overloads that name a role, or none, and an object by name or by OID.
func (k securable) define(function, columnType string) {
	for _, role := range []string{"", "name", "oid"} {
		for _, object := range []string{choose(function == "pg_has_role", "name", "text"), "oid"} {
			define(fmt.Sprintf("%s(%s %s %s text) bool", function, role, object, columnType), func(c call) (any, error) {
				if role != "" {
					if role == "name" && c.args[0].Str() != roleName(catalog.Superuser) || role == "oid" && c.oid(0) != catalog.Superuser {
						return nil, otherRole(c, role == "name")
					}
					c.args = c.args[1:]
				}
				return k.held(c, object == "oid", columnType)
			})
		}
	}
}

func otherRole(c call, byName bool) error {
	if byName && c.args[0].Str() != "public" {
		if _, err := c.Names().ObjectOID(types.Regrole, types.QuoteIdent(c.args[0].Str())); err != nil {
			return err
		}
	}
	return pgerr.Unsupported("asking for the privileges of a role other than %s", roleName(catalog.Superuser))
}

// held answers for the superuser, who has every privilege on whatever exists.
func (k securable) held(c call, byOID bool, columnType string) (_ any, err error) {
	var oid catalog.OID
	if byOID {
		oid = c.oid(0)
	} else if oid, err = k.oid(c, c.args[0].Str()); err != nil {
		return nil, err
	}
	for asked := range strings.SplitSeq(c.args[len(c.args)-1].Str(), ",") {
		privilege, _, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(asked)), " WITH ")
		if !slices.Contains(strings.Split(k.privileges, ","), privilege) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(asked))
		}
	}
	switch r := c.cat.Relation(oid); {
	case r != nil && columnType == "text":
		_, err = columnNamed(r, c.args[1].Str())
		return true, err
	case r != nil && columnType == "int2":
		return when(slices.Contains(r.LiveColumns(), int(c.args[1].Int())-1), true), nil
	}
	return when(k.exists(c, oid), true), nil
}

// defaultPrivileges gives, by kind of object, what everyone and what its owner start with.
var defaultPrivileges = map[byte][2]string{
	'r': {"", "arwdDxtm"}, 's': {"", "rwU"}, 'd': {"Tc", "CTc"}, 'f': {"X", "X"}, 'l': {"U", "U"}, 'L': {"", "rw"}, 'n': {"", "UC"},
	't': {"", "C"}, 'F': {"", "U"}, 'S': {"", "U"}, 'T': {"U", "U"}, 'p': {"", "sA"}, 'c': {},
}

func defaultACL(c call) (any, error) {
	kind, owner := byte(c.args[0].Int()), roleName(c.oid(1))
	privileges, ok := defaultPrivileges[kind]
	if !ok {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "unrecognized object type abbreviation: %c", kind)
	}
	var items []types.Value
	for i, grantee := range []string{"", owner} {
		if privileges[i] != "" {
			items = append(items, types.NewString(grantee+"="+privileges[i]+"/"+owner))
		}
	}
	return types.ArrayOf(items), nil
}

var privilegeLetters = map[rune]string{
	'a': "INSERT", 'r': "SELECT", 'w': "UPDATE", 'd': "DELETE", 'D': "TRUNCATE", 'x': "REFERENCES", 't': "TRIGGER", 'X': "EXECUTE",
	'U': "USAGE", 'C': "CREATE", 'T': "TEMPORARY", 'c': "CONNECT", 's': "SET", 'A': "ALTER SYSTEM", 'm': "MAINTAIN",
}

// explodeACL reads items of the form grantee=letters/grantor.
func explodeACL(c call, s *scan) {
	role := func(name string) any {
		if name == "" { // PUBLIC
			return 0
		}
		return s.keep(c.Names().ObjectOID(types.Regrole, name))
	}
	for _, item := range c.args[0].Array().Elems {
		if item.IsNull() {
			continue
		}
		grantee, rest, _ := strings.Cut(item.Str(), "=")
		letters, grantor, _ := strings.Cut(rest, "/")
		for i, letter := range letters {
			if privilege, ok := privilegeLetters[letter]; ok {
				s.add(row{"grantor": role(grantor), "grantee": role(grantee), "privilege_type": privilege, "is_grantable": strings.HasPrefix(letters[i+1:], "*")})
			}
		}
	}
}
