package sqlgen

import (
	"fmt"
	"strings"
)

// alteredTypes gives each type's literals, and the form of a conversion to it from @ that never fails.
var alteredTypes = []struct {
	name, conversion string
	literals         []string
}{
	{"int", "length(@::text)", []string{"1", "'2'", "12"}},
	{"bigint", "id * 10 + length(@::text)", []string{"3", "'04'"}},
	{"numeric(8,1)", "length(@::text) / 2.0", []string{"'1.6'", "2.5", "1"}},
	{"text", "left(@::text, 4) || '.'", []string{"'a'", "'10'", "'9'"}},
	{"varchar(20)", "coalesce(left(@::text, 4), 'none')", []string{"'b'", "'007'"}},
	{"boolean", "@ IS NULL", []string{"'yes'", "false"}},
}

// alterations runs statements of several subcommands on a small table, and reads it after each.
//
// Which of two violations a server reports depends on how it reads the rows.
// So in one script only one kind of constraint can fail.
func (g *Generator) alterations(name string) (s script) {
	constraints := pick(g,
		[]string{"ALTER @ SET NOT NULL", "ALTER @ DROP NOT NULL"},
		[]string{"ADD CHECK (@ > '1')", "ADD CHECK (@::text >= #::text)",
			"ADD CHECK (@::text <> '12') NOT VALID", "ADD CHECK (@ IN ('1', '0'))"},
		[]string{"ADD UNIQUE (@)", "ADD UNIQUE (@, id) DEFERRABLE"},
	)
	var columns []string
	rows := [][]string{{"1"}, {"2"}, {"3"}}
	for i := range 4 {
		t := pick(g, alteredTypes...)
		columns = append(columns, fmt.Sprintf("c%d %s%s", i, t.name, pick(g, "", " DEFAULT "+pick(g, t.literals...))))
		for r := range rows {
			rows[r] = append(rows[r], pick(g, append([]string{"DEFAULT"}, t.literals...)...))
		}
	}
	s.add("CREATE TABLE %s (id int CONSTRAINT %[1]s_key PRIMARY KEY, %s)", name, strings.Join(columns, ", "))
	s.add("INSERT INTO %s VALUES (%s), (%s), (%s)",
		name, strings.Join(rows[0], ", "), strings.Join(rows[1], ", "), strings.Join(rows[2], ", "))
	for round := range 5 {
		added := fmt.Sprint("n", round)
		key := pick(g, "", "", "", "", ", DROP CONSTRAINT IF EXISTS @", ", ADD CONSTRAINT @ PRIMARY KEY (id), DROP CONSTRAINT IF EXISTS @")
		subcommands := g.list(4, func() string { return g.subcommand(added, constraints) })
		s.add("ALTER TABLE %s %s%s", name, subcommands, strings.ReplaceAll(key, "@", name+"_key"))
		if g.oneIn(2) {
			s.add("INSERT INTO %s (id) VALUES (%d)", name, 4+round)
		}
		s.add("SELECT * FROM %s", name)
	}
	s.add("DROP TABLE %s", name)
	return s
}

// subcommand returns a part of ALTER TABLE. added names the column that the statement may add.
func (g *Generator) subcommand(added string, constraints []string) string {
	t := pick(g, alteredTypes...)
	existing := func() string { return fmt.Sprint("c", g.IntN(4)) }
	target := existing()
	source := existing()
	literal := pick(g, t.literals...)
	using := " USING " + strings.ReplaceAll(t.conversion, "@", source)
	var template string
	switch g.IntN(11) {
	case 0, 1, 2, 3:
		template = "ALTER @ TYPE " + t.name + pick(g, "", using, using, using) + pick(g, "", ", ALTER @ DROP DEFAULT")
	case 4, 5:
		template = pick(g, constraints...)
	case 6:
		template = pick(g, "ALTER @ DROP DEFAULT", "ALTER @ SET DEFAULT '1'")
	case 7:
		template = "ADD @ " + t.name + " DEFAULT " + literal + ", DROP @"
	case 8:
		target = added + "_computed"
		template = "ADD IF NOT EXISTS @ " + t.name + " GENERATED ALWAYS AS (" + strings.ReplaceAll(t.conversion, "@", "id") + ") STORED"
	default:
		target = added
		template = pick(g, "", "ALTER @ SET DEFAULT '1', ", pick(g, constraints...)+", ") +
			"ADD IF NOT EXISTS @ " + t.name + pick(g, "", " DEFAULT "+literal)
	}
	return strings.NewReplacer("@", target, "#", source).Replace(template)
}
