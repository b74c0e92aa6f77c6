package backup

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/sql/pgerr"
)

// Take writes a running server's backup to out, and verifies it on the way.
// progress is told how many bytes have arrived.
func Take(ctx context.Context, dsn string, out io.Writer, progress func(bytes int64)) (Header, error) {
	config, err := pgconn.ParseConfig(dsn)
	if err != nil {
		return Header{}, err
	}
	config.RuntimeParams["application_name"] = "txdb backup"
	// The defaults of the server or the role must not get in the way.
	config.RuntimeParams["txdb.dialect"] = "postgres"
	config.RuntimeParams["statement_timeout"] = "0"
	config.RuntimeParams["transaction_timeout"] = "0"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return Header{}, err
	}
	defer func() { _ = conn.Close(ctx) }() // the backup is whole, or has failed already
	const binaryFormat = 1
	rows := conn.ExecParams(ctx, "SELECT * FROM pg_catalog.txdb_backup()", nil, nil, nil, []int16{binaryFormat})
	r, err := newReader(io.TeeReader(&pieces{rows: rows}, out), func(offset int64) error {
		progress(offset)
		return nil
	})
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == string(pgerr.UndefinedFunction) {
		return Header{}, errors.New("this server has no txdb_backup(), so it is not txdb; back up PostgreSQL with pg_dump")
	}
	if err != nil {
		return Header{}, err
	}
	_, err = io.Copy(io.Discard, r.stream) // reading verifies the rest, and copies it to out
	return r.Header, err
}

// pieces reads the rows of a query as one stream.
type pieces struct {
	rows   *pgconn.ResultReader
	unread []byte
}

func (p *pieces) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		if !p.rows.NextRow() {
			if _, err := p.rows.Close(); err != nil {
				return 0, fmt.Errorf("the backup failed: %w", err)
			}
			return 0, io.EOF
		}
		p.unread = p.rows.Values()[0]
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}
