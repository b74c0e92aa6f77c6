package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// registerTextSearchDebugging adds the functions that show what the parser and the dictionaries do.
func registerTextSearchDebugging(r *function.Registry) {
	id := types.Field{Name: "tokid", Type: types.Int4}
	alias := types.Field{Name: "alias", Type: types.Text}
	description := types.Field{Name: "description", Type: types.Text}
	token := types.Field{Name: "token", Type: types.Text}
	r.Set("ts_token_type(parser_oid oid) record; ts_token_type(parser_name text) record stable", tokenTypes, id, alias, description)
	r.Set("ts_parse(parser_oid oid, txt text) record; ts_parse(parser_name text, txt text) record stable", parseTokens, id, token)
	r.Set("ts_debug(config regconfig, document text) record stable; ts_debug(document text) record stable", debugTokens,
		alias, description, token, types.Field{Name: "dictionaries", Type: types.Regdictionary.Array},
		types.Field{Name: "dictionary", Type: types.Regdictionary}, types.Field{Name: "lexemes", Type: types.Text.Array})
	r.Scalar("ts_lexize(regdictionary, text) text[] textsearch", with2(func(c *function.Call, oid int64, token string) (value, error) {
		if d := r.Dictionary(uint32(oid)); d != nil {
			return lexemesOf(d, token), nil
		}
		catalog, err := function.Require[TextSearchCatalog](c.Env)
		if err != nil {
			return null, err
		}
		d, err := catalog.SearchDictionary(uint32(oid))
		if err != nil {
			return null, err
		}
		return lexemesOf(d, token), nil
	}))
}

// lexemesOf returns NULL for a token that the dictionary does not know, and no lexeme for a stop word.
func lexemesOf(d *fulltext.Dictionary, token string) value {
	switch lexeme, known := d.Lexize(token); {
	case !known:
		return null
	case lexeme == "":
		return types.ArrayOf(nil)
	default:
		return types.ArrayOf([]value{types.NewString(lexeme)})
	}
}

func checkParser(c *function.Call, parser value) error {
	if c.ArgTypes[0] == types.OID && parser.Int() == fulltext.ParserOID {
		return nil
	}
	written := c.Text(0, parser)
	if strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(written, `"`, "")), "pg_catalog.") == fulltext.ParserName {
		return nil
	}
	return pgerr.New(pgerr.UndefinedObject, `text search parser "%s" does not exist`, written)
}

func tokenTypes(c *function.Call, args []value, emit emitFunc) error {
	err := checkParser(c, args[0])
	for t := fulltext.TokenType(1); t <= fulltext.LastTokenType && err == nil; t++ {
		err = emit([]value{types.NewInt(int64(t)), types.NewString(t.Alias()), types.NewString(t.Description())})
	}
	return err
}

func parseTokens(c *function.Call, args []value, emit emitFunc) error {
	if err := checkParser(c, args[0]); err != nil {
		return err
	}
	for token := range fulltext.Tokens(args[1].Str()) {
		if err := emit([]value{types.NewInt(int64(token.Type)), types.NewString(token.Text)}); err != nil {
			return err
		}
	}
	return nil
}

func debugTokens(c *function.Call, args []value, emit emitFunc) (err error) {
	var analyzer fulltext.Analyzer
	if len(args) > 1 {
		analyzer, err = newAnalyzer(c, uint32(args[0].Int()))
	} else {
		analyzer, err = defaultAnalyzer(c)
	}
	if err != nil {
		return err
	}
	for token := range fulltext.Tokens(args[len(args)-1].Str()) {
		var dictionaries []value
		dictionary, lexemes := null, null
		for _, d := range analyzer.Mapping[token.Type] {
			oid := types.NewInt(int64(d.OID))
			dictionaries = append(dictionaries, oid)
			if found := lexemesOf(d, token.Text); lexemes.IsNull() && !found.IsNull() {
				dictionary, lexemes = oid, found
			}
		}
		err := emit([]value{
			types.NewString(token.Type.Alias()), types.NewString(token.Type.Description()), types.NewString(token.Text),
			types.ArrayOf(dictionaries), dictionary, lexemes,
		})
		if err != nil {
			return err
		}
	}
	return nil
}
