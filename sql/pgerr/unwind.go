package pgerr

import (
	"fmt"
	"runtime/debug"
)

// In recursive code where nearly every step can fail and none needs cleaning up, such as
// the binder, an error unwinds the stack as in PostgreSQL's ereport. Raise starts that, and
// every exported function of such a package defers Catch, so its callers see a plain error.

// raised tells an error that Raise sent from any other panic.
type raised struct{ err error }

func (r raised) String() string { return r.err.Error() }

// Raise unwinds the stack to the nearest deferred Catch, which returns err.
func Raise(err error) { panic(raised{err}) }

// Check raises err, unless it is nil.
func Check(err error) {
	if err != nil {
		Raise(err)
	}
}

// Must returns v, or raises err.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Catch, when deferred, stores a raised error in *err. Any other panic goes on.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case raised:
		*err = cause.err
	default:
		panic(cause)
	}
}

// Panic is a panic that OnPanic stopped.
type Panic struct {
	Cause any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprint(p.Cause) }

// Unwrap returns the error that was raised or panicked with, if any.
func (p *Panic) Unwrap() error {
	if r, ok := p.Cause.(raised); ok {
		return r.err
	}
	err, _ := p.Cause.(error)
	return err
}

// OnPanic, when deferred, stops any panic and passes it to handle. It belongs at the
// boundaries that a bug must not cross, such as a connection or a request from another node.
func OnPanic(handle func(*Panic)) {
	if cause := recover(); cause != nil {
		handle(&Panic{Cause: cause, Stack: debug.Stack()})
	}
}
