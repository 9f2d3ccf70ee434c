package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

var (
	closedPaths = []string{WorkspacePath, "/proc", "/dev", wire.RuntimePath} // no mount on, above or below these
	fixedPaths  = []string{homePath, "/tmp", "/etc"}                         // no mount on or above these
)

// layout lists the sandbox's file system, each entry after those that hold it.
func layout(spec Spec, owner int) ([]wire.Entry, error) {
	var hidden []string
	for _, name := range spec.Hide {
		if name, err := resolve(name); err == nil {
			hidden = append(hidden, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	entries := slices.Clone(systemEntries())
	mounts, err := allMounts(spec, entries, hidden)
	if err != nil {
		return nil, err
	}
	if spec.Image != nil {
		if entries, err = imageEntries(spec); err != nil {
			return nil, err
		}
	}
	entries = append(entries, hostsEntry(spec.HostNames))
	for _, mount := range mounts {
		entry, err := mountEntry(mount, owner)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	entries = append(entries, hidingEntries(entries, hidden)...)
	slices.SortStableFunc(entries, func(a, b wire.Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, nil
}

func allMounts(spec Spec, system []wire.Entry, hidden []string) ([]Mount, error) {
	mounts := slices.Clone(spec.Mounts)
	for _, folder := range spec.Toolchains {
		mount, err := toolchainMount(folder, system, hidden)
		if err != nil {
			return nil, err
		}
		if spec.Image != nil {
			mount.Inside = HostPath + mount.Inside
		}
		mounts = append(mounts, mount)
	}
	chosen := len(mounts)
	if spec.Workspace != "" {
		mounts = append(mounts, Mount{Host: spec.Workspace, Inside: WorkspacePath, writable: true})
	}
	if spec.Home != "" {
		mounts = append(mounts, Mount{Host: spec.Home, Inside: homePath, writable: true})
	}
	for i, mount := range mounts[:chosen] {
		if !filepath.IsAbs(mount.Inside) || filepath.Clean(mount.Inside) != mount.Inside {
			return nil, fault.New(fault.Invalid, "cannot mount at %q", mount.Inside).Hint("give an absolute path with no . or .. in it")
		}
		if other := conflictingPath(mount.Inside, slices.Concat(mounts[:i], mounts[i+1:])); other != "" {
			return nil, fault.New(fault.Invalid, "a mount at %q would overlap the sandbox's %s", mount.Inside, other).
				Hint("mount a narrower folder, or one that lies elsewhere")
		}
	}
	return mounts, nil
}

// conflictingPath returns the path that keeps a mount from standing at inside, if there is one.
func conflictingPath(inside string, others []Mount) string {
	for _, name := range slices.Concat(closedPaths, fixedPaths) {
		if within(name, inside) || within(inside, name) && slices.Contains(closedPaths, name) {
			return name
		}
	}
	for _, other := range others {
		if other.writable && within(inside, other.Inside) {
			return other.Inside
		}
	}
	return ""
}

func toolchainMount(folder string, system []wire.Entry, hidden []string) (Mount, error) {
	source, err := resolve(folder)
	if err != nil {
		return Mount{}, unmountable(folder, err)
	}
	if slices.ContainsFunc(hidden, func(name string) bool { return within(source, name) }) {
		return Mount{}, fault.New(fault.Invalid, "cannot mount %q: it lies in a folder that is hidden from runs", folder).
			Hint("move it out of the data directory")
	}
	inside, err := filepath.Abs(folder)
	// Any link on the way already shows in a system folder, and needs its target to exist.
	if slices.ContainsFunc(system, func(entry wire.Entry) bool { return within(inside, entry.Path) }) {
		inside = source
	}
	return Mount{Host: source, Inside: inside}, err
}

func mountEntry(mount Mount, owner int) (wire.Entry, error) {
	source, err := resolve(mount.Host)
	if err != nil {
		return wire.Entry{}, unmountable(mount.Host, err)
	}
	if !mount.writable {
		return wire.Entry{Kind: wire.ReadOnly, Path: mount.Inside, Source: source}, nil
	}
	var stat unix.Stat_t
	if err := unix.Stat(source, &stat); err != nil {
		return wire.Entry{}, unmountable(mount.Host, err)
	}
	if int(stat.Uid) != owner {
		return wire.Entry{}, fault.New(fault.Invalid, "%q belongs to user %d, and sandboxes run as user %d", mount.Host, stat.Uid, owner).
			Hint("give the folder and its files to user %d", owner)
	}
	return wire.Entry{Kind: wire.Writable, Path: mount.Inside, Source: source}, nil
}

// hidingEntries hides each hidden path wherever a mount would show it.
func hidingEntries(entries []wire.Entry, hidden []string) []wire.Entry {
	var all []wire.Entry
	for _, entry := range entries {
		for _, name := range hidden {
			if slices.Contains([]wire.EntryKind{wire.System, wire.ReadOnly, wire.Writable}, entry.Kind) && within(name, entry.Source) {
				all = append(all, wire.Entry{Kind: wire.Hidden, Path: filepath.Join(entry.Path, name[len(entry.Source):])})
			}
		}
	}
	return all
}

// resolve returns the absolute, link-free form of a host path.
func resolve(name string) (string, error) {
	if name == "" {
		return "", fs.ErrNotExist // Abs would make it the server's working folder
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// within reports whether the clean path name is folder or lies below it.
func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

func unmountable(name string, err error) error {
	return fault.New(fault.Invalid, "cannot mount %q: %v", name, err).Hint("check that it exists, and that the server's user may read it")
}
