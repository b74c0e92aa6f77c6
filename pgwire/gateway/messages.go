package gateway

import (
	"crypto/tls"
	"errors"

	"github.com/txdb/txdb/internal/cluster/link/linkpb"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/sql/session"
)

// The messages that have no content. They are only read, so all sessions share them.
var (
	cancelMessage       = &pb.GatewayMessage{Body: &pb.GatewayMessage_Cancel{Cancel: &pb.Signal{}}}
	clientGoneMessage   = &pb.GatewayMessage{Body: &pb.GatewayMessage_ClientGone{ClientGone: &pb.Signal{}}}
	commitPermitMessage = &pb.GatewayMessage{Body: &pb.GatewayMessage_CommitPermit{CommitPermit: &pb.Signal{}}}

	handedBackMessage     = &pb.BackendMessage{Body: &pb.BackendMessage_HandedBack{HandedBack: &pb.Signal{}}}
	passwordStoredMessage = &pb.BackendMessage{Body: &pb.BackendMessage_PasswordStored{PasswordStored: &pb.Signal{}}}
)

func refusedMessage(err error) *pb.BackendMessage {
	return &pb.BackendMessage{Body: &pb.BackendMessage_Refused{Refused: linkpb.NewError(err)}}
}

func closedMessage(closed *pb.Closed) *pb.BackendMessage {
	return &pb.BackendMessage{Body: &pb.BackendMessage_Closed{Closed: closed}}
}

// awaitsBatch reports whether a message is output after which the backend waits for requests.
func awaitsBatch(m *pb.BackendMessage) bool {
	return m.GetOutput().GetActivity() == pb.Output_AWAITING_BATCH
}

func encodeLogin(login *session.Login) *pb.Login {
	m := &pb.Login{
		User: login.User, Database: login.Database, LongSecret: login.LongSecret, Role: login.Role, Replication: login.Replication,
	}
	m.Address, _ = login.Address.MarshalBinary() // it never fails
	m.ServerAddress, _ = login.ServerAddress.MarshalBinary()
	for _, setting := range login.Settings {
		m.Settings = append(m.Settings, &pb.Setting{Name: setting[0], Value: setting[1]})
	}
	if login.TLS != nil {
		m.Tls = &pb.TLS{Version: uint32(login.TLS.Version), CipherSuite: uint32(login.TLS.CipherSuite)}
	}
	return m
}

func decodeLogin(m *pb.Login) (session.Login, error) {
	login := session.Login{
		User: m.GetUser(), Database: m.GetDatabase(), LongSecret: m.GetLongSecret(), Role: m.GetRole(), Replication: m.GetReplication(),
	}
	for _, setting := range m.GetSettings() {
		login.Settings = append(login.Settings, [2]string{setting.Name, setting.Value})
	}
	if state := m.GetTls(); state != nil {
		login.TLS = &tls.ConnectionState{Version: uint16(state.Version), CipherSuite: uint16(state.CipherSuite)}
	}
	err := errors.Join(login.Address.UnmarshalBinary(m.GetAddress()), login.ServerAddress.UnmarshalBinary(m.GetServerAddress()))
	return login, err
}
