package subscriber

import (
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/txdb/txdb/sql/catalog"
)

// truncate empties the subscribed tables among those of a message. As in PostgreSQL it never cascades to other tables here.
func (a *applier) truncate(m *pglogrepl.TruncateMessage) error {
	byWriter := map[catalog.OID][]string{}
	runsCode := false
	for _, remote := range m.RelationIDs {
		t, err := a.open(remote)
		if err != nil {
			return err
		}
		if t != nil {
			cat := a.Executor().Catalog()
			byWriter[t.writer] = append(byWriter[t.writer], ownRows(cat, t.local))
			runsCode = runsCode || slices.ContainsFunc(append(cat.Descendants(t.local.OID), t.local), firesOnTruncate)
		}
	}
	// Tables that foreign keys join must go in one statement, but no owner's trigger may run as another role.
	if len(byWriter) > 1 && !runsCode {
		byWriter = map[catalog.OID][]string{a.role: slices.Concat(slices.Collect(maps.Values(byWriter))...)}
	}
	for _, writer := range slices.Sorted(maps.Keys(byWriter)) {
		sql := "TRUNCATE " + strings.Join(byWriter[writer], ", ")
		if m.Option&pglogrepl.TruncateOptionRestartIdentity != 0 {
			sql += " RESTART IDENTITY"
		}
		err := a.RunAs(writer, func() error {
			_, err := a.Query(sql, nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func firesOnTruncate(r *catalog.Relation) bool {
	return slices.ContainsFunc(r.Triggers, func(t catalog.Trigger) bool { return t.FiresOn(catalog.OnTruncate, true) })
}
