package play

import (
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/target"
)

// client is a connection that collects the notices and notifications that it receives.
type client struct {
	*target.Conn

	mu       sync.Mutex
	messages []message
	notices  int // ever received
}

type message struct {
	text   string
	sender int // the process that sent a notification, or 0 for a notice
}

func (c *client) listen(config *pgconn.Config) {
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.messages = append(c.messages, message{text: n.Severity + ": " + n.Message})
		c.notices++
	}
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.messages = append(c.messages, message{fmt.Sprintf("NOTIFY %q with payload %q", n.Channel, n.Payload), int(n.PID)})
	}
}

func (c *client) takeMessages() []message {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages := c.messages
	c.messages = nil
	return messages
}

func (c *client) noticeCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.notices
}
