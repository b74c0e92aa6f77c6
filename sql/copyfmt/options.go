// Package copyfmt reads and writes COPY's text, CSV and binary formats. It is internal to txdb.
//
// Check a statement's options with [ParseOptions], and pass them to [NewReader] or [NewWriter].
// Those convert between bytes and rows of values, and know nothing of tables or of the protocol.
//
// A Reader accepts more than PostgreSQL does, so that files load as spreadsheets and
// editors save them: a byte-order mark is dropped, LF and CRLF may be mixed,
// and a blank line is skipped where it cannot be a row.
package copyfmt

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/charset"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Column is a column being copied.
type Column struct {
	Name       string
	Type       *types.Type
	Typmod     int32
	HasDefault bool
}

// Options are the checked options of one COPY statement.
type Options struct {
	Binary bool

	csv         bool
	header      bool
	matchHeader bool              // HEADER match
	encoding    *charset.Encoding // nil for UTF-8

	delimiter      byte
	quote, escape  byte   // for CSV
	null           string // the text that stands for NULL
	hasDefaultMark bool
	defaultMark    string // the text that stands for a column's default

	skipBadRows bool   // ON_ERROR ignore
	rejectLimit int64  // how many rows may be skipped, or zero for any number
	verbosity   string // LOG_VERBOSITY

	// These have one entry for each column.
	forceQuote, forceNotNull, forceNull []bool
}

// optionList holds the options as written, by name.
type optionList map[string]*pg.DefElem

// text returns an option's argument as text, or fallback if the option was not given.
func (l optionList) text(name, fallback string) string {
	if l[name] == nil {
		return fallback
	}
	switch arg := l[name].Arg.GetNode().(type) {
	case nil:
		return "true"
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	case *pg.Node_Float: // or an integer past 32 bits
		return arg.Float.Fval
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	}
	return l[name].Arg.GetString_().GetSval()
}

func listOptions(options []*pg.Node) (optionList, error) {
	list := optionList{}
	for _, node := range options {
		def := node.GetDefElem()
		if list[def.Defname] != nil {
			return nil, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(def.Location)
		}
		list[def.Defname] = def
		switch def.Defname {
		case "header", "freeze": // FREEZE only saves PostgreSQL a later vacuum
		case "format", "delimiter", "null", "default", "quote", "escape", "encoding", "force_quote", "force_not_null", "force_null",
			"on_error", "log_verbosity", "reject_limit":
			if def.Arg == nil {
				return nil, pgerr.New(pgerr.SyntaxError, "%s requires a parameter", def.Defname)
			}
		default:
			return nil, pgerr.New(pgerr.SyntaxError, `option "%s" not recognized`, def.Defname).At(def.Location)
		}
	}
	return list, nil
}

// ParseOptions checks the options of a COPY over the given columns. from is true for COPY FROM.
func ParseOptions(options []*pg.Node, from bool, columns []string) (Options, error) {
	var o Options
	list, err := listOptions(options)
	if err != nil {
		return o, err
	}
	if err := o.setFormat(list); err != nil {
		return o, err
	}
	if err := o.setHeader(list, from); err != nil {
		return o, err
	}
	if err := o.setPunctuation(list); err != nil {
		return o, err
	}
	if err := o.setErrorHandling(list); err != nil {
		return o, err
	}
	if !from {
		if err := list.refuseInputOptions(); err != nil {
			return o, err
		}
	}
	o.encoding, err = encodingNamed(list.text("encoding", "utf8"))
	if err != nil {
		return o, err
	}
	o.forceQuote, err = columnFlags(list["force_quote"], from, !from, columns)
	if err != nil {
		return o, err
	}
	o.forceNotNull, err = columnFlags(list["force_not_null"], from, from, columns)
	if err != nil {
		return o, err
	}
	o.forceNull, err = columnFlags(list["force_null"], from, from, columns)
	return o, err
}

// refuseInputOptions returns an error if the list has an option that only COPY FROM takes.
func (l optionList) refuseInputOptions() error {
	switch {
	case l["freeze"] != nil:
		return pgerr.New(pgerr.InvalidParameterValue, "COPY FREEZE cannot be used with COPY TO")
	case l["on_error"] != nil:
		return pgerr.New(pgerr.InvalidParameterValue, "COPY ON_ERROR cannot be used with COPY TO")
	case l["default"] != nil:
		return pgerr.New(pgerr.FeatureNotSupported, "COPY DEFAULT cannot be used with COPY TO")
	}
	return nil
}

func (o *Options) setFormat(list optionList) error {
	switch format := list.text("format", "text"); format {
	case "text":
	case "csv":
		o.csv = true
	case "binary":
		o.Binary = true
	default:
		return pgerr.New(pgerr.InvalidParameterValue, `COPY format "%s" not recognized`, format).At(list["format"].Location)
	}
	for _, name := range []string{"delimiter", "null", "default"} {
		if o.Binary && list[name] != nil {
			return pgerr.New(pgerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name))
		}
	}
	for _, name := range []string{"quote", "escape", "force_quote", "force_not_null", "force_null"} {
		if !o.csv && list[name] != nil {
			return pgerr.New(pgerr.FeatureNotSupported, "COPY %s requires CSV mode", strings.ToUpper(name))
		}
	}
	return nil
}

