package syscat

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

const pgTrigger catalog.OID = 2620

func registerTriggers(reg registrar) {
	reg.tables(table{
		name: "pg_trigger", oid: pgTrigger, keyed: "oid tgrelid", rows: eachRelation(addTriggers),
		columns: `oid:oid tgrelid:oid tgparentid:oid tgname:name tgfoid:oid tgtype:int2
			tgenabled:char tgisinternal:bool tgconstrrelid:oid tgconstrindid:oid tgconstraint:oid tgdeferrable:bool
			tginitdeferred:bool tgnargs:int2 tgattr:int2vector tgargs:bytea tgqual:pg_node_tree tgoldtable:name tgnewtable:name`,
	})
	reg.standardTables(table{
		name: "triggers", rows: eachVisible(addStandardTriggers),
		columns: `trigger_catalog:name trigger_schema:name trigger_name:name event_manipulation:varchar event_object_catalog:name
			event_object_schema:name event_object_table:name action_order:int4 action_condition:varchar action_statement:varchar
			action_orientation:varchar action_timing:varchar action_reference_old_table:name action_reference_new_table:name
			action_reference_old_row:name action_reference_new_row:name created:timestamptz`,
	})
	reg.scalar("pg_get_triggerdef(oid) text; pg_get_triggerdef(oid, bool) text", func(c call) (any, error) {
		if r := relationOf(c.cat, c.oid(0)); r != nil && r.Trigger(c.oid(0)) != nil {
			return triggerDefinition(c.Context(), r, r.Trigger(c.oid(0)), c.flag(1))
		}
		return nil, nil
	})
}

// The bits of pg_trigger.tgtype besides the events.
const (
	triggerForEachRow = 1
	triggerBefore     = 2
	triggerInstead    = 64
)

func addTriggers(s *scan, r *catalog.Relation) {
	for _, t := range r.Triggers {
		args := ""
		for _, arg := range t.Args {
			args += arg + "\x00"
		}
		timing := choose(t.Instead, triggerInstead, choose(t.Before, triggerBefore, 0))
		entry := row{
			"oid": t.OID, "tgrelid": r.OID, "tgparentid": t.AttachedTo, "tgname": t.Name, "tgfoid": t.Function,
			"tgenabled":  string(t.Firing),
			"tgtype":     int(t.Events) | choose(t.ForEachRow, triggerForEachRow, 0) | timing,
			"tgoldtable": when(t.OldTable != "", t.OldTable), "tgnewtable": when(t.NewTable != "", t.NewTable),
			"tgdeferrable": t.Deferrable, "tginitdeferred": t.Deferred,
			"tgnargs": len(t.Args), "tgattr": attnums(t.Columns), "tgargs": types.NewString(args),
		}
		if t.When != nil {
			entry["tgqual"] = t.When.SQL
		}
		s.add(entry)
	}
}

func addStandardTriggers(s *scan, r *catalog.Relation) {
	schema := s.Catalog.Schema(r.Parent).Name
	for i, t := range r.Triggers {
		for _, event := range catalog.AllTriggerEvents {
			if t.Events&event == 0 || event == catalog.OnTruncate {
				continue
			}
			alike := slices.DeleteFunc(slices.Clone(r.Triggers[:i+1]), func(other catalog.Trigger) bool {
				return other.Events&event == 0 || other.Before != t.Before || other.ForEachRow != t.ForEachRow
			})
			entry := s.qualified("trigger", schema, t.Name)
			entry = entry.With(row{
				"event_object_catalog": entry["trigger_catalog"], "event_object_schema": schema, "event_object_table": r.Name,
				"event_manipulation": event.Keyword(), "action_order": len(alike), "action_statement": triggerAction(s.Catalog, &t),
				"action_orientation": t.Level(), "action_timing": t.Timing(),
				"action_reference_old_table": when(t.OldTable != "", t.OldTable),
				"action_reference_new_table": when(t.NewTable != "", t.NewTable),
			})
			if t.When != nil && s.Catalog.User.Owns(r) {
				entry["action_condition"] = s.cellOrFail(deparse.Condition(bind.Context{Catalog: s.Catalog, Env: s.Env}, r, &t, false))
			}
			s.add(entry)
		}
	}
}

func triggerDefinition(ctx bind.Context, r *catalog.Relation, t *catalog.Trigger, pretty bool) (string, error) {
	words := []string{choose(t.IsConstraint, "CREATE CONSTRAINT TRIGGER", "CREATE TRIGGER"), types.QuoteIdent(t.Name), t.Timing()}
	words = append(words, triggerEvents(r, t), "ON", choose(pretty, ctx.Catalog.RelationName(r), ctx.Catalog.Qualified(r.Parent, r.Name)))
	if t.IsConstraint {
		words = append(words, choose(t.Deferrable, "DEFERRABLE", "NOT DEFERRABLE"))
		words = append(words, "INITIALLY", choose(t.Deferred, "DEFERRED", "IMMEDIATE"))
	}
	if t.HasTransitionTables() {
		words = append(words, "REFERENCING")
	}
	if t.OldTable != "" {
		words = append(words, "OLD TABLE AS", types.QuoteIdent(t.OldTable))
	}
	if t.NewTable != "" {
		words = append(words, "NEW TABLE AS", types.QuoteIdent(t.NewTable))
	}
	words = append(words, "FOR EACH", t.Level())
	if t.When != nil {
		condition, err := deparse.Condition(ctx, r, t, pretty)
		if err != nil {
			return "", err
		}
		words = append(words, "WHEN ("+condition+")")
	}
	return strings.Join(append(words, triggerAction(ctx.Catalog, t)), " "), nil
}

func triggerEvents(r *catalog.Relation, t *catalog.Trigger) string {
	var events []string
	for _, event := range catalog.AllTriggerEvents {
		if t.Events&event == 0 {
			continue
		}
		text := event.Keyword()
		if event == catalog.OnUpdate && len(t.Columns) > 0 {
			text += " OF " + joinWith(types.QuoteIdent, r.ColumnNames(t.Columns))
		}
		events = append(events, text)
	}
	return strings.Join(events, " OR ")
}

func triggerAction(cat *catalog.Path, t *catalog.Trigger) string {
	quote := func(arg string) string { return "'" + strings.ReplaceAll(arg, "'", "''") + "'" }
	name := catalog.BuiltinTriggers[t.Function]
	if name == "" {
		name = cat.RoutineName(cat.Routine(t.Function))
	}
	return "EXECUTE FUNCTION " + name + "(" + joinWith(quote, t.Args) + ")"
}

// joinWith lists items, each quoted.
func joinWith(quote func(string) string, items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return strings.Join(quoted, ", ")
}

func triggerDependencies(s *scan, r *catalog.Relation) {
	for _, t := range r.Triggers {
		from := address{class: pgTrigger, oid: t.OID}
		s.depend(from, address{class: pgClass, oid: r.OID}, automatic)
		s.depend(from, address{class: pgProc, oid: t.Function}, normal)
		s.dependOnColumns(from, r.OID, attnums(t.Columns), normal)
		s.dependOnUses(from, t.When)
	}
}
