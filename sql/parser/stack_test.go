package parser

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

// stackVariable makes the test binary parse deep statements and exit.
const stackVariable = "TXDB_TEST_DEEP_STATEMENTS"

// Only a lock taken during initialisation keeps TestMain on the main thread.
func init() {
	if os.Getenv(stackVariable) != "" {
		runtime.LockOSThread()
	}
}

func TestMain(m *testing.M) {
	if os.Getenv(stackVariable) == "" {
		os.Exit(m.Run())
	}
	other := make(chan error)
	go func() { other <- parseDeepStatements() }()
	for _, err := range []error{parseDeepStatements(), <-other} {
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
}

// parseDeepStatements tries the forms that are tallest for their estimate, on both sides of each bound.
func parseDeepStatements() error {
	for _, form := range []struct{ start, open, middle, close string }{
		{"SELECT ", "", "1", "+1"},
		{"SELECT ", "", "1", " IS NOT NORMALIZED"},
		{"SELECT ", "", "1", "+join(1)"},
		{"SELECT ", "f() OVER (ORDER BY a OR b AND ", "1", ")"},
		{"SELECT ", "JSON_OBJECT(1 : a OR b AND ", "1", ")"},
		{"SELECT ", "a[a OR b AND ", "1", "]"},
		{"", "", "SELECT", " UNION SELECT"},
		{"", "CREATE FUNCTION f() BEGIN ATOMIC SELECT 1 end; ", "SELECT 1", "; END"},
	} {
		for _, n := range []int{shallowHeight/2 - 2, shallowHeight - 2, 500, 5 * maxDepth} {
			sql := form.start + strings.Repeat(form.open, n) + form.middle + strings.Repeat(form.close, n)
			_, err := Parse(sql)
			if refused := pgerr.Is(err, pgerr.StatementTooComplex); refused != (n > maxDepth) || !refused && err != nil {
				return fmt.Errorf("%d times %q %q: %v", n, form.open, form.close, err)
			}
		}
	}
	longest, err := ParseExpr("1" + strings.Repeat("+1", maxDepth-10))
	if err == nil {
		_, err = Deparse(longest)
	}
	return err
}

func TestDepthDoesNotDependOnTheStackLimit(t *testing.T) {
	for _, limit := range []string{"128", `"$(ulimit -H -s)"`} {
		child := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -s "+limit+` && exec "$0"`, os.Args[0])
		child.Env = append(os.Environ(), stackVariable+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("ulimit -s %s: %v\n%.1000s", limit, err, output)
		}
	}
}
