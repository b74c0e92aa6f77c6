package protocol

import (
	"log/slog"

	"github.com/txdb/txdb/sql/pgerr"
)

// Fatal returns an error that ends the connection.
func Fatal(code pgerr.Code, format string, args ...any) *pgerr.Error {
	e := pgerr.New(code, format, args...)
	e.Severity = "FATAL"
	return e
}

// ErrClientLost is the error for a client that can no longer be read from or written to.
var ErrClientLost = Fatal(pgerr.ConnectionFailure, "connection to client lost")

// ReportFatal tells the client why its connection ends.
func (w *Writer) ReportFatal(err error) {
	e := pgerr.From(err)
	e.Severity = "FATAL"
	w.Report(e, 0)
}

// ReportPanic tells the client that a panic ends its connection, in place of any
// message that the panic left half written.
//
// Stopping the panic keeps a bug that one query meets from ending other connections.
// A panic in the state that transactions share never gets here: txn stops the process.
func (w *Writer) ReportPanic(p *pgerr.Panic, log *slog.Logger) {
	// Code that cannot return an error panics with one when it reaches a limit. That is no bug.
	e, isLimit := p.Cause.(*pgerr.Error)
	if !isLimit {
		log.Error("panic while serving a connection", "cause", p.Cause, "stack", string(p.Stack))
		e = pgerr.New(pgerr.InternalError, "internal error: %v", p)
	}
	w.abandonMessage()
	w.ReportFatal(e)
}
