package bench

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
)

func TestMain(m *testing.M) { chrome.Main(m) }
