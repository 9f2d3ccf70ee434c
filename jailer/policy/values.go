package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Each parser here turns one scalar into a value. Its error continues a sentence that starts with the key, and never repeats the scalar.

const (
	formatVersion   = 1
	maxNameSize     = 64
	maxApprovals    = 100
	maxCheckTimeout = 24 * time.Hour
	everyone        = "everyone"
)

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func parseVerdict(s string) (hold bool, err error) {
	if hold = strings.EqualFold(s, "hold"); !hold && !strings.EqualFold(s, "discard") {
		return false, errors.New("must be hold or discard")
	}
	return hold, nil
}

func parseApprovals(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 0 || n > maxApprovals {
		return 0, fmt.Errorf("must be a whole number from 0 to %d", maxApprovals)
	}
	return n, nil
}

func parseTimeout(s string) (time.Duration, error) {
	timeout, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	if err != nil || timeout <= 0 || timeout > maxCheckTimeout {
		return 0, errors.New("must be a duration of up to 24h with its unit, such as 90s, 30m or 1h30m")
	}
	return timeout, nil
}

func parseName(s string) (string, error) {
	if len(s) > maxNameSize || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "", fmt.Errorf("must be one line of at most %d bytes, with no invisible characters", maxNameSize)
	}
	return s, nil
}

func parseActor(s string) ([]string, error) {
	switch name := strings.ToLower(s); {
	case name == "*" || name == "all":
		return []string{everyone}, nil
	case name[0] == '-' || !consistsOf(name, "._-/"):
		return nil, errors.New("must be agents, humans, everyone or one actor's name; write several as [one, two]")
	default:
		return []string{name}, nil
	}
}

func parseHost(s string) ([]string, error) {
	invalid := errors.New("must be a host, *.domain or IP address, with an optional :port and no scheme or path")
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		host, port = s, ""
		if strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") {
			host = s[1 : len(s)-1]
		}
	} else if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, invalid
	} else {
		port = strconv.FormatUint(n, 10)
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		host = address.Unmap().String()
	} else if !isHostName(strings.TrimPrefix(host, "*.")) {
		return nil, invalid
	}
	if port != "" {
		host = net.JoinHostPort(host, port)
	}
	return []string{host}, nil
}

func isHostName(host string) bool {
	labels := strings.Split(host, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || label[0] == '-' || !consistsOf(label, "-_") {
			return false
		}
	}
	// Resolvers read names such as 127.1 and 0x7f000001 as addresses.
	return len(host) <= 253 && !unicode.IsDigit(rune(labels[len(labels)-1][0]))
}

// consistsOf reports whether s holds only a-z, 0-9 and the given marks.
func consistsOf(s, marks string) bool {
	return strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789"+marks) == ""
}
