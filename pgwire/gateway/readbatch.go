package gateway

// This file tells, without running a batch, whether it may only read and which statements it names.

import (
	"hash/maphash"
	"iter"
	"unsafe"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/parser"
)

var querySeed = maphash.MakeSeed()

// hashQueries reports whether the batch runs only statements that look like reads, and names nothing that would outlast the round.
func (p *proxySession) hashQueries() (hash uint64, onlyReads bool) {
	parsesUnnamed := false
	for kind, body := range p.batch.messages() {
		var sql string
		switch kind {
		case protocol.Query:
			sql = borrowString(body.CString())
		case protocol.Parse:
			if len(body.CString()) > 0 {
				return 0, false
			}
			parsesUnnamed = true
			sql = borrowString(body.CString())
		case protocol.Bind:
			body.CString() // the portal ends with the round
			name := body.CString()
			if len(name) == 0 && parsesUnnamed {
				continue
			}
			stmt := p.state.Statements[string(name)]
			if stmt == nil || stmt.FromSQL || stmt.MySQL {
				return 0, false
			}
			sql = stmt.Text
		case protocol.Describe, protocol.Execute, protocol.Sync:
			continue
		default:
			return 0, false
		}
		if !parser.MayOnlyRead(sql) {
			return 0, false
		}
		hash = 31*hash + p.hashShape(sql)
		onlyReads = true
	}
	return hash, onlyReads
}

func (p *proxySession) hashShape(sql string) uint64 {
	const maxShapeBytes = 4 << 10
	head := sql[:min(len(sql), maxShapeBytes)]
	if p.shape.Scan(head) {
		return maphash.Bytes(querySeed, p.shape.Key)
	}
	return maphash.String(querySeed, head)
}

func borrowString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// usedStatements yields the names of the prepared statements that a batch needs to exist already.
func (b *batch) usedStatements() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		parsesUnnamed := false
		for kind, body := range b.messages() {
			const describesStatement = 'S'
			switch {
			case kind == protocol.Parse:
				parsesUnnamed = true
				continue
			case kind == protocol.Bind:
				body.CString()
			case kind != protocol.Describe || body.Bytes(1)[0] != describesStatement:
				continue
			}
			if name := body.CString(); (len(name) > 0 || !parsesUnnamed) && !yield(name) {
				return
			}
		}
	}
}

// replacesUnnamed reports whether a batch that a reader has run has parsed or dropped the unnamed statement.
func (b *batch) replacesUnnamed() bool {
	for kind := range b.messages() {
		if kind == protocol.Query || kind == protocol.Parse {
			return true
		}
	}
	return false
}
