package session

import (
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const (
	maxChannelBytes = 63
	maxPayloadBytes = 7999
	// maxDeliveredBytes is a full backlog. Whatever follows it arrives later, and wakes the connection again.
	maxDeliveredBytes = 64 << 20
)

// channelPrefix keeps the channels of different databases apart.
func (s *Session) channelPrefix() string {
	return strconv.FormatUint(uint64(s.conn.DatabaseOID()), 10) + "/"
}

func (s *Session) listen(channel string) error {
	err := s.tx.txn.CheckSubscriptions(true)
	if err == nil {
		s.mayListen = true
		s.tx.txn.Listen(s.channelPrefix() + channel)
	}
	return err
}

func (s *Session) unlisten(channel string) error {
	if err := s.tx.txn.CheckSubscriptions(false); err != nil {
		return err
	} else if channel == "" {
		s.tx.txn.UnlistenAll()
	} else {
		s.tx.txn.Unlisten(s.channelPrefix() + channel)
	}
	return nil
}

func (s *Session) notify(channel, payload string) error {
	switch {
	case channel == "":
		return pgerr.New(pgerr.InvalidParameterValue, "channel name cannot be empty")
	case len(channel) > maxChannelBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "channel name too long")
	case len(payload) > maxPayloadBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "payload string too long")
	}
	return s.tx.txn.Notify(s.channelPrefix()+channel, strings.Clone(payload))
}

func (s *Session) deliverNotifications() {
	if !s.activity.notified.Load() {
		return
	}
	s.activity.notified.Store(false)
	// Only so many, or a busy sender could keep the connection from its requests.
	for sent := 0; sent < maxDeliveredBytes; {
		pending, err := s.client.Notifications()
		if err != nil {
			cause := pgerr.From(err)
			cause.Severity = "FATAL"
			s.activity.terminate(cause)
		}
		if len(pending) == 0 {
			return
		}
		for _, n := range pending {
			s.wire.Notification(n.PID, strings.TrimPrefix(n.Channel, s.channelPrefix()), n.Payload)
			sent += n.Size()
		}
	}
}

func init() {
	builtins.Register(
		onNull(function("pg_notify", params(types.Text, types.Text), types.Void, func(s *Session, args []types.Value) (types.Value, error) {
			return void, s.notify(textOrEmpty(args[0]), textOrEmpty(args[1]))
		})),
		function("pg_notification_queue_usage", nil, types.Float8, func(s *Session, _ []types.Value) (types.Value, error) {
			return types.NewFloat(s.db().NotifyHub().Usage()), nil
		}),
		&builtins.Func{Name: "pg_listening_channels", Result: types.Text, Volatility: builtins.Stable,
			Rows: func(c *builtins.Call, _ []types.Value, emit emitFunc) error {
				s := c.Env.(*Session)
				for _, channel := range s.client.Channels() {
					if err := emit([]types.Value{types.NewString(strings.TrimPrefix(channel, s.channelPrefix()))}); err != nil {
						return err
					}
				}
				return nil
			}},
	)
}
