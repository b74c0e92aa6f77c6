package builtins

import (
	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/textsearch"
)

// TextSearchSession is what the functions of text search ask of a session. They need none for a built-in configuration.
type TextSearchSession interface {
	// DefaultTextSearchConfig resolves the setting default_text_search_config.
	DefaultTextSearchConfig() (oid uint32, err error)
	Notice(*pgerr.Error)
	// Query runs a read-only query, and shows check the types of its columns before emit gets the rows.
	Query(sql string, check func([]types.Field) error, emit function.Emit) error
}

// TextSearchCatalog finds configurations and dictionaries. A caller that is none can use only those that are compiled in.
type TextSearchCatalog interface {
	SearchConfig(oid uint32) (*fulltext.Config, error)
	SearchDictionary(oid uint32) (*fulltext.Dictionary, error)
}

func registerTextSearch(r *function.Registry) {
	declareAnalyzing(r, "to_tsvector", "text", "tsvector", toVector)
	declareAnalyzing(r, "to_tsquery", "text", "tsquery", toQuery(fulltext.Analyzer.Query))
	declareAnalyzing(r, "plainto_tsquery", "text", "tsquery", toQuery(fulltext.Analyzer.PlainQuery))
	declareAnalyzing(r, "phraseto_tsquery", "text", "tsquery", toQuery(fulltext.Analyzer.PhraseQuery))
	declareAnalyzing(r, "websearch_to_tsquery", "text", "tsquery", toQuery(fulltext.Analyzer.WebQuery))
	for _, document := range []string{"text", "json", "jsonb"} {
		declareAnalyzing(r, "ts_headline", document+", tsquery", document, headline)
		declareAnalyzing(r, "ts_headline", document+", tsquery, text", document, headline)
	}
	for _, document := range []string{"json", "jsonb"} {
		declareAnalyzing(r, "to_tsvector", document, "tsvector", jsonToVector)
		declareAnalyzing(r, document+"_to_tsvector", document+", jsonb", "tsvector", jsonToVector)
	}
	r.Scalar(`@@(text, tsquery) bool stable; ts_match_tq(text, tsquery) bool stable;
		@@(text, text) bool stable; ts_match_tt(text, text) bool stable`, withDefaultConfig(matchText))
	r.Scalar("get_current_ts_config() regconfig stable", withDefaultConfig(func(a analysis, _ []value) (value, error) {
		return types.NewInt(int64(a.OID)), nil
	}))
}

// analysis is a call of a function that applies a configuration.
type analysis struct {
	fulltext.Analyzer
	*function.Call
	// argTypes are those after the configuration.
	argTypes []*types.Type
}

type analyzingFunc = func(a analysis, args []value) (value, error)

// declareAnalyzing declares a function with a configuration as its first argument, and without.
func declareAnalyzing(r *function.Registry, name, params, result string, body analyzingFunc) {
	r.Scalar(name+"("+params+") "+result+" stable", withDefaultConfig(body))
	r.Scalar(name+"(regconfig, "+params+") "+result+" textsearch", func(c *function.Call, args []value) (value, error) {
		analyzer, err := newAnalyzer(c, uint32(args[0].Int()))
		if err != nil {
			return null, err
		}
		return body(analysis{analyzer, c, c.ArgTypes[1:]}, args[1:])
	})
}

func withDefaultConfig(body analyzingFunc) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		analyzer, err := defaultAnalyzer(c)
		if err != nil {
			return null, err
		}
		return body(analysis{analyzer, c, c.ArgTypes}, args)
	}
}

func defaultAnalyzer(c *function.Call) (fulltext.Analyzer, error) {
	session, err := function.Require[TextSearchSession](c.Env)
	if err != nil {
		return fulltext.Analyzer{}, err
	}
	oid, err := session.DefaultTextSearchConfig()
	if err != nil {
		return fulltext.Analyzer{}, err
	}
	return newAnalyzer(c, oid)
}

func newAnalyzer(c *function.Call, oid uint32) (fulltext.Analyzer, error) {
	analyzer := fulltext.Analyzer{Config: fulltext.ConfigWithOID(oid), Interrupted: c.Env.Interrupted, Notice: func(*pgerr.Error) {}}
	if session, ok := c.Env.(TextSearchSession); ok {
		analyzer.Notice = session.Notice
	}
	if analyzer.Config != nil {
		return analyzer, nil
	}
	catalog, err := function.Require[TextSearchCatalog](c.Env)
	if err == nil {
		analyzer.Config, err = catalog.SearchConfig(oid)
	}
	return analyzer, err
}

func toVector(a analysis, args []value) (value, error) {
	v, err := a.Vector(args[0].Str())
	return types.NewTSVector(v), err
}

func toQuery(convert func(fulltext.Analyzer, string) (*textsearch.Query, error)) analyzingFunc {
	return func(a analysis, args []value) (value, error) {
		q, err := convert(a.Analyzer, args[0].Str())
		switch {
		case err != nil:
			return null, err
		case args[0].Str() == "":
			a.Notice(pgerr.Notice(pgerr.SuccessfulCompletion, `text-search query doesn't contain lexemes: ""`))
		case q == nil:
			a.Notice(pgerr.Notice(pgerr.SuccessfulCompletion,
				"text-search query contains only stop words or doesn't contain lexemes, ignored"))
		}
		return types.NewTSQuery(q)
	}
}

func matchText(a analysis, args []value) (_ value, err error) {
	query := args[1]
	if a.argTypes[1] == types.Text {
		query, err = toQuery(fulltext.Analyzer.PlainQuery)(a, args[1:])
	}
	if err != nil {
		return null, err
	}
	q, err := cachedQuery(a.Call, query)
	if err != nil {
		return null, err
	}
	v, err := a.Vector(args[0].Str())
	if err != nil {
		return null, err
	}
	matches, err := v.Match(q, a.Interrupted)
	return types.NewBool(matches), err
}

func headline(a analysis, args []value) (value, error) {
	list := ""
	if len(args) > 2 {
		list = args[2].Str()
	}
	options, err := fulltext.ParseHeadlineOptions(list)
	if err != nil {
		return null, err
	}
	q, err := cachedQuery(a.Call, args[1])
	if err != nil {
		return null, err
	}
	var made int64 // by the earlier strings of a JSON document
	mark := func(text string) (string, error) {
		marked, err := a.Headline(text, q, options, func(bytes int64) error { return a.Reserve(made + bytes) })
		made += int64(len(marked))
		if err == nil {
			err = types.CheckSize(made)
		}
		return marked, err
	}
	if a.Result != types.Text {
		return mapJSONStrings(a.Result, args[0], mark)
	}
	marked, err := mark(args[0].Str())
	return types.NewString(marked), err
}
