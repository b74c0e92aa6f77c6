package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const viaRootOption = "publish_via_partition_root"

func (d runner) createPublication(n *pg.CreatePublicationStmt) {
	database := d.Catalog().Database
	d.require(acl.Create, database)
	if n.ForAllTables && !d.user().Super {
		fail(pgerr.InsufficientPrivilege, "must be superuser to create FOR ALL TABLES publication")
	}
	p := &catalog.Publication{
		Header: d.header(database, n.Pubname), AllTables: n.ForAllTables, Publishes: catalog.Changes{true, true, true, true},
	}
	setPublicationOptions(p, n.Options)
	d.put(p)
	tables, schemas := d.publicationObjects(n.Pubobjects)
	if len(schemas) > 0 && !d.user().Super {
		fail(pgerr.InsufficientPrivilege, "must be superuser to create FOR TABLES IN SCHEMA publication")
	}
	d.putMembers(p, d.defineMembers(p, tables, schemas))
}

func setPublicationOptions(p *catalog.Publication, options []*pg.Node) {
	seen := map[string]bool{}
	for _, node := range options {
		o := node.GetDefElem()
		if seen[o.Defname] {
			pgerr.Raise(errConflictingOptions().At(o.Location))
		}
		seen[o.Defname] = true
		value := optionText(o)
		switch word := strings.ToLower(value); o.Defname {
		case "publish":
			if o.Arg == nil {
				fail(pgerr.SyntaxError, "publish requires a parameter")
			}
			p.Publishes = changesNamed(value)
		case viaRootOption:
			p.ViaRoot = slices.Contains([]string{"true", "on", "1"}, word)
			if !p.ViaRoot && !slices.Contains([]string{"false", "off", "0"}, word) {
				fail(pgerr.SyntaxError, "%s requires a Boolean value", o.Defname)
			}
		case "publish_generated_columns":
			p.Generated = word == "stored"
			if !p.Generated && word != "none" {
				pgerr.Raise(pgerr.New(pgerr.SyntaxError, `invalid value for publication parameter "%s": "%s"`, o.Defname, value).
					WithDetail(`Valid values are "none" and "stored".`))
			}
		default:
			fail(pgerr.SyntaxError, `unrecognized publication parameter: "%s"`, o.Defname)
		}
	}
}

func changesNamed(list string) (changes catalog.Changes) {
	names, ok := types.SplitIdentifiers(list)
	if !ok {
		fail(pgerr.SyntaxError, `invalid list syntax in parameter "publish"`)
	}
	for _, name := range names {
		change := slices.Index(catalog.ChangeNames[:], name)
		if change < 0 {
			fail(pgerr.SyntaxError, `unrecognized value for publication option "publish": "%s"`, name)
		}
		changes[change] = true
	}
	return changes
}

func (d runner) publication(name string) *catalog.Publication {
	p, missing := d.Catalog().PublicationNamed(d.Catalog().Database, name)
	if missing != nil {
		pgerr.Raise(missing)
	}
	return p
}

// alterPublication holds the lock on the publication's descriptor, so that each change of its members sees the one before.
func (d runner) alterPublication(n *pg.AlterPublicationStmt) {
	p := d.ownedCopy(d.publication(n.Pubname)).(*catalog.Publication)
	if len(n.Options) > 0 {
		setPublicationOptions(p, n.Options)
		d.requireRootsUnrestricted(p)
		d.put(p)
		return
	}
	tables, schemas := d.publicationObjects(n.Pubobjects)
	if len(schemas) > 0 && n.Action != pg.AlterPublicationAction_AP_DropObjects && !d.user().Super {
		fail(pgerr.InsufficientPrivilege, "must be superuser to add or set schemas")
	}
	if p.AllTables {
		what := "Tables"
		if len(schemas) > 0 {
			what = "Schemas"
		}
		pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState, `publication "%s" is defined as FOR ALL TABLES`, p.Name).
			WithDetail("%s cannot be added to or dropped from FOR ALL TABLES publications.", what))
	}
	switch n.Action {
	case pg.AlterPublicationAction_AP_DropObjects:
		d.dropMembers(p, tables, schemas)
	case pg.AlterPublicationAction_AP_SetObjects:
		d.setMembers(p, tables, schemas)
	default:
		d.putMembers(p, d.defineMembers(p, tables, schemas))
	}
}

// requireRootsUnrestricted refuses a publication that would ignore the row filter or the column list of a partitioned table.
func (d runner) requireRootsUnrestricted(p *catalog.Publication) {
	for _, m := range d.Catalog().PublicationMembers(p) {
		r := d.Catalog().Relation(m.Target)
		if p.ViaRoot || m.Filter == nil && m.Columns == nil || !r.IsPartitioned() {
			continue
		}
		what := "column list"
		if m.Filter != nil {
			what = "WHERE clause"
		}
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue,
			`cannot set parameter "%s" to false for publication "%s"`, viaRootOption, p.Name).
			WithDetail(`The publication contains a %s for partitioned table "%s", which is not allowed when "%s" is false.`,
				what, r.Name, viaRootOption))
	}
}

// requireMayOwn refuses to give a publication to a role that could not have created it, unless a superuser does so.
func (d runner) requireMayOwn(p *catalog.Publication, owner *catalog.Role) {
	cat := d.Catalog()
	if cat.User.Super || owner.Super {
		return
	}
	pgerr.Check(cat.Authority(owner.OID, cat.Database).Require(acl.Create, cat.Object(cat.Database)))
	denied := pgerr.New(pgerr.InsufficientPrivilege, `permission denied to change owner of publication "%s"`, p.Name)
	switch {
	case p.AllTables:
		pgerr.Raise(denied.WithHint("The owner of a FOR ALL TABLES publication must be a superuser."))
	case cat.HasSchemas(p):
		pgerr.Raise(denied.WithHint("The owner of a FOR TABLES IN SCHEMA publication must be a superuser."))
	}
}
