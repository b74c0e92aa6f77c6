package admin

import (
	"math"
	"time"

	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerSleep(reg registrar) {
	reg.scalar("pg_sleep(float8) void", func(c caller, args []types.Value) (types.Value, error) {
		return void, c.sleep(args[0].Float())
	})
	reg.scalar("pg_sleep_for(interval) void", func(c caller, args []types.Value) (types.Value, error) {
		return void, c.sleep(args[0].Interval().Seconds())
	})
	reg.scalar("pg_sleep_until(timestamptz) void", func(c caller, args []types.Value) (types.Value, error) {
		return void, c.sleep(datetime.SecondsBetween(time.Now(), args[0].Int()))
	})
}

func (c caller) sleep(seconds float64) error {
	if seconds <= 0 || math.IsNaN(seconds) {
		return nil
	}
	return c.Client().Sleep(datetime.Duration(seconds))
}
