package catalog

import (
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// Change is a kind of change that a publication can send.
type Change uint8

// The kinds of change.
const (
	ChangeInsert Change = iota
	ChangeUpdate
	ChangeDelete
	ChangeTruncate
)

// ChangeNames spells each Change as the option publish does.
var ChangeNames = [...]string{"insert", "update", "delete", "truncate"}

// Changes is a set, indexed by Change.
type Changes [len(ChangeNames)]bool

// Publication says which changes of a database, its Parent, logical replication sends. Its members are its children.
type Publication struct {
	Header
	AllTables bool    `json:"all_tables,omitempty"`
	Publishes Changes `json:"publishes"`
	// ViaRoot sends a partition's changes as those of its topmost published ancestor.
	ViaRoot bool `json:"via_root,omitempty"`
	// Generated sends the generated columns of tables that have no column list.
	Generated bool `json:"generated,omitempty"`
}

// PublicationMember puts a table, or the tables of a schema, in a publication, its Parent. It has no name and no owner.
type PublicationMember struct {
	Header
	Target  OID     `json:"target"`
	Columns []int   `json:"columns,omitempty"` // positions, in order; nil without a column list
	Filter  *Source `json:"filter,omitempty"`
}

func memberName(publication, target OID) Name {
	return Name{publication, MemberNames, string(binary.BigEndian.AppendUint32(nil, target))}
}

func (m *PublicationMember) references() []OID { return append(m.Filter.usedObjects(), m.Target) }

// Needs reports whether it depends on an object or a column.
func (m *PublicationMember) Needs(use Use) bool {
	return use.OID == m.Target && (use.Attnum == 0 || slices.Contains(m.Columns, use.Attnum-1)) || m.Filter.Needs(use)
}

// Publications returns those of a database, in the order of their names.
func (s *Snapshot) Publications(database OID) []*Publication {
	return withPrefix[*Publication](s, Name{database, PublicationNames, ""})
}

// PublicationNamed returns a database's publication, or the error 42704.
func (s *Snapshot) PublicationNamed(database OID, name string) (*Publication, *pgerr.Error) {
	p, ok := s.Object(s.Find(Name{database, PublicationNames, name})).(*Publication)
	if !ok {
		return nil, pgerr.New(pgerr.UndefinedObject, `publication "%s" does not exist`, name)
	}
	return p, nil
}

// PublicationMembers returns a publication's members, in the order of their targets' OIDs.
func (s *Snapshot) PublicationMembers(p *Publication) []*PublicationMember {
	return withPrefix[*PublicationMember](s, Name{p.OID, MemberNames, ""})
}

// PublicationMember returns the member for a table or a schema, or nil.
func (s *Snapshot) PublicationMember(p *Publication, target OID) *PublicationMember {
	m, _ := s.Object(s.Find(memberName(p.OID, target))).(*PublicationMember)
	return m
}

// HasSchemas reports whether a publication has TABLES IN SCHEMA.
func (s *Snapshot) HasSchemas(p *Publication) bool {
	return slices.ContainsFunc(s.PublicationMembers(p), func(m *PublicationMember) bool { return s.Schema(m.Target) != nil })
}

// DescribeMember names a member as messages do.
func (p *Path) DescribeMember(m *PublicationMember) string {
	target := "schema " + p.Object(m.Target).Head().Name
	if r := p.Relation(m.Target); r != nil {
		target = "table " + p.RelationName(r)
	}
	return "publication of " + target + " in publication " + p.Object(m.Parent).Head().Name
}

// Publishable reports whether a publication can include the relation.
func (r *Relation) Publishable() bool {
	return r.Kind == KindTable && r.System == nil && !r.Temporary && !r.Unlogged
}

// publishedAs returns the relation that a publication sends a table's changes as, and how many levels above the table
// that is. It returns nil if the publication does not include the table.
func (s *Snapshot) publishedAs(p *Publication, table *Relation) (_ *Relation, level int) {
	if !table.Publishable() {
		return nil, 0
	}
	line := append([]*Relation{table}, s.Ancestors(table)...)
	for level, r := range slices.Backward(line) {
		switch {
		case !p.AllTables && s.PublicationMember(p, r.OID) == nil && s.PublicationMember(p, r.Parent) == nil:
		case p.ViaRoot:
			return r, level
		default:
			return table, 0
		}
	}
	return nil, 0
}

// PublishedColumns returns the positions of the columns of r that a publication sends.
func (s *Snapshot) PublishedColumns(p *Publication, r *Relation) []int {
	if m := s.PublicationMember(p, r.OID); m != nil && m.Columns != nil {
		return m.Columns
	}
	return slices.DeleteFunc(r.LiveColumns(), func(position int) bool { return r.Columns[position].Generated && !p.Generated })
}

// RowFilter returns the condition on the rows of r that a publication sends, or nil. The publication of r's schema overrides it.
func (s *Snapshot) RowFilter(p *Publication, r *Relation) *Source {
	m := s.PublicationMember(p, r.OID)
	if m == nil || s.PublicationMember(p, r.Parent) != nil {
		return nil
	}
	return m.Filter
}

// Published is what several publications together send of one table.
type Published struct {
	// Changes is empty if none of them includes the table.
	Changes Changes
	// As is the table, or the ancestor that its changes are sent as. Columns and Filters are in terms of As.
	// The truncation of a partition is not sent if As is an ancestor.
	As      *Relation
	Columns []int
	// Filters holds, for each Change, conditions of which a row must meet one. Without any, every row is sent.
	Filters [ChangeTruncate][]*Source
}

// Published combines the named publications of a database for one of its tables, as pgoutput does.
func (s *Snapshot) Published(database OID, names []string, table *Relation) (Published, error) {
	result := Published{As: table}
	// Only those that send the table as its topmost ancestor decide the columns and the rows.
	var deciding []*Publication
	top := 0
	for _, name := range names {
		p, missing := s.PublicationNamed(database, name)
		if missing != nil {
			return Published{}, missing
		}
		as, level := s.publishedAs(p, table)
		if as == nil || table.IsPartitioned() && !p.ViaRoot {
			continue
		}
		for change, published := range p.Publishes {
			result.Changes[change] = result.Changes[change] || published
		}
		if level > top {
			result.As = as
			top = level
			deciding = nil
		}
		if level == top {
			deciding = append(deciding, p)
		}
	}
	if result.Changes == (Changes{}) {
		return result, nil
	}
	for change := range ChangeTruncate {
		result.Filters[change] = s.combinedFilters(deciding, result.As, change)
	}
	var err error
	result.Columns, err = s.commonColumns(deciding, result.As)
	return result, err
}

func (s *Snapshot) combinedFilters(publications []*Publication, r *Relation, change Change) (filters []*Source) {
	for _, p := range publications {
		if p.Publishes[change] {
			filters = append(filters, s.RowFilter(p, r))
		}
	}
	if slices.Contains(filters, nil) {
		return nil
	}
	return filters
}

func (s *Snapshot) commonColumns(publications []*Publication, r *Relation) ([]int, error) {
	unlisted := func(p *Publication) bool {
		m := s.PublicationMember(p, r.OID)
		return m == nil || m.Columns == nil
	}
	first := publications[0]
	columns := s.PublishedColumns(first, r)
	for _, p := range publications[1:] {
		if slices.Equal(columns, s.PublishedColumns(p, r)) {
			continue
		}
		what := "column lists"
		if unlisted(first) && unlisted(p) {
			what = "values of publish_generated_columns"
		}
		return nil, pgerr.New(pgerr.FeatureNotSupported, `cannot use different %s for table "%s.%s" in different publications`,
			what, s.Schema(r.Parent).Name, r.Name)
	}
	return columns, nil
}

// PublishedTables returns the tables that a publication sends changes as, perhaps with partitions of those among them.
func (p *Path) PublishedTables(publication *Publication) (tables []*Relation) {
	seen := map[OID]bool{}
	add := func(r *Relation) {
		if !seen[r.OID] && r.Publishable() && (publication.ViaRoot || !r.IsPartitioned()) {
			tables = append(tables, r)
		}
		seen[r.OID] = true
	}
	if publication.AllTables {
		for r := range p.Relations() {
			add(r)
		}
	}
	addTree := func(r *Relation) {
		add(r)
		if !publication.ViaRoot {
			for _, partition := range p.PartitionTree(r) {
				add(partition)
			}
		}
	}
	for _, m := range p.PublicationMembers(publication) {
		if r := p.Relation(m.Target); r != nil {
			addTree(r)
			continue
		}
		for object := range p.Dependents(m.Target) {
			if r, ok := object.(*Relation); ok && r.Parent == m.Target {
				addTree(r)
			}
		}
	}
	return tables
}
