package proxy

import (
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// request is a message for the server. Of the answers to a hidden one, only an error reaches the client.
type request struct {
	message
	hidden bool
	// These are what it parses, binds, describes or executes.
	statement *prepared
	portal    *portal
}

// lastAnswers has, for each type of request, the types of the messages that end its answer.
var lastAnswers = map[byte][]byte{
	parseType:        {parseCompleteType, errorType},
	bindType:         {bindCompleteType, errorType},
	closeType:        {closeCompleteType, errorType},
	describeType:     {rowDescriptionType, noDataType, errorType},
	executeType:      {commandCompleteType, emptyQueryType, suspendedType, errorType},
	syncType:         {readyType},
	queryType:        {readyType},
	functionCallType: {readyType},
}

// exchange sends requests, and waits for all their answers. It adds those to the statement and to the client's output.
func (c *Conn) exchange(plan Plan, s *Statement, requests ...request) error {
	server := c.serverFor(plan)
	if plan.Detour != nil {
		requests = detoured(requests, plan.SQL)
		s.isReplaced = plan.SQL != ""
	}
	var bytes []byte
	for _, r := range requests {
		bytes = append(bytes, r.message...)
	}
	if _, err := server.conn.Write(append(bytes, encode(&pgproto3.Flush{})...)); err != nil {
		return err
	}
	var copying sync.WaitGroup
	defer copying.Wait()
	var reported byte // the transaction status
	for _, r := range requests {
		if r.kind() == executeType {
			s.describe(r.portal.columns())
		}
		for done := r.kind() == flushType || c.skipping && r.kind() != syncType; !done; {
			answer, ok := <-server.messages
			if !ok {
				return errDisconnected
			}
			done = slices.Contains(lastAnswers[r.kind()], answer.kind())
			if done && (answer.kind() == errorType || answer.kind() == readyType) {
				c.skipping = answer.kind() == errorType
			}
			if answer.kind() == readyType {
				reported = decode[pgproto3.ReadyForQuery](answer).TxStatus
			} else {
				c.receive(s, r, answer)
			}
			if answer.kind() == copyInType { // the server may send notices all the while
				s.copied = true
				c.flush()
				copying.Go(func() { c.copyIn(server) })
			}
		}
	}
	c.follow(s)
	if reported != 0 && !c.ownBlock && plan.Detour == nil {
		c.status = reported
		c.implicit = false
	}
	return nil
}

// alreadyInTransaction is the SQLSTATE of the warning about a BEGIN in a block.
const alreadyInTransaction = "25001"

// receive takes one message of the answer to a request.
func (c *Conn) receive(s *Statement, r request, answer message) {
	isShown := !r.hidden
	described := r.statement
	if r.portal != nil {
		described = r.portal.prepared
	}
	switch answer.kind() {
	case parameterTypesType:
		if described != nil {
			described.paramTypes = decode[pgproto3.ParameterDescription](answer).ParameterOIDs
		}
	case rowDescriptionType:
		fields := decode[pgproto3.RowDescription](answer).Fields
		if described != nil {
			described.fields = fields
		} else {
			s.describe(fields)
		}
	case dataRowType:
		s.addRow(answer)
	case commandCompleteType:
		if isShown || s.Origin != FromClient {
			s.complete(string(decode[pgproto3.CommandComplete](answer).CommandTag))
		}
		if s.isReplaced { // some clients check the tag of BEGIN and COMMIT
			answer = encode(&pgproto3.CommandComplete{CommandTag: []byte(s.Parsed[0].Tokens[0].Text)})
		}
	case suspendedType:
		s.complete(fmt.Sprint("SELECT ", s.current.count))
	case errorType:
		s.Error = pgconn.ErrorResponseToPgError(new(decode[pgproto3.ErrorResponse](answer)))
		isShown = true
		if r.kind() == syncType && len(s.Results) > 0 { // the statement counts as having failed with its commit
			s.Results = s.Results[:len(s.Results)-1]
		}
	case noticeType:
		notice := decode[pgproto3.NoticeResponse](answer)
		isShown = !c.ownBlock || notice.Code != alreadyInTransaction
		if isShown {
			s.Notices = append(s.Notices, notice.Severity+": "+notice.Message)
		}
	case notificationType, parameterStatusType:
		isShown = true
	}
	if isShown {
		c.output = append(c.output, answer...)
	}
}

// copyIn passes the data of a COPY on to the server. If the client leaves, the COPY fails.
func (c *Conn) copyIn(server *Server) {
	last := encode(&pgproto3.CopyFail{Message: errDisconnected.Error()})
	for m := range c.received {
		if m.kind() == copyDataType {
			_, _ = server.conn.Write(m) // exchange notices if the server is gone
		} else if m.kind() != syncType && m.kind() != flushType {
			last = m
			break
		}
	}
	_, _ = server.conn.Write(append(last, encode(&pgproto3.Flush{})...))
}
