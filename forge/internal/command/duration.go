package command

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a positive length of time, written like 90s, 2h, 7d, 1w or 1d12h, also in JSON.
// Zero means that none was given, and is written as the empty string.
type Duration time.Duration

const day = 24 * time.Hour

var (
	errDuration = errors.New("a duration is a positive number with a unit, such as 90s, 15m, 2h, 7d or 1w, and under 290 years")

	// Weeks and days come first; package time reads the smaller units.
	durationParts = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)w)?(?:(\d+(?:\.\d+)?)d)?([\d.].*)?$`)
)

// ParseDuration reads a [Duration].
func ParseDuration(s string) (Duration, error) {
	parts := durationParts.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if parts == nil {
		return 0, errDuration
	}
	var total time.Duration
	for i, unit := range []struct {
		suffix string
		times  time.Duration
	}{{"h", 7 * 24}, {"h", 24}, {"", 1}} {
		if parts[i+1] == "" {
			continue
		}
		d, err := time.ParseDuration(parts[i+1] + unit.suffix)
		if err != nil || d > (math.MaxInt64-total)/unit.times {
			return 0, errDuration
		}
		total += d * unit.times
	}
	if total <= 0 {
		return 0, errDuration
	}
	return Duration(total), nil
}

func (d Duration) String() string {
	var s string
	left := time.Duration(d)
	for _, unit := range []struct {
		suffix string
		length time.Duration
	}{{"d", day}, {"h", time.Hour}, {"m", time.Minute}} {
		if left >= unit.length {
			s += strconv.FormatInt(int64(left/unit.length), 10) + unit.suffix
			left %= unit.length
		}
	}
	if left != 0 {
		s += left.String()
	}
	return s
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(written []byte) (err error) {
	if *d = 0; len(written) > 0 {
		*d, err = ParseDuration(string(written))
	}
	return err
}
