package pgerr

import (
	"errors"
	"strings"
	"testing"
)

func caught(f func()) (err error) {
	defer Catch(&err)
	f()
	return nil
}

func stopped(f func()) (stopped *Panic) {
	defer OnPanic(func(p *Panic) { stopped = p })
	f()
	return nil
}

func TestCatchReturnsWhatWasRaised(t *testing.T) {
	want := New(DivisionByZero, "division by zero")
	if got := caught(func() { Must(0, want) }); !errors.Is(got, want) {
		t.Errorf("got %v", got)
	}
	if got := caught(func() { Check(nil) }); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestCatchDoesNotHideBugs(t *testing.T) {
	p := stopped(func() { _ = caught(func() { panic("a bug") }) })
	if p == nil || p.Error() != "a bug" || !strings.Contains(string(p.Stack), "TestCatchDoesNotHideBugs") {
		t.Errorf("got %v", p)
	}
}

func TestOnPanicKeepsTheSQLState(t *testing.T) {
	p := stopped(func() { Raise(New(OutOfMemory, "out of memory")) })
	if !Is(p, OutOfMemory) || p.Error() != "out of memory" {
		t.Errorf("got %v", p)
	}
}
