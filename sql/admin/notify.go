package admin

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func registerNotifications(reg registrar) {
	reg.scalar("pg_notify(text, text) void nullable", func(c caller, args []types.Value) (types.Value, error) {
		return void, c.Notify(textOrEmpty(args[0]), textOrEmpty(args[1]))
	})
	reg.scalar("pg_notification_queue_usage() float8", func(c caller, _ []types.Value) (types.Value, error) {
		return types.NewFloat(c.db().NotifyHub().Usage()), nil
	})
	reg.set("pg_listening_channels() text stable", func(c caller, _ []types.Value, emit function.Emit) error {
		for _, channel := range c.ListeningChannels() {
			if err := emit([]types.Value{types.NewString(channel)}); err != nil {
				return err
			}
		}
		return nil
	})
}
