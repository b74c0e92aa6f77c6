package pgwire

import (
	"errors"
	"net"

	"github.com/txdb/txdb/sql/session/settings"
)

// TuneSocket sets the socket's keep-alive options. As in PostgreSQL, a value that the system refuses is only logged.
func (c *Conn) TuneSocket(options settings.TCP) {
	if options == c.tcp {
		return
	}
	c.tcp = options
	config := net.KeepAliveConfig{Enable: true, Idle: options.Idle, Interval: options.Interval, Count: options.Count}
	if err := errors.Join(c.socket.SetKeepAliveConfig(config), setUserTimeout(c.socket, options.UserTimeout)); err != nil {
		c.server.log.Warn("could not set the options of a socket", "error", err)
	}
}
