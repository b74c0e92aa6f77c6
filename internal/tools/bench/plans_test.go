package main

import (
	"fmt"
	"testing"
)

func TestReadQueries(t *testing.T) {
	queries, err := readQueries("name\tquery\tparameters\nnone\tSELECT 1\nsome\tSELECT $1, $2, $3\t'a b' 5 ''\n")
	const want = `[{"none" "SELECT 1" []} {"some" "SELECT $1, $2, $3" ["a b" "5" ""]}]`
	if got := fmt.Sprintf("%q", queries); got != want || err != nil {
		t.Errorf("got %s and the error %v", got, err)
	}
}
