package places

import "sync"

// maxRemembered is how many small answers a memo takes before it starts to forget those not asked for since.
const maxRemembered = 4096

// memo remembers answers that depend only on their key. The zero memo is empty.
type memo[K comparable, V any] struct {
	mu         sync.Mutex
	young, old map[K]V
	weight     int // of young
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
	if m.young == nil || m.weight >= maxRemembered {
		m.young, m.old, m.weight = map[K]V{}, m.young, 0
	}
	m.young[key], m.weight = value, m.weight+1
	if large, ok := any(value).(interface{ weight() int }); ok {
		m.weight += large.weight()
	}
	return value, nil
}
