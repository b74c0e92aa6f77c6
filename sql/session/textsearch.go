package session

import (
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

var _ builtins.TextSearchSession = environment{}

func (e environment) DefaultTextSearchConfig() (uint32, error) {
	return e.s.config.current.TextSearchConfig, nil
}

func (e environment) Query(sql string, check func([]types.Field) error, emit function.Emit) error {
	return e.s.routines.Query(sql, check, emit)
}
