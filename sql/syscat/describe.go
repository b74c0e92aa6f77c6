package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerDescribe(reg registrar) {
	reg.scalar("pg_describe_object(classid oid, objid oid, objsubid int4) text", func(c call) (any, error) {
		text, err := describeObject(c, address{c.oid(0), c.oid(1), int(c.args[2].Int())})
		return when(text != "", text), err
	})
}

// namedByReg gives the noun for each class of object that a reg* type can name.
var namedByReg = map[catalog.OID]struct {
	noun string
	t    *types.Type
}{
	pgType: {"type", types.Regtype}, pgProc: {"function", types.Regprocedure}, pgOperator: {"operator", types.Regoperator},
	pgTSConfig: {"text search configuration", types.Regconfig}, pgTSDict: {"text search dictionary", types.Regdictionary},
	pgNamespace: {"schema", types.Regnamespace}, pgAuthid: {"role", types.Regrole},
}

// describeObject names an object as messages do. It returns no text if there is none.
func describeObject(c call, at address) (string, error) {
	if class, ok := namedByReg[at.class]; ok {
		name, found := c.Names().ObjectName(class.t, at.oid)
		return choose(found, class.noun+" "+name, ""), nil
	}
	switch at.class {
	case 0:
	case pgClass, pgConstraint, pgTrigger, pgRewrite, pgPolicy:
		if r := relationOf(c.cat, at.oid); r != nil {
			return describePart(c.cat, r, at), nil
		}
	case pgPublication, pgPublicationRel, pgPublicationNamespace:
		return describePublished(c.cat, at), nil
	case pgSubscription:
		if sub := c.cat.Subscription(at.oid); sub != nil {
			return "subscription " + sub.Name, nil
		}
	case pgStatisticExt:
		if s, ok := objectWith(c.cat, at.oid).(*catalog.Statistics); ok {
			return "statistics object " + c.cat.Display(catalog.StatisticsNames, s.Parent, s.Name), nil
		}
	case pgExtension:
		for _, e := range installedExtensions(c.cat) {
			if e.OID == at.oid {
				return "extension " + e.Name, nil
			}
		}
	case pgLanguage:
		for name, oid := range languages {
			if oid == at.oid {
				return "language " + name, nil
			}
		}
	case pgCast:
		for _, cast := range compiledCasts(c.cat) {
			if cast.oid == at.oid {
				return "cast from " + c.cat.TypeName(cast.from, -1) + " to " + c.cat.TypeName(cast.to, -1), nil
			}
		}
	case pgOpclass, pgOpfamily:
		if class := opclassWithOID(c.cat, at.oid); class != nil {
			noun := choose(at.class == pgOpclass, "operator class ", "operator family ")
			return noun + opclassName(c.cat, class) + " for access method " + class.Method, nil
		}
	default:
		return "", pgerr.Unsupported("describing an object of class %d", at.class)
	}
	return "", nil
}

// describePart is describeObject for a relation, or for one of its columns, indexes, constraints or triggers.
func describePart(cat *catalog.Path, r *catalog.Relation, at address) string {
	whole := r.Kind.Noun() + " " + cat.RelationName(r)
	constraints := r.Constraints()
	constraint := slices.IndexFunc(constraints, func(c *catalog.Constraint) bool { return c.OID == at.oid })
	switch {
	case at.class == pgConstraint && constraint >= 0:
		return "constraint " + constraints[constraint].Name + " on " + whole
	case at.class == pgTrigger && r.Trigger(at.oid) != nil:
		return "trigger " + r.Trigger(at.oid).Name + " on " + whole
	case at.class == pgPolicy && r.Policy(at.oid) != nil:
		return "policy " + r.Policy(at.oid).Name + " on " + whole
	case at.class == pgRewrite && r.Query != nil:
		return "rule _RETURN on " + whole
	case at.class != pgClass:
	case r.Index(at.oid) != nil:
		return "index " + cat.Display(catalog.RelationNames, r.Parent, r.Index(at.oid).Name)
	case at.oid == r.OID && at.attnum == 0:
		return whole
	case at.oid == r.OID && slices.Contains(r.LiveColumns(), at.attnum-1):
		return "column " + r.Columns[at.attnum-1].Name + " of " + whole
	}
	return ""
}
