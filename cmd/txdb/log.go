package main

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/pflag"
)

// logFlags defines the flags of the log. Call the function that it returns once they are parsed.
func logFlags(flags *pflag.FlagSet) func() (*slog.Logger, error) {
	var level slog.Level
	format := flags.String("log-format", "text", "`format` of the log on standard error: text or json")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "least `level` that is logged: debug, info, warn or error")
	return func() (*slog.Logger, error) {
		options := &slog.HandlerOptions{Level: level}
		switch *format {
		case "text":
			return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
		case "json":
			return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
		}
		return nil, fmt.Errorf("invalid --log-format %q: choose text or json", *format)
	}
}
