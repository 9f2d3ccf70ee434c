package runs

import "github.com/bailey-forge/bailey/runs/internal/pass"

// ClosingWords is what a run's harness said last. It is empty for any other command.
func (m *Manager) ClosingWords(v View) (string, error) {
	steps, err := m.Steps(v, 0)
	if err != nil {
		return "", err
	}
	return pass.ClosingWords(m.repo.Git, steps)
}
