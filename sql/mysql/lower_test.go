package mysql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// TestLower runs the scripts in testdata. The command "lower" takes one statement a line, and
// prints each with what it lowers to. Run with -rewrite to regenerate the output, and read the diff.
func TestLower(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		env := newFakeEnv(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd != "lower" {
				d.Fatalf(t, "unknown command %q", d.Cmd)
			}
			var out strings.Builder
			for sql := range strings.SplitSeq(d.Input, "\n") {
				fmt.Fprintln(&out, sql)
				for _, line := range env.describe(t, sql) {
					fmt.Fprintln(&out, "  =>", line)
				}
			}
			return out.String()
		})
	})
}

// describe lowers a statement, and checks that PostgreSQL's grammar accepts all the SQL that results.
func (env *fakeEnv) describe(t *testing.T, sql string) (lines []string) {
	var lowered *Lowered
	stmt, _, err := Parse(sql)
	if err == nil {
		lowered, err = stmt.Lower(env)
	}
	if err != nil {
		e := pgerr.From(err)
		return []string{fmt.Sprintf("error %s: %s", e.Code, e.Message)}
	}
	if lowered.Action == Prepare {
		env.prepared[lowered.Name] = lowered.Prepared
	}
	statements := []string{lowered.SQL}
	if lowered.Action != Plain {
		lines = append(lines, describeAction(lowered))
		statements = lowered.Steps
	}
	for _, statement := range statements {
		if _, err := Tree(statement); err != nil {
			t.Errorf("%s lowers to %s: %v", sql, statement, err)
		}
	}
	return append(lines, statements...)
}

var actionNames = map[Action]string{
	Steps: "Steps", Define: "Define", Prepare: "Prepare", Deallocate: "Deallocate", SetNextTransaction: "SetNextTransaction",
	Begin: "Begin", Commit: "Commit", Rollback: "Rollback", RollbackTo: "RollbackTo", XAStart: "XAStart", XAEnd: "XAEnd",
	XAPrepare: "XAPrepare", XACommit: "XACommit", XACommitOnePhase: "XACommitOnePhase", XARollback: "XARollback",
}

func describeAction(l *Lowered) string {
	text := actionNames[l.Action] + when(l.Tag != "", " ["+l.Tag+"]") + when(l.Name != "", " name="+l.Name)
	text += when(l.Chain, " chain") + when(l.Snapshot, " snapshot") + when(l.OneRow, " one-row")
	for _, s := range l.Settings {
		if s.Reset {
			text += " reset " + s.Name
		} else {
			text += fmt.Sprintf(" %s=%q", s.Name, s.Value)
		}
	}
	return text
}

// fakeEnv is a session in the database "shop", with @n = 7, @s = "it's", and these tables:
//
//	t (id INT PRIMARY KEY, v INT)
//	users (id INT AUTO_INCREMENT PRIMARY KEY, email TEXT, UNIQUE KEY email (email))
//	log (v INT)
type fakeEnv struct {
	path     *catalog.Path
	prepared map[string]*Statement
}

func newFakeEnv(t *testing.T) *fakeEnv {
	const (
		database catalog.OID = 20_000 + iota
		public
		tableT
		keyOfT
		users
		keyOfUsers
		emailIndex
		usersSequence
		log
	)
	header := func(oid catalog.OID, name string) catalog.Header {
		return catalog.Header{OID: oid, Parent: public, Name: name}
	}
	id := catalog.Column{Name: "id", Type: types.Int4.OID, Typmod: -1, NotNull: true}
	v := catalog.Column{Name: "v", Type: types.Int4.OID, Typmod: -1}
	email := catalog.Column{Name: "email", Type: types.Text.OID, Typmod: -1}
	autoID := id
	autoID.Identity = catalog.IdentityByDefault
	primaryKey := func(oid catalog.OID, name string) catalog.Index {
		return catalog.Index{OID: oid, Name: name, Keys: []catalog.IndexKey{{Column: 0}}, Unique: true, Primary: true}
	}
	uniqueEmail := catalog.Index{OID: emailIndex, Name: "users$email", Keys: []catalog.IndexKey{{Column: 1}}, Unique: true}
	sequence := &catalog.Sequence{Type: types.Int4.OID, Owner: catalog.Use{OID: users, Attnum: 1}}

	snapshot := snapshotOf(t,
		&catalog.Database{Header: catalog.Header{OID: database, Name: "shop"}},
		&catalog.Schema{Header: catalog.Header{OID: public, Parent: database, Name: "public"}},
		&catalog.Relation{
			Header: header(tableT, "t"), Kind: catalog.KindTable, Columns: []catalog.Column{id, v},
			Indexes: []catalog.Index{primaryKey(keyOfT, "t_pkey")},
		},
		&catalog.Relation{
			Header: header(users, "users"), Kind: catalog.KindTable, Columns: []catalog.Column{autoID, email},
			Indexes: []catalog.Index{primaryKey(keyOfUsers, "users_pkey"), uniqueEmail},
		},
		&catalog.Relation{Header: header(usersSequence, "users_id_seq"), Kind: catalog.KindSequence, Sequence: sequence},
		&catalog.Relation{Header: header(log, "log"), Kind: catalog.KindTable, Columns: []catalog.Column{v}},
	)
	return &fakeEnv{
		path:     catalog.NewPath(snapshot, database, []string{"public"}, catalog.Superuser, ""),
		prepared: map[string]*Statement{},
	}
}

func snapshotOf(t *testing.T, objects ...catalog.Object) *catalog.Snapshot {
	var records []catalog.Record
	for _, object := range objects {
		value, err := catalog.Encode(object)
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, catalog.Record{Key: catalog.ObjectKey(object.Head().OID), Value: value})
	}
	registry := catalog.NewRegistry()
	registry.AddTypes(types.Int4, types.Int8, types.Text)
	snapshot, err := catalog.NewSnapshot(registry).Apply(records...)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func (env *fakeEnv) Catalog() *catalog.Path          { return env.path }
func (env *fakeEnv) Database() string                { return "shop" }
func (env *fakeEnv) Prepared(name string) *Statement { return env.prepared[name] }
func (env *fakeEnv) PreparedGIDs() []string          { return []string{"plain", "7_YQ==_Yg=="} }

func (env *fakeEnv) Variable(name string) Variable {
	return map[string]Variable{"n": {types.Int8, "7"}, "s": {types.Text, "it's"}}[name]
}

// Width counts the select list, so the scripts must not ask it about a star.
func (env *fakeEnv) Width(query string) (int, error) {
	tree, err := Tree(query)
	return len(tree.GetSelectStmt().GetTargetList()), err
}
