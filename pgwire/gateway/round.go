package gateway

import (
	"time"

	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/session/failover"
)

// round is what a proxy knows of the requests since the last ReadyForQuery. It decides
// what the client is told if the backend is lost.
type round struct {
	open      bool // there are such requests
	answered  bool // the client has had some output for them
	failed    bool // that output includes an error
	simple    bool // a Query or a FunctionCall awaits its end, so no Sync will come
	onStandby bool

	forecast
	// forecastIsStale says that the current batch has yet to be added to the forecast.
	forecastIsStale bool
}

// inDoubt reports whether the round may have committed something.
func (r *round) inDoubt() bool { return r.mayCommit && !r.onStandby }

// addBatchToRound makes the current batch a part of the round, which it opens if need be.
func (p *proxySession) addBatchToRound() {
	if !p.round.open {
		p.round = round{
			open:     !p.batch.isNoOpBetweenRounds(),
			forecast: forecast{inBlock: p.status != protocol.Idle},
		}
	}
	if p.round.failed {
		p.round.forecastIsStale = false // the backend skips the batch
		return
	}
	p.round.forecastIsStale = true
	if kind := p.batch.lastKind; kind == protocol.Query || kind == protocol.FunctionCall {
		p.round.simple = true
	}
}

// updateForecast adds the current batch to the forecast. p.state must not have changed since the batch was sent.
func (p *proxySession) updateForecast() {
	if p.round.forecastIsStale {
		p.round.forecastIsStale = false
		p.round.addBatch(&p.batch, &p.state)
	}
}

// trackRound follows the round through the backend's output. It must run before the
// output's changes are applied to p.state.
func (p *proxySession) trackRound(output *pb.Output) {
	if status := byte(output.ReadyStatus); status != 0 {
		p.inPipeline = status == protocol.InBlock && !output.InExplicitBlock
		p.endRound(status)
		if p.inFlight { // a timeout ended the round before the batch arrived, so the batch opens the next
			p.addBatchToRound()
		}
		return
	}
	if !p.round.open {
		return
	}
	p.updateForecast()
	if len(output.Data) > 0 || len(output.StateChanges) > 0 {
		p.round.answered = true
	}
	p.round.failed = output.Skipping
	if output.Skipping {
		p.round.simple = false
	}
	if !p.inFlight { // the backend has run all that the forecast covers, and knows better
		p.round.inBlock = output.InExplicitBlock
	}
}

func (p *proxySession) endRound(status byte) {
	p.status = status
	p.readySince = time.Now()
	p.lost = failover.NotLost
	p.round = round{}
}
