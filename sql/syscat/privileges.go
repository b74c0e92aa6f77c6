package syscat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// privilegeQuery is a call of has_table_privilege or one of its relatives, once its names are resolved.
type privilegeQuery struct {
	call
	role   catalog.Authority
	object catalog.OID
	column int    // a position, or AnyColumn
	asked  string // privileges, of which any will do
}

// securable is a kind of object that privileges are held on.
type securable struct {
	oid    func(c call, name string) (catalog.OID, error)
	answer func(privilegeQuery) (any, error)
}

func lookUpAs(t *types.Type) func(call, string) (catalog.OID, error) {
	return func(c call, name string) (catalog.OID, error) {
		if t == types.Regnamespace || t == types.Regrole { // these names are not folded to lower case
			name = types.QuoteIdent(name)
		}
		return c.Names().ObjectOID(t, name)
	}
}

// singleton is a kind of which there is one object, on which only a superuser has privileges.
func singleton(kind, name string, oid catalog.OID, all acl.Privileges) securable {
	return securable{func(_ call, asked string) (catalog.OID, error) {
		if asked != name {
			return 0, pgerr.New(pgerr.UndefinedObject, `%s "%s" does not exist`, kind, asked)
		}
		return oid, nil
	}, func(q privilegeQuery) (any, error) { return q.builtin(q.object == oid, all, 0) }}
}

func registerPrivileges(reg registrar) {
	column := securable{lookUpAs(types.Regclass), func(q privilegeQuery) (any, error) {
		r := q.cat.Relation(q.object)
		if r == nil {
			return q.builtin(false, acl.OnColumn, 0)
		}
		held, grantable := q.role.ColumnPrivileges(r, q.column)
		return q.among(acl.OnColumn, held, grantable)
	}}
	for function, kind := range map[string]securable{
		"has_any_column_privilege": column,
		"has_table_privilege":      {lookUpAs(types.Regclass), onTable},
		"has_sequence_privilege":   {lookUpAs(types.Regclass), onSequence},
		"has_schema_privilege":     {lookUpAs(types.Regnamespace), on[*catalog.Schema](acl.OnSchema)},
		"has_type_privilege":       {lookUpAs(types.Regtype), onType},
		"pg_has_role":              {lookUpAs(types.Regrole), onRole},
		"has_language_privilege":   {languageNamed, onLanguage},
		"has_tablespace_privilege": singleton("tablespace", "pg_default", defaultTablespace, acl.Create),
		"has_function_privilege": {lookUpAs(types.Regprocedure), func(q privilegeQuery) (any, error) {
			if q.cat.Routine(q.object) != nil {
				return on[*catalog.Routine](acl.Execute)(q)
			}
			return q.builtin(q.cat.Procedure(q.object) != nil, acl.Execute, acl.Execute)
		}},
		"has_database_privilege": {
			func(c call, name string) (catalog.OID, error) { return databaseNamed(c.cat, name) }, on[*catalog.Database](acl.OnDatabase),
		},
	} {
		kind.register(reg, function, "")
	}
	column.register(reg, "has_column_privilege", "text")
	column.register(reg, "has_column_privilege", "int2")
}

// privilegeOverload gives the types by which one overload names a role, an object and a column. An absent one is empty.
type privilegeOverload struct{ role, object, column string }

// register adds the overloads that name a role, or none, and an object by name or by OID.
func (k securable) register(reg registrar, name, columnType string) {
	for _, role := range []string{"", "name", "oid"} {
		for _, object := range []string{choose(name == "pg_has_role", "name", "text"), "oid"} {
			params := slices.DeleteFunc([]string{role, object, columnType, "text"}, func(t string) bool { return t == "" })
			reg.scalar(fmt.Sprintf("%s(%s) bool", name, strings.Join(params, ", ")), func(c call) (any, error) {
				return k.call(c, privilegeOverload{role, object, columnType})
			})
		}
	}
}

// call resolves the names among the arguments, and answers.
func (k securable) call(c call, overload privilegeOverload) (_ any, err error) {
	q := privilegeQuery{role: c.cat.User, column: catalog.AnyColumn, asked: c.args[len(c.args)-1].Str()}
	if overload.role != "" {
		q.role, err = askedRole(c, overload.role == "oid")
		if err != nil {
			return nil, err
		}
		c.args = c.args[1:]
	}
	q.call = c
	if overload.object == "oid" {
		q.object = c.oid(0)
	} else {
		q.object, err = k.oid(c, c.args[0].Str())
		if err != nil {
			return nil, err
		}
	}
	switch r := c.cat.Relation(q.object); {
	case r != nil && overload.column == "text":
		q.column, err = columnNamed(r, c.args[1].Str())
		if err != nil {
			return nil, err
		}
	case r != nil && overload.column == "int2":
		q.column = int(c.args[1].Int()) - 1
		if !slices.Contains(r.LiveColumns(), q.column) {
			return nil, nil
		}
	}
	return k.answer(q)
}

