package failover

import "time"

// Remote is what a gateway adds to a login.
type Remote struct {
	PID    int32
	Secret []byte
	// Past says that the server is a standby, which reads only the past. The session leaves it after each transaction.
	Past bool
	// AsOf, unless zero, is the time that the next AS OF SYSTEM TIME counts back from.
	AsOf time.Time
	Lost Loss
	// Unconfirmed says that only a standby has checked the login so far.
	Unconfirmed bool
	// Forewarn returns once the gateway knows that the requests now running may commit.
	Forewarn func() error `json:"-"`
}
