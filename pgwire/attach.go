package pgwire

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/txn"
)

const (
	// patience bounds the search for a host while the ones found turn the session away.
	patience = 15 * time.Second
	// The pause between two tries doubles from the first to the last.
	firstPause, lastPause = 2 * time.Millisecond, 50 * time.Millisecond
)

// attachment is a gateway's end of the link to a session's host.
type attachment struct {
	channel
	past    bool
	batches uint8 // sent so far, modulo 256
	replies chan reply
	closed  chan struct{}
	reader  sync.WaitGroup
	unwatch func() bool // stops the end of the relay from closing the link
}

// listen passes on the host's replies, of which the last is broken.
func (a *attachment) listen(wake func()) {
	for {
		r := decodeReply(a.receive())
		select {
		case a.replies <- r:
			wake()
		case <-a.closed:
			return
		}
		if r.kind == broken {
			return
		}
	}
}

func (a *attachment) close() {
	a.unwatch()
	close(a.closed)
	a.link.Close()
	a.reader.Wait()
}

// ask sends an opening, and returns the host's answer with all its output.
func ask(ctx context.Context, ch *channel, o *opening) reply {
	defer context.AfterFunc(ctx, ch.link.Close)()
	if ch.send(toJSON(o)) != nil {
		return reply{kind: broken}
	}
	var notices []byte
	for {
		r := decodeReply(ch.receive())
		if r.kind == hungry {
			r.output = append(notices, r.output...)
		}
		if r.kind != busy {
			return r
		}
		notices = append(notices, r.output...)
	}
}

func errNoHost() *pgerr.Error {
	return pgerr.New(pgerr.CannotConnectNow, "the cluster has no arbiter that takes sessions now").WithHint("The statement might succeed if retried.")
}

// reach puts the relay's opening to the arbiter's host, or else to this node's replicas.
// Its error is 57P03 if there is neither.
func (r *relay) reach(ctx context.Context) (reply, error) {
	limited, stop := context.WithTimeout(ctx, patience)
	defer stop()
	err := error(errNoHost())
	for pause := firstPause; limited.Err() == nil; pause = min(2*pause, lastPause) {
		l, failure := r.all.hosts.Current(limited)
		if failure != nil {
			if pgerr.Is(failure, pgerr.CannotConnectNow) {
				err = failure
			}
			break
		}
		if answer, refusal := r.try(limited, l, false); !pgerr.Is(refusal, pgerr.CannotConnectNow) {
			return answer, refusal
		}
		select {
		case <-limited.Done():
		case <-time.After(pause):
		}
	}
	if ctx.Err() != nil {
		return reply{}, context.Cause(ctx)
	}
	if answer, ok := r.tryPast(ctx, 0); ok {
		return answer, nil
	}
	return reply{}, err
}

// tryPast heeds no refusal, since replicas may not know yet of a role or a database.
func (r *relay) tryPast(ctx context.Context, moment txn.Timestamp) (answer reply, ok bool) {
	l := r.all.hosts.Past(moment)
	if l == nil {
		return answer, false
	}
	answer, err := r.try(ctx, l, true)
	return answer, err == nil
}

// try puts the relay's opening to one host, and attaches to it if a session starts.
// Its error is 57P03 if another try may succeed.
func (r *relay) try(ctx context.Context, l link.Link, past bool) (reply, error) {
	a := &attachment{channel: channel{link: l}, past: past, replies: make(chan reply, 1), closed: make(chan struct{})}
	remote := r.opening.Login.Remote
	remote.Past, remote.Unconfirmed = past, r.unconfirmed && !past
	if !past {
		remote.AsOf = time.Time{}
	}
	answer := ask(ctx, &a.channel, &r.opening)
	if answer.kind == hungry {
		a.reader.Go(func() { a.listen(r.wake) })
		a.unwatch = context.AfterFunc(r.ctx, l.Close) // or a Send to a silent host would hold the relay
		r.host.Store(a)
		r.unconfirmed = past && (r.unconfirmed || r.opening.Purpose == toConnect)
		return answer, nil
	}
	l.Close()
	var refusal pgerr.Error
	switch {
	case answer.kind == identified:
		r.unconfirmed = past
		return answer, nil
	case answer.kind == refused && json.Unmarshal(answer.output, &refusal) == nil:
		if refusal.Code != pgerr.CannotConnectNow {
			refusal.Severity = "FATAL"
		}
		return answer, &refusal
	}
	return answer, errNoHost()
}

func (r *relay) identify(login *session.Login, exposed bool) (string, error) {
	r.opening = opening{Purpose: toIdentify, Exposed: exposed}
	r.opening.setLogin(*login)
	r.opening.Login.Remote = &session.Remote{}
	answer, err := r.reach(r.all.ctx)
	if err != nil {
		return "", err
	}
	var found identity
	err = json.Unmarshal(answer.output, &found)
	login.Role, r.opening.Verifier = found.Role, found.Verifier
	return found.Verifier, err
}

func (r *relay) connect(login session.Login) (pid int32, secret []byte, err error) {
	r.secret = login.NewSecret()
	r.ctx, r.stop = context.WithCancelCause(r.all.ctx)
	r.hungUp = make(chan struct{}, 1)
	if !r.all.add(r) {
		r.stop(errEnded)
		return 0, nil, errTooManyClients()
	}
	login.Remote = &session.Remote{PID: r.pid, Secret: r.secret}
	r.opening.Purpose = toConnect
	r.opening.setLogin(login)
	connected := false
	if r.unconfirmed { // the arbiter has just been waited for
		r.greeting, connected = r.tryPast(r.ctx, 0)
	}
	if !connected {
		r.greeting, err = r.reach(r.ctx)
	}
	if err != nil {
		r.close()
	}
	return r.pid, r.secret, err
}

// route attaches the session to the host that should run the round that the batch begins.
func (r *relay) route() error {
	moment, now := r.pastMoment()
	if moment == 0 && r.host.Load() != nil {
		return nil
	}
	ctx, stop := context.WithCancelCause(r.ctx)
	defer stop(nil)
	r.stopSearch.Store(&stop)
	defer r.stopSearch.Store(nil)
	remote := r.opening.Login.Remote
	r.opening.Purpose, r.opening.State, remote.Lost, remote.AsOf = toResume, r.state.Encode(), r.lost, now
	defer func() { r.opening.State = nil }()
	if present := r.host.Load(); moment != 0 {
		if answer, ok := r.tryPast(ctx, moment); ok {
			if present != nil {
				present.close()
			}
			return r.state.Apply(answer.changes)
		} else if present != nil {
			return nil
		}
	}
	answer, err := r.reach(ctx)
	if err != nil {
		return err
	}
	return r.state.Apply(answer.changes)
}

// pastMoment returns the moment that the batch reads, if it could go to this
// node's replicas, and the time that this counts back from.
func (r *relay) pastMoment() (moment txn.Timestamp, now time.Time) {
	if r.status != idle {
		return 0, now
	}
	text := r.batch.asOf(&r.state)
	if text == "" || r.state.Pins() != "" {
		return 0, now
	}
	now = time.Now()
	at, err := r.state.Moment(r.conn.server.defaults, text, now)
	if err != nil || at.Unix() <= 0 || at.After(now) {
		return 0, time.Time{} // the host says what is wrong
	}
	return txn.Timestamp(at.UnixNano()), now
}

// detach closes the link, which ends the session at its host.
func (r *relay) detach() {
	if a := r.host.Swap(nil); a != nil {
		a.close()
	}
}