func askedRole(c call, byOID bool) (_ catalog.Authority, err error) {
	oid := catalog.OID(acl.Public)
	if byOID {
		oid = c.oid(0)
	} else if name := c.args[0].Str(); name != "public" {
		oid, err = lookUpAs(types.Regrole)(c, name)
	}
	return c.cat.Authority(oid, c.cat.Database), err
}

// holdsAny reports whether one of the privileges asked for holds. holds also says whether it knows the name.
func (q privilegeQuery) holdsAny(holds func(name, option string) (held, known bool)) (found bool, err error) {
	for asked := range strings.SplitSeq(q.asked, ",") {
		name, option, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(asked)), " WITH ")
		held, known := holds(name, option)
		if !known {
			return false, pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(asked))
		}
		found = found || held
	}
	return found, nil
}

func (q privilegeQuery) among(all, held, grantable acl.Privileges) (bool, error) {
	return q.holdsAny(func(name, option string) (bool, bool) {
		privilege := acl.Named(name) & all
		return privilege&choose(option == "", held, grantable) != 0, privilege != 0 && (option == "" || option == "GRANT OPTION")
	})
}

// builtin answers for an object that has no list of its own, or none at all.
func (q privilegeQuery) builtin(exists bool, all, public acl.Privileges) (any, error) {
	held, err := q.among(all, choose(q.role.Super, all, public), choose(q.role.Super, all, 0))
	return when(exists, held), err
}

func on[T catalog.Object](all acl.Privileges) func(privilegeQuery) (any, error) {
	return func(q privilegeQuery) (any, error) {
		object, ok := q.cat.Object(q.object).(T)
		if !ok {
			return q.builtin(false, all, 0)
		}
		held, grantable := q.role.Privileges(object)
		if q.object == q.cat.Temporary {
			held = all
		}
		return q.among(all, held|choose(q.role.Super, all, 0), grantable)
	}
}

func onTable(q privilegeQuery) (any, error) {
	if r := q.cat.TableOf(q.object); r != nil && r.Index(q.object) != nil {
		return q.builtin(true, acl.OnTable, choose(q.role.Owns(r), acl.OnTable, 0))
	}
	return on[*catalog.Relation](acl.OnTable)(q)
}

func onSequence(q privilegeQuery) (any, error) {
	if r := q.cat.Relation(q.object); r != nil && r.Sequence == nil {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a sequence`, r.Name)
	}
	return on[*catalog.Relation](acl.OnSequence)(q)
}

func onType(q privilegeQuery) (any, error) {
	t := q.cat.Type(q.object)
	object := q.cat.TypeObject(q.object)
	if !catalog.IsType(object) {
		return q.builtin(t != nil, acl.Usage, acl.Usage)
	}
	q.object = cmp.Or(catalog.PartOf(object), object.Head().OID)
	return on[catalog.Object](acl.Usage)(q)
}

func onRole(q privilegeQuery) (any, error) {
	return q.holdsAny(func(name, option string) (bool, bool) {
		follow := map[string]func(catalog.Membership) bool{
			"MEMBER": catalog.AnyMembership, "USAGE": catalog.Inherited, "SET": catalog.Settable,
		}[name]
		if follow == nil || option != "" {
			return q.cat.Administers(q.role.Role, q.object), follow != nil && (option == "GRANT OPTION" || option == "ADMIN OPTION")
		}
		return q.role.Super || slices.Contains(q.cat.Reach(q.role.OID, q.cat.Database, follow), q.object), true
	})
}

func languageNamed(_ call, name string) (catalog.OID, error) {
	if languages[name] == 0 {
		return 0, pgerr.New(pgerr.UndefinedObject, `language "%s" does not exist`, name)
	}
	return languages[name], nil
}

func onLanguage(q privilegeQuery) (any, error) {
	exists := slices.Contains(slices.Collect(maps.Values(languages)), q.object)
	return q.builtin(exists, acl.Usage, choose(q.object == languages[catalog.LanguageInternal], 0, acl.Usage))
}
