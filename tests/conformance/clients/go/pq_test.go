package clients

import (
	"database/sql"
	"testing"
	"time"

	"github.com/lib/pq"
)

func open(t *testing.T, options string) *sql.DB {
	db := must(sql.Open("postgres", options))
	t.Cleanup(func() { ok(db.Close()) })
	ok(db.Ping())
	return db
}

func TestPqValues(t *testing.T) {
	for _, options := range []string{"", "binary_parameters=yes timezone=Asia/Kolkata"} {
		db, when := open(t, options), time.Date(2020, 1, 2, 3, 4, 5, 6000, time.UTC)
		must(db.Exec("DROP TABLE IF EXISTS pq_values; " +
			"CREATE TABLE pq_values (n numeric(5, 2), v varchar(7), raw bytea, at timestamptz, list int8[], absent int)"))
		result := must(db.Exec("INSERT INTO pq_values VALUES ($1, $2, $3, $4, $5, $6)",
			1.5, "é", []byte{0, 1}, when, pq.Array([]int64{1, 2}), nil))
		equal(t, must(result.RowsAffected()), int64(1))
		rows := must(db.Query("SELECT * FROM pq_values WHERE at = $1", when))
		columns := must(rows.ColumnTypes())
		length, _ := columns[1].Length()
		precision, scale, _ := columns[0].DecimalSize()
		equal(t, []any{length, precision, scale, columns[4].DatabaseTypeName()}, []any{int64(7), int64(5), int64(2), "_INT8"})
		var n, v string
		var raw []byte
		var at time.Time
		var list []int64
		var absent sql.NullInt32
		equal(t, rows.Next(), true)
		ok(rows.Scan(&n, &v, &raw, &at, pq.Array(&list), &absent))
		ok(rows.Close())
		equal(t, []any{n, v, raw, at.UTC(), list, absent.Valid}, []any{"1.50", "é", []byte{0, 1}, when, []int64{1, 2}, false})
	}
}

func TestPqTransactions(t *testing.T) {
	db := open(t, "")
	db.SetMaxOpenConns(1)
	must(db.Exec("CREATE TABLE pq_rows (id int PRIMARY KEY, t text)"))
	count := must(db.Prepare("SELECT count(*) FROM pq_rows"))

	tx := must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable, ReadOnly: true}))
	_, err := tx.Exec("DELETE FROM pq_rows")
	equal(t, sqlState(err), "25006")
	_, err = tx.Stmt(count).Exec()
	equal(t, sqlState(err), "25P02")
	ok(tx.Rollback())

	tx = must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted}))
	load := must(tx.Prepare("COPY pq_rows (id, t) FROM STDIN"))
	for i := range 100 {
		must(load.Exec(i, "a\tb"))
	}
	equal(t, must(must(load.Exec()).RowsAffected()), int64(100))
	ok(tx.Commit())
	var n int
	ok(count.QueryRow().Scan(&n))
	equal(t, n, 100)

	must(db.Exec("SET statement_timeout = 10"))
	_, err = db.Exec("SELECT pg_sleep(60)")
	equal(t, sqlState(err), "57014")
}

func TestPqListener(t *testing.T) {
	listener := pq.NewListener("", time.Second, time.Second, nil)
	ok(listener.Listen("Mixed Case"))
	ok(listener.Ping())
	must(open(t, "").Exec(`NOTIFY "Mixed Case", 'hello'`))
	equal(t, (<-listener.Notify).Extra, "hello")
	ok(listener.Close())
}

func TestPqRepeatableRead(t *testing.T) {
	db := open(t, "")
	must(db.Exec("CREATE TABLE pq_counter AS SELECT 1 AS n"))
	tx := must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))
	for range 2 {
		var sum int
		ok(tx.QueryRow("SELECT sum(n) FROM pq_counter").Scan(&sum))
		equal(t, sum, 1)
		must(db.Exec("UPDATE pq_counter SET n = 2; INSERT INTO pq_counter VALUES (3)"))
	}
	_, err := tx.Exec("UPDATE pq_counter SET n = 4")
	equal(t, sqlState(err), "40001")
	ok(tx.Rollback())
}
