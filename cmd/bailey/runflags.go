package main

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/bailey-forge/bailey/forge"
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/bytesize"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/sandbox"
)

func runFlags(flags *pflag.FlagSet, config *forge.RunConfig) {
	config.Limits, config.Slots, config.ModelTimeout = sandbox.DefaultLimits(), runs.DefaultSlots, runs.DefaultModelTimeout
	config.Previews, config.PreviewIdle = runs.DefaultPreviews, runs.DefaultPreviewIdle
	limits := &config.Limits
	flags.StringArrayVar(&config.Mounts, "mount", nil, "show the toolchain folder `DIR` to runs, read-only")
	flags.BoolVar(&config.AllowPrivateNetwork, "allow-private-network", false, "let runs reach allowed hosts at loopback and private addresses")
	flags.Var(count(&config.Slots), "max-runs", "execute `N` runs and checks at once")
	flags.Var(count(&config.Previews), "max-previews", "keep `N` previews awake at once")
	flags.Var(duration(&config.PreviewIdle), "preview-idle", "put to sleep a preview that has had no request for this `TIME`")
	flags.Var(duration(&limits.Time), "run-timeout", "end a run that names no --timeout after this `TIME` awake")
	flags.Var(duration(&config.ModelTimeout), "model-timeout", "end a call to a model whose provider sends nothing for this `TIME`")
	flags.Var(size(&limits.Memory), "run-memory", "limit each run's memory to `SIZE`")
	flags.Var(count(&limits.Processes), "run-processes", "limit each run to `N` processes and threads")
	flags.Var(size(&limits.Disk), "run-disk", "limit each run's workspace and home to `SIZE`")
	flags.Var(size(&limits.Temp), "run-temp", "limit each run's temporary files to `SIZE`")
	flags.Var(size(&limits.Output), "run-output", "limit each run's output to `SIZE`")
}

// positive is a flag's value that must be more than zero.
type positive[T ~int | ~int64] struct {
	value  *T
	parse  func(string) (T, error)
	format func(T) string
}

func (p positive[T]) Type() string   { return "value" }
func (p positive[T]) String() string { return p.format(*p.value) }

func (p positive[T]) Set(typed string) (err error) {
	if *p.value, err = p.parse(typed); err == nil && *p.value <= 0 {
		return errors.New("it must be more than zero")
	}
	return err
}

func count[T int | int64](value *T) positive[T] {
	return positive[T]{value, func(typed string) (T, error) {
		n, err := strconv.Atoi(typed)
		if err != nil {
			return 0, errors.New("must be a whole number, such as 8")
		}
		return T(n), nil
	}, func(n T) string { return strconv.Itoa(int(n)) }}
}

func size(value *int64) positive[int64] {
	return positive[int64]{value, func(typed string) (int64, error) {
		n, err := bytesize.Parse(typed)
		return min(n, math.MaxInt64>>2), err
	}, func(n int64) string { return humanize.IBytes(uint64(n)) }}
}

func duration(value *time.Duration) positive[time.Duration] {
	return positive[time.Duration]{value, parseTime, func(d time.Duration) string { return api.Duration(d).String() }}
}

func parseTime(typed string) (time.Duration, error) {
	var d api.Duration
	err := d.UnmarshalText([]byte(typed))
	return time.Duration(d), err
}
