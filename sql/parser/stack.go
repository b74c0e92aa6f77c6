package parser

/*
#include <stddef.h>
#include <stdint.h>

int txdb_run_with_stack(uintptr_t handle, size_t bytes);
*/
import "C"

import (
	"runtime/cgo"
	"syscall"

	pg "github.com/pganalyze/pg_query_go/v6"
	grammar "github.com/pganalyze/pg_query_go/v6/parser"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/sql/pgerr"
)

// C code runs on the stack of the thread that calls it, whose size comes from
// ulimit or the C library and may be as little as 128 kB. The grammar's
// serialiser recurses without checking it, and an overflow kills the process.
const (
	// levelBytes is several times the most stack that one level of estimated height takes.
	levelBytes = 4 << 10
	// shallowHeight is the greatest height that any thread has room for.
	shallowHeight = 64
	// stackUnit is a multiple of every page size, and holds what does not grow with the tree.
	stackUnit = 1 << 20
)

// runGrammar is the package's only call into pg_query. height is the estimate of checkBounds.
func runGrammar(sql string, height int) (*pg.ParseResult, error) {
	var encoded []byte
	var err error
	if height <= shallowHeight {
		encoded, err = grammar.ParseToProtobuf(sql)
	} else {
		units := height*levelBytes/stackUnit + 2 // one for rounding up, and one for the fixed part
		encoded, err = parseOnOwnThread(sql, units*stackUnit)
	}
	if err != nil {
		return nil, err
	}
	tree := &pg.ParseResult{}
	if proto.Unmarshal(encoded, tree) != nil { // the decoder has a depth limit of its own
		return nil, tooDeep()
	}
	return tree, nil
}

// parseOnOwnThread runs the grammar on a new thread with a stack of the given size, and waits for it.
func parseOnOwnThread(sql string, stackBytes int) (encoded []byte, err error) {
	handle := cgo.NewHandle(func() { encoded, err = grammar.ParseToProtobuf(sql) })
	defer handle.Delete()
	errno := C.txdb_run_with_stack(C.uintptr_t(handle), C.size_t(stackBytes))
	if errno != 0 {
		return nil, pgerr.New(pgerr.OutOfMemory, "could not start a thread to parse a deeply nested statement: %v", syscall.Errno(errno))
	}
	return encoded, err
}

// txdbRunOnThread is called by the new thread. Calls into C from here stay on that thread.
//
//export txdbRunOnThread
func txdbRunOnThread(handle C.uintptr_t) { cgo.Handle(handle).Value().(func())() }
