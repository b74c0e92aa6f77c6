package txdb_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/txdb/txdb"
)

func Example() {
	server, err := txdb.Start(txdb.Config{Memory: true, Shards: 3})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server.URL())
	if err != nil {
		log.Fatal(err)
	}
	var sum int
	err = conn.QueryRow(ctx, "SELECT sum(n) FROM generate_series(1, $1::int) n", 10).Scan(&sum)
	fmt.Println(sum, errors.Join(err, conn.Close(ctx), server.Close()))
	// Output: 55 <nil>
}

// Data in a directory outlives the server.
func ExampleStart_directory() {
	dir, err := os.MkdirTemp("", "txdb-example-")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	for _, sql := range []string{"CREATE TABLE notes AS SELECT 'kept' AS note", "DELETE FROM notes"} {
		server, err := txdb.Start(txdb.Config{Dir: dir})
		if err != nil {
			log.Fatal(err)
		}
		conn, err := pgx.Connect(ctx, server.URL())
		if err != nil {
			log.Fatal(err)
		}
		tag, err := conn.Exec(ctx, sql)
		fmt.Println(tag, errors.Join(err, server.Shutdown(ctx)))
	}
	fmt.Println(os.RemoveAll(dir))
	// Output:
	// SELECT 1 <nil>
	// DELETE 1 <nil>
	// <nil>
}
