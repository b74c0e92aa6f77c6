package catalog

import (
	"slices"
	"testing"

	"github.com/txdb/txdb/sql/acl"
)

const (
	appSchema = FirstUserOID + iota
	publicTable
	appTable
	ann
	staff
)

func apply(t *testing.T, s *Snapshot, objects ...Object) *Snapshot {
	t.Helper()
	var records []Record
	for _, object := range objects {
		value, err := Encode(object)
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, Record{Key: ObjectKey(object.Head().OID), Value: value})
	}
	next, err := s.Apply(records...)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func table(oid, schema OID, name string) *Relation {
	return &Relation{Header: Header{OID: oid, Parent: schema, Name: name, Owner: Superuser}, Kind: KindTable}
}

func sample(t *testing.T) *Snapshot {
	return apply(t, NewSnapshot(NewRegistry()),
		&Database{Header: Header{OID: PostgresDatabase, Name: "postgres"}},
		&Schema{Header: Header{OID: PublicSchema, Parent: PostgresDatabase, Name: "public"}},
		&Schema{Header: Header{OID: appSchema, Parent: PostgresDatabase, Name: "app"}},
		table(publicTable, PublicSchema, "t"), table(appTable, appSchema, "t"),
		&Role{Header: Header{OID: staff, Name: "staff"}},
		&Role{Header: Header{OID: ann, Name: "ann"}, MemberOf: []Membership{{Role: staff, Grantor: Superuser, Inherit: true}}})
}

func TestSearchPathSkipsSchemasThatTheUserMayNotUse(t *testing.T) {
	s := sample(t)
	for user, want := range map[OID]OID{Superuser: appTable, ann: publicTable} {
		path := NewPath(s, PostgresDatabase, []string{"missing", "app", "public"}, user, "")
		if got := path.Lookup(RelationNames, "", "t"); got != want {
			t.Errorf("role %d finds %d, want %d", user, got, want)
		}
	}
}

func TestApplyLeavesTheOldSnapshotAlone(t *testing.T) {
	before := sample(t)
	// The two tables swap schemas, so each takes the other's name.
	after := apply(t, before, table(publicTable, appSchema, "t"), table(appTable, PublicSchema, "t"))
	name := Name{appSchema, RelationNames, "t"}
	if before.Find(name) != appTable || after.Find(name) != publicTable {
		t.Errorf("app.t was %d and is %d", before.Find(name), after.Find(name))
	}
	if children := slices.Collect(after.Dependents(appSchema)); len(children) != 1 || children[0].Head().OID != publicTable {
		t.Errorf("app holds %v", children)
	}
}

func TestPrivilegesAreInherited(t *testing.T) {
	granted := table(publicTable, PublicSchema, "t")
	granted.ACL = acl.List{{Grantee: staff, Grantor: Superuser, Held: acl.Select}}
	granted.Columns = []Column{{Name: "a", ACL: acl.List{{Grantee: ann, Grantor: Superuser, Held: acl.Update}}}, {Name: "b"}}
	user := apply(t, sample(t), granted).Authority(ann, PostgresDatabase)
	got := []bool{
		user.May(acl.Select, granted), user.May(acl.Update, granted),
		user.MayOnColumns(acl.Update, granted, 0), user.MayOnColumns(acl.Update, granted, 0, 1),
	}
	if want := []bool{true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
