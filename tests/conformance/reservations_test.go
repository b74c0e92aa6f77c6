//go:build conformance

package conformance

import "testing"

func TestDumpKeepsReservableColumns(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		original, _ := p.create(t)
		restored, _ := p.create(t)
		original.psql(`
			CREATE TABLE stock (id int PRIMARY KEY, n int CHECK (n >= 0)) PARTITION BY RANGE (id);
			ALTER TABLE stock ALTER n SET (txdb.reservable = true);
			CREATE TABLE low PARTITION OF stock FOR VALUES FROM (0) TO (10);
			CREATE TABLE high PARTITION OF stock DEFAULT;
			ALTER TABLE high ALTER n RESET (txdb.reservable);
			INSERT INTO stock VALUES (1, 5), (11, 5);`)
		restored.psql(original.dump())
		requireSame(t, restored.dump(), original.dump())
		const reservable = "SELECT attrelid::regclass::text FROM pg_attribute WHERE attoptions = '{txdb.reservable=true}' ORDER BY 1"
		requireSame(t, restored.psql(reservable, "-At"), "low\nstock\n")
	})
}
