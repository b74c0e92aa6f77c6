package session

import (
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

var (
	_ builtins.TextSearchSession = environment{}
	_ builtins.TextSearchCatalog = environment{}
)

func (e environment) SearchConfig(oid uint32) (*fulltext.Config, error) {
	return e.s.conn.Catalog().SearchConfig(oid)
}

func (e environment) SearchDictionary(oid uint32) (*fulltext.Dictionary, error) {
	return e.s.conn.Catalog().SearchDictionary(oid)
}

func (e environment) DefaultTextSearchConfig() (uint32, error) {
	values := e.s.config.current
	if values.BuiltinSearchConfig != 0 {
		return values.BuiltinSearchConfig, nil
	}
	name, _ := values.Show(settings.TextSearchConfig.Name)
	return e.s.conn.Names().ObjectOID(types.Regconfig, name)
}

func (e environment) Query(sql string, check func([]types.Field) error, emit function.Emit) error {
	return e.s.routines.Query(sql, check, emit)
}

// qualifySearchConfig checks a new value of default_text_search_config, and makes it independent of the search path.
func (c *config) qualifySearchConfig(name string) (string, error) {
	oid, err := c.s.conn.Names().ObjectOID(types.Regconfig, name)
	if pgerr.Is(err, pgerr.FeatureNotSupported) {
		return "", err
	}
	head := c.s.conn.Catalog().SearchObject(catalog.SearchConfigNames, oid)
	if head == nil {
		return "", pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, settings.TextSearchConfig.Name, name)
	}
	return c.s.conn.Catalog().Qualified(head.Parent, head.Name), nil
}
