package isolab

import (
	"errors"

	"github.com/txdb/txdb/internal/isolab/target"
)

// Violation is the error of a command that ran to its end and found that a level is unsafe, or broke its guarantees.
type Violation struct{ message string }

func (v *Violation) Error() string { return v.message }

var (
	errInterrupted  = errors.New("interrupted")
	errLimit        = errors.New("--limit must be at least 1")
	errInconclusive = errors.New("inconclusive")
)

// The exit statuses of a command that fails.
const (
	exitViolation    = 1
	exitError        = 2
	exitInconclusive = 3
	exitInterrupted  = 130 // what a shell reports for SIGINT
)

// ExitStatus returns 1 for a Violation, 3 for a search that was cut short, 130 after an interrupt, and 2 for any other error.
func ExitStatus(err error) int {
	if isViolation(err) {
		return exitViolation
	}
	if errors.Is(err, errInconclusive) {
		return exitInconclusive
	}
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	return exitError
}

func isViolation(err error) bool {
	_, found := errors.AsType[*Violation](err)
	return found
}

// interruption replaces the errors that an interrupt causes with errInterrupted. It keeps a failure to drop the scratch database.
func interruption(err error) error {
	if left, ok := errors.AsType[*target.LeftoverError](err); ok {
		return errors.Join(errInterrupted, left)
	}
	return errInterrupted
}
