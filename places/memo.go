package places

import "sync"

// maxRemembered is how many answers a memo takes before it starts to forget those not asked for since.
const maxRemembered = 4096

// memo remembers answers that depend only on their key. The zero memo is empty.
type memo[K comparable, V any] struct {
	mu         sync.Mutex
	young, old map[K]V
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (value V, err error) {
	m.mu.Lock()
	value, young := m.young[key]
	known := young
	if !young {
		value, known = m.old[key]
	}
	m.mu.Unlock()
	if !known {
		value, err = compute()
	}
	if young || err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || len(m.young) >= maxRemembered {
		m.young, m.old = map[K]V{}, m.young
	}
	m.young[key] = value
	return value, nil
}
