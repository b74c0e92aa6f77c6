package tests

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
)

// frame reads a script as a type byte, a length byte and a body for each message, so that mutations stay well framed.
func frame(packet, script []byte) []byte {
	for len(script) > 1 {
		body := script[2:min(2+int(script[1]), len(script))]
		packet = append(binary.BigEndian.AppendUint32(append(packet, script[0]), uint32(4+len(body))), body...)
		script = script[2+len(body):]
	}
	return packet
}

// FuzzProtocol sends raw bytes and then messages, with or without a start-up of its own first. The server
// must report no internal error, and hang up once the client has.
func FuzzProtocol(f *testing.F) {
	address, err := url.Parse(start(f, txdb.Config{
		Logger: slog.New(slog.DiscardHandler), Settings: map[string]string{"statement_timeout": "200ms"},
	}))
	must(f, err)
	startup, err := (&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "postgres"},
	}).Encode(nil)
	must(f, err)
	table := &pgproto3.Query{String: "CREATE TEMP TABLE t (k int PRIMARY KEY, v text[])"}
	for _, messages := range [][]pgproto3.FrontendMessage{
		{table,
			&pgproto3.Parse{Name: "s", Query: "INSERT INTO t VALUES ($1, $2) RETURNING *", ParameterOIDs: []uint32{20}},
			&pgproto3.Describe{ObjectType: 'S', Name: "s"},
			&pgproto3.Bind{
				DestinationPortal: "p", PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0},
				Parameters: [][]byte{make([]byte, 8), []byte("{a}")}, ResultFormatCodes: []int16{1},
			},
			&pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 1},
			&pgproto3.Flush{}, &pgproto3.Close{ObjectType: 'P', Name: "p"}, &pgproto3.Sync{}},
		{
			table, &pgproto3.Query{String: "COPY t FROM STDIN; COPY t TO STDOUT BINARY"},
			&pgproto3.CopyData{Data: []byte("1\t{}\n")}, &pgproto3.CopyDone{}, &pgproto3.CopyFail{},
		},
		{
			&pgproto3.Query{String: "BEGIN; DECLARE c CURSOR FOR VALUES (1), (2); SAVEPOINT a"},
			&pgproto3.Execute{Portal: "c"}, &pgproto3.FunctionCall{}, &pgproto3.Terminate{},
		},
	} {
		var script []byte
		for _, m := range messages {
			encoded, err := m.Encode(nil)
			must(f, err)
			script = append(append(script, encoded[0], byte(len(encoded)-5)), encoded[5:]...)
		}
		f.Add(true, []byte{}, script)
		f.Add(false, startup, script)
	}
	f.Fuzz(func(t *testing.T, started bool, raw, script []byte) {
		if started {
			raw = append(startup[:len(startup):len(startup)], raw...)
		}
		socket, err := net.Dial("tcp", address.Host)
		must(t, err)
		conn := socket.(*net.TCPConn)
		defer func() { _ = conn.Close() }()
		must(t, errors.Join(conn.SetDeadline(time.Now().Add(patience)), conn.SetLinger(0)))
		// The server may hang up first.
		_, _ = conn.Write(frame(raw, script))
		_ = conn.CloseWrite()
		replies := pgproto3.NewFrontend(conn, nil)
		replies.SetMaxBodyLen(1 << 20)
		for {
			reply, err := replies.Receive()
			if errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal("the server kept the connection")
			}
			if err != nil {
				return
			}
			if e, ok := reply.(*pgproto3.ErrorResponse); ok && e.Code == "XX000" {
				t.Fatal(e.Message)
			}
		}
	})
}
