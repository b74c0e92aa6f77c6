// Command buy orders the lamp for the buyer that it is given. It can sell the last one twice, unless it is run with -fixed.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
)

const lamp = 1

var fixed = flag.Bool("fixed", false, "lock the product while deciding")

func main() {
	flag.Parse()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	var answer string
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) (err error) {
		answer, err = buy(ctx, tx, flag.Arg(0))
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
}

func buy(ctx context.Context, tx pgx.Tx, buyer string) (answer string, err error) {
	query := "SELECT stock FROM products WHERE id = $1"
	if *fixed {
		query += " FOR UPDATE"
	}
	var stock int
	if err := tx.QueryRow(ctx, query, lamp).Scan(&stock); err != nil {
		return "", err
	}
	if stock < 1 {
		return "sold out", nil
	}
	if _, err := tx.Exec(ctx, "UPDATE products SET stock = $1 WHERE id = $2", stock-1, lamp); err != nil {
		return "", err
	}
	var order int
	err = tx.QueryRow(ctx, "INSERT INTO orders (product, buyer) VALUES ($1, $2) RETURNING id", lamp, buyer).Scan(&order)
	return fmt.Sprint("order ", order), err
}
