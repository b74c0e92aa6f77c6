package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

func (d runner) alterRoleSettings(n *pg.AlterRoleSetStmt) {
	if n.Role == nil && n.Database == "" {
		unsupported("ALTER ROLE ALL without IN DATABASE")
	}
	if n.Role == nil {
		d.alterDatabaseSettings(&pg.AlterDatabaseSetStmt{Dbname: n.Database, Setstmt: n.Setstmt})
		return
	}
	requireUnreserved(n.Role.Rolename, reservedRole)
	role := d.role(n.Role)
	if role.OID != d.user().OID {
		d.requireManager(role, "alter")
	}
	if n.Database != "" {
		d.storeSettings(d.copyOf(d.database(n.Database, false)).(*catalog.Database), role.OID, n.Setstmt)
		return
	}
	role = d.editRole(role.OID)
	role.Settings = d.withSetting(role.Settings, n.Setstmt)
	d.put(role)
}

func (d runner) alterDatabaseSettings(n *pg.AlterDatabaseSetStmt) {
	d.storeSettings(d.named(pg.ObjectType_OBJECT_DATABASE, pg.MakeStrNode(n.Dbname)).(*catalog.Database), 0, n.Setstmt)
}

func (d runner) storeSettings(database *catalog.Database, role catalog.OID, n *pg.VariableSetStmt) {
	if database.Settings == nil {
		database.Settings = map[catalog.OID][]string{}
	}
	database.Settings[role] = d.withSetting(database.Settings[role], n)
	if len(database.Settings[role]) == 0 {
		delete(database.Settings, role)
	}
	d.put(database)
}

// withSetting returns a list of name=value after a SET or RESET. RESET ALL leaves what the user may not set.
func (d runner) withSetting(list []string, n *pg.VariableSetStmt) []string {
	list = slices.Clone(list)
	if n.Kind == pg.VariableSetKind_VAR_RESET_ALL {
		return slices.DeleteFunc(list, func(stored string) bool {
			name, _, _ := strings.Cut(stored, "=")
			_, _, err := d.CheckSetting(&pg.VariableSetStmt{Kind: pg.VariableSetKind_VAR_RESET, Name: name})
			return err == nil
		})
	}
	name, text, err := d.CheckSetting(n)
	pgerr.Check(err)
	i := slices.IndexFunc(list, func(stored string) bool { return strings.HasPrefix(stored, name+"=") })
	switch {
	case n.Kind == pg.VariableSetKind_VAR_RESET || n.Kind == pg.VariableSetKind_VAR_SET_DEFAULT:
		return withoutOption(list, name)
	case i < 0:
		return append(list, name+"="+text)
	}
	list[i] = name + "=" + text
	return list
}
