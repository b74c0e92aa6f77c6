package main

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// shuffledRows gives lines of COPY whose keys are in no order, and whose second column has rows/3 values.
func shuffledRows(rows int) io.ReadCloser {
	const prime = 1_000_003
	reader, writer := io.Pipe()
	go func() {
		out := bufio.NewWriter(writer)
		for i := range rows {
			id := i * prime % rows
			hash := uint64(i) * 0x9E3779B97F4A7C15                                               // Fibonacci hashing
			_, _ = fmt.Fprintf(out, "%d\t%d\t%016x and some more text\n", id, id%(rows/3), hash) // Flush reports any error
		}
		writer.CloseWithError(out.Flush())
	}()
	return reader
}

// growth shows how loading, sorting and grouping scale with ten times the rows.
func (b *bench) growth(ctx context.Context) (string, error) {
	sizes := [2]int{300_000, 3_000_000}
	steps := [3]string{"COPY", "ORDER BY", "GROUP BY"}
	var seconds [2][2][3][]float64 // by server, size and step
	var peak float64
	for round := range len(sizes) * b.rounds {
		size := round % len(sizes)
		rows := sizes[size]
		err := b.withServers(ctx, 1, defaultCache, func(_ string, servers [2]*harness.Server) (err error) {
			for i := 0; i < len(servers) && err == nil; i++ {
				err = withTimer(ctx, servers[i], func(t *timer) {
					data := shuffledRows(rows)
					defer func() { _ = data.Close() }()
					t.run("CREATE TABLE items (id int PRIMARY KEY, class int, label text)", 0)
					for step, took := range [3]float64{
						t.seconds(rows, func() (pgconn.CommandTag, error) { return t.conn.CopyFrom(ctx, data, "COPY items FROM STDIN") }),
						t.run("SELECT * FROM items ORDER BY label", rows),
						t.run("SELECT class, count(*), max(label) FROM items GROUP BY class", rows/3),
					} {
						seconds[i][size][step] = append(seconds[i][size][step], took)
					}
				})
			}
			peak = max(peak, peakMB(servers[txdbServer]))
			return err
		})
		if err != nil {
			return "", err
		}
	}
	table := fmt.Sprintf("seconds\tserver\t%d rows\t%d rows\tgrowth\n", sizes[0], sizes[1])
	for step, name := range steps {
		for i, s := range seconds {
			small, large := median(s[0][step]), median(s[1][step])
			table += fmt.Sprintf("%s\t%s\t%.2f\t%.2f\t%.1f\n", name, serverNames[i], small, large, large/small)
		}
	}
	return table + fmt.Sprintf("txdb's peak memory: %.0f MB\n", peak), nil
}

// largeTransaction writes ten million rows at once, and then changes them all and rolls back.
func (b *bench) largeTransaction(ctx context.Context) (string, error) {
	const rows = 10_000_000
	table := "seconds\tINSERT and commit\tUPDATE\tROLLBACK\n"
	err := b.withServers(ctx, 3, defaultCache, func(_ string, servers [2]*harness.Server) (err error) {
		for i := 0; i < len(servers) && err == nil; i++ {
			err = withTimer(ctx, servers[i], func(t *timer) {
				t.run("CREATE TABLE items (id int PRIMARY KEY, n int)", 0)
				insert := t.run(fmt.Sprintf("INSERT INTO items SELECT i, 0 FROM generate_series(1, %d) i", rows), rows)
				t.run("BEGIN", 0)
				update := t.run("UPDATE items SET n = 1", rows)
				rollback := t.run("ROLLBACK", 0)
				table += fmt.Sprintf("%s\t%.1f\t%.1f\t%.1f\n", serverNames[i], insert, update, rollback)
				t.run("SELECT FROM items WHERE n = 0", rows)
			})
		}
		table += fmt.Sprintf("txdb's peak memory: %.0f MB\n", peakMB(servers[txdbServer]))
		return err
	})
	return table, err
}
