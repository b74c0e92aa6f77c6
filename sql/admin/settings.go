package admin

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerSettings(reg registrar) {
	reg.anywhere("current_setting(text) text stable; current_setting(text, bool) text stable", currentSetting)
	reg.scalar("set_config(text, text, bool) text nullable", setConfig)
	reg.scalar("pg_client_encoding() name stable", func(c caller, _ []types.Value) (types.Value, error) {
		name, err := c.Show("client_encoding")
		return types.NewString(name), err
	})
	reg.view("pg_settings", `name:text setting:text unit:text category:text short_desc:text extra_desc:text context:text
		vartype:text source:text min_val:text max_val:text enumvals:_text boot_val:text reset_val:text
		sourcefile:text sourceline:int4 pending_restart:bool`, settingRows)
}

func currentSetting(c caller, args []types.Value) (types.Value, error) {
	text, err := c.Show(args[0].Str())
	if missingOK := len(args) > 1 && args[1].Bool(); err != nil && missingOK {
		return types.Null, nil
	}
	return types.NewString(text), err
}

func setConfig(c caller, args []types.Value) (_ types.Value, err error) {
	if args[0].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "SET requires parameter name")
	}
	name, local := strings.Clone(args[0].Str()), args[2].Bool()
	if args[1].IsNull() {
		err = c.Reset(name, local)
	} else {
		err = c.Set(name, strings.Clone(args[1].Str()), local)
	}
	if err != nil {
		return types.Null, err
	}
	return currentSetting(c, args[:1])
}

func settingRows(c caller, add func(row)) error {
	for s := range c.SettingStates() {
		source := "default"
		if s.Chosen {
			source = "session"
		}
		least, most, isNumeric := s.Kind.Range()
		add(row{
			"name": s.Name, "setting": s.Value, "unit": nullIfZero(s.Kind.Unit), "short_desc": s.Description,
			"context": string(s.Scope), "vartype": s.Kind.Type, "source": source,
			"min_val": when(isNumeric, least), "max_val": when(isNumeric, most), "enumvals": s.Kind.Choices,
			"boot_val": s.Default, "reset_val": s.ResetValue, "pending_restart": false,
		})
	}
	return nil
}
