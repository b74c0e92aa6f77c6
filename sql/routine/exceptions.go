package routine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// guarded runs a block that has handlers, in a subtransaction.
func (f *frame) guarded(b *plpgsql.Block) error {
	var jumped error
	err := f.session.Subtransaction(func() error {
		err := f.statements(b.Body)
		if jumpOf(err) != nil {
			jumped = err
			return nil
		}
		return f.withContext(err)
	})
	if err == nil {
		return jumped
	}
	e := pgerr.From(err)
	i := slices.IndexFunc(b.Handlers, func(h plpgsql.Handler) bool { return catches(h, e) })
	// A statement that was cancelled or has timed out stays so, and no handler could run.
	if i < 0 || f.session.Interrupted() != nil {
		return err
	}
	var memory quota.Claim
	defer memory.Release()
	if err := memory.Resize(f.session.Memory(), int64(len(e.Message)+len(e.Detail)+len(e.Hint)+len(e.Where))); err != nil {
		return err
	}
	f.values[b.SQLState.Slot] = types.NewString(string(e.Code))
	f.values[b.SQLErrM.Slot] = types.NewString(e.Message)
	outer := f.handling
	f.handling = e
	defer func() { f.handling = outer }()
	return f.statements(b.Handlers[i].Body)
}

func catches(h plpgsql.Handler, e *pgerr.Error) bool {
	if e.Severity == "FATAL" {
		return false
	}
	if h.Others && e.Code != pgerr.QueryCanceled && e.Code != pgerr.AssertFailure {
		return true
	}
	return slices.ContainsFunc(h.Codes, func(code pgerr.Code) bool { return code.Covers(e.Code) })
}

func (f *frame) raise(s *plpgsql.Raise) error {
	if s.Level == "" {
		if f.handling == nil {
			return pgerr.New(pgerr.StackedDiagnosticsWithoutHandler, "RAISE without parameters cannot be used outside an exception handler")
		}
		return f.handling
	}
	message, err := f.format(s)
	if err != nil {
		return err
	}
	options, err := f.raiseOptions(s)
	if err != nil {
		return err
	}
	e := &pgerr.Error{
		Code: s.Code, Message: message, Detail: options["DETAIL"], Hint: options["HINT"], Column: options["COLUMN"],
		Constraint: options["CONSTRAINT"], DataType: options["DATATYPE"], Table: options["TABLE"], Schema: options["SCHEMA"],
	}
	condition, hasCode := options["ERRCODE"]
	if hasCode {
		e.Code, err = codeOf(condition)
		if err != nil {
			return err
		}
	}
	if e.Code == "" || e.Code == pgerr.SuccessfulCompletion {
		e.Code = defaultCode(s.Level)
	}
	if given, ok := options["MESSAGE"]; ok {
		e.Message = given
	} else if s.Format == nil {
		e.Message = cmp.Or(s.Condition, condition, string(e.Code))
	}
	if s.Level == plpgsql.Exception {
		return e
	}
	e.Severity = s.Level
	e.Where = f.context()
	f.session.Notice(e)
	return nil
}

func defaultCode(level string) pgerr.Code {
	switch level {
	case plpgsql.Exception:
		return pgerr.RaiseException
	case "WARNING":
		return pgerr.GeneralWarning
	}
	return pgerr.SuccessfulCompletion
}

// codeOf reads a SQLSTATE or the name of a condition.
func codeOf(condition string) (pgerr.Code, error) {
	if code := pgerr.Code(condition); code.Valid() {
		return code, nil
	}
	if codes := pgerr.Condition(condition); codes != nil {
		return codes[0], nil
	}
	return "", pgerr.New(pgerr.UndefinedObject, `unrecognized exception condition "%s"`, condition)
}

// format puts the values into a message.
func (f *frame) format(s *plpgsql.Raise) (string, error) {
	var message strings.Builder
	for i, piece := range s.Format {
		message.WriteString(piece)
		if i == len(s.Args) {
			break
		}
		value, err := f.evaluate(s.Args[i])
		if err != nil {
			return "", err
		}
		if value.IsNull() {
			message.WriteString("<NULL>")
		} else {
			message.WriteString(f.textOf(value))
		}
		if err := types.CheckSize(int64(message.Len())); err != nil {
			return "", err
		}
	}
	return message.String(), nil
}

func (f *frame) raiseOptions(s *plpgsql.Raise) (map[string]string, error) {
	options := map[string]string{}
	for _, option := range s.Options {
		value, err := f.evaluate(option.Value)
		if err != nil {
			return nil, err
		}
		if value.IsNull() {
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "RAISE statement option cannot be null")
		}
		_, repeated := options[option.Name]
		if repeated || option.Name == "MESSAGE" && s.Format != nil || option.Name == "ERRCODE" && s.Code != "" {
			return nil, pgerr.New(pgerr.SyntaxError, "RAISE option already specified: %s", option.Name)
		}
		options[option.Name] = f.textOf(value)
	}
	return options, nil
}

func (f *frame) assert(s *plpgsql.Assert) error {
	if checked, _ := f.session.Show("plpgsql.check_asserts"); checked == "off" {
		return nil
	}
	if holds, err := f.test(s.Condition); holds || err != nil {
		return err
	}
	e := pgerr.New(pgerr.AssertFailure, "assertion failed")
	if s.Message != nil {
		value, err := f.evaluate(s.Message)
		if err != nil {
			return err
		}
		if !value.IsNull() {
			e.Message = f.textOf(value)
		}
	}
	return e
}

func (f *frame) getDiagnostics(s *plpgsql.GetDiagnostics) error {
	if s.Stacked && f.handling == nil {
		return pgerr.New(pgerr.StackedDiagnosticsWithoutHandler, "GET STACKED DIAGNOSTICS cannot be used outside an exception handler")
	}
	for _, item := range s.Items {
		if err := f.assign(item.Target, f.diagnostic(item.Item)); err != nil {
			return err
		}
	}
	return nil
}

func (f *frame) diagnostic(item string) typed {
	switch item {
	case "row_count":
		return typed{types.NewInt(f.rowCount), types.Int8}
	case "pg_routine_oid":
		return typed{types.NewInt(int64(f.routine.OID)), types.OID}
	case "pg_context":
		return text(f.context())
	}
	e := f.handling
	return text(map[string]string{
		"returned_sqlstate": string(e.Code), "message_text": e.Message,
		"pg_exception_detail": e.Detail, "pg_exception_hint": e.Hint, "pg_exception_context": e.Where,
		"column_name": e.Column, "constraint_name": e.Constraint, "pg_datatype_name": e.DataType,
		"table_name": e.Table, "schema_name": e.Schema,
	}[item])
}
