package session

// Drain ends every session once it is outside a transaction.
func (m *Manager) Drain() {
	m.draining.Store(true)
	for _, s := range m.list() {
		s.activity.terminateIfIdle()
	}
}

// Draining reports whether Drain has been called.
func (m *Manager) Draining() bool { return m.draining.Load() }

func (a *activity) terminateIfIdle() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state == stateIdle {
		a.interrupt(errTerminated)
	}
}