func (o *Options) setHeader(list optionList, from bool) error {
	switch strings.ToLower(list.text("header", "false")) {
	case "false", "off", "0":
	case "true", "on", "1":
		o.header = true
	case "match":
		if !from {
			return pgerr.New(pgerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
		}
		o.header = true
		o.matchHeader = true
	default:
		return pgerr.New(pgerr.SyntaxError, `header requires a Boolean value or "match"`)
	}
	if o.header && o.Binary {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
	}
	return nil
}

func (o *Options) setErrorHandling(list optionList) error {
	onError := strings.ToLower(list.text("on_error", "stop"))
	o.skipBadRows = onError == "ignore"
	o.verbosity = strings.ToLower(list.text("log_verbosity", "default"))
	limit, err := strconv.ParseInt(list.text("reject_limit", "0"), 10, 64)
	o.rejectLimit = limit
	switch {
	case onError != "stop" && !o.skipBadRows:
		return pgerr.New(pgerr.InvalidParameterValue, `COPY ON_ERROR "%s" not recognized`, onError).At(list["on_error"].Location)
	case !slices.Contains([]string{"silent", "default", "verbose"}, o.verbosity):
		return pgerr.New(pgerr.InvalidParameterValue, `COPY LOG_VERBOSITY "%s" not recognized`, o.verbosity).
			At(list["log_verbosity"].Location)
	case o.Binary && o.skipBadRows:
		return pgerr.New(pgerr.SyntaxError, "only ON_ERROR STOP is allowed in BINARY mode")
	case list["reject_limit"] == nil:
	case err != nil || limit <= 0:
		return pgerr.New(pgerr.InvalidParameterValue, "REJECT_LIMIT (%s) must be greater than zero", list.text("reject_limit", ""))
	case !o.skipBadRows:
		return pgerr.New(pgerr.InvalidParameterValue, "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE")
	}
	return nil
}

// setPunctuation sets DELIMITER, NULL, QUOTE, ESCAPE and DEFAULT, and checks that a reader can tell them apart.
func (o *Options) setPunctuation(list optionList) error {
	delimiter, null := "\t", `\N`
	if o.csv {
		delimiter, null = ",", ""
	}
	delimiter = list.text("delimiter", delimiter)
	o.null = list.text("null", null)
	quote := list.text("quote", `"`)
	escape := list.text("escape", quote)
	for _, c := range []struct{ option, text string }{{"delimiter", delimiter}, {"quote", quote}, {"escape", escape}} {
		if len(c.text) != 1 {
			return pgerr.New(pgerr.FeatureNotSupported, "COPY %s must be a single one-byte character", c.option)
		}
	}
	o.delimiter = delimiter[0]
	o.quote = quote[0]
	o.escape = escape[0]
	var problem string
	switch {
	case strings.ContainsAny(delimiter, "\r\n"):
		problem = "COPY delimiter cannot be newline or carriage return"
	case strings.ContainsAny(o.null, "\r\n"):
		problem = "COPY null representation cannot use newline or carriage return"
	case !o.csv && strings.Contains(`\.abcdefghijklmnopqrstuvwxyz0123456789`, delimiter):
		problem = `COPY delimiter cannot be "` + delimiter + `"`
	case o.csv && delimiter == quote:
		problem = "COPY delimiter and quote must be different"
	case strings.Contains(o.null, delimiter):
		problem = "COPY delimiter character must not appear in the NULL specification"
	case o.csv && strings.Contains(o.null, quote):
		problem = "CSV quote character must not appear in the NULL specification"
	default:
		return o.setDefault(list)
	}
	return pgerr.New(pgerr.InvalidParameterValue, "%s", problem)
}

func (o *Options) setDefault(list optionList) error {
	o.hasDefaultMark = list["default"] != nil
	o.defaultMark = list.text("default", "")
	switch {
	case !o.hasDefaultMark:
	case strings.ContainsAny(o.defaultMark, "\r\n"):
		return pgerr.New(pgerr.InvalidParameterValue, "COPY default representation cannot use newline or carriage return")
	case strings.IndexByte(o.defaultMark, o.delimiter) >= 0:
		return pgerr.New(pgerr.FeatureNotSupported, "COPY delimiter character must not appear in the DEFAULT specification")
	case o.csv && strings.IndexByte(o.defaultMark, o.quote) >= 0:
		return pgerr.New(pgerr.FeatureNotSupported, "CSV quote character must not appear in the DEFAULT specification")
	case o.defaultMark == o.null:
		return pgerr.New(pgerr.FeatureNotSupported, "NULL specification and DEFAULT specification cannot be the same")
	}
	return nil
}

// columnFlags returns, for each column, whether a FORCE option names it. def is nil if the option
// was not given. allowed says whether the option suits the direction of the COPY.
func columnFlags(def *pg.DefElem, from, allowed bool, columns []string) ([]bool, error) {
	if def == nil {
		return make([]bool, len(columns)), nil
	}
	option := strings.ToUpper(def.Defname)
	if !allowed {
		direction, code := "TO", pgerr.InvalidParameterValue
		if from {
			direction, code = "FROM", pgerr.FeatureNotSupported
		}
		return nil, pgerr.New(code, "COPY %s cannot be used with COPY %s", option, direction)
	}
	if def.Arg.GetAStar() != nil {
		return slices.Repeat([]bool{true}, len(columns)), nil
	}
	if def.Arg.GetList() == nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, `argument to option "%s" must be a list of column names`, def.Defname).
			At(def.Location)
	}
	flags := make([]bool, len(columns))
	for _, item := range def.Arg.GetList().Items {
		name := item.GetString_().GetSval()
		i := slices.Index(columns, name)
		if i < 0 {
			return nil, pgerr.New(pgerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`, option, name)
		}
		flags[i] = true
	}
	return flags, nil
}

func encodingNamed(name string) (*charset.Encoding, error) {
	e, ok := charset.Named(name)
	if !ok {
		return nil, pgerr.New(pgerr.InvalidParameterValue, `argument to option "encoding" must be a valid encoding name`)
	}
	return e, nil
}
