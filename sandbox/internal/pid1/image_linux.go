package pid1

import (
	"errors"
	"path"
	"syscall"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// enterImage makes an overlay of the image the root. What is added to it lies in the tmpfs of /tmp,
// so the image itself stays as it is, and all sandboxes share its pages.
func enterImage(plan *wire.Plan) {
	const lower, upper, work, root = staging + "/lower", staging + "/upper", staging + "/work", staging + "/root"
	image := int(plan.Entries[0].FD)
	if image == 0 {
		var err error
		image, err = cloneMount(plan.Entries[0].Source)
		must("open the image", err)
	}
	mustOr(wire.Forbidden, "mount /tmp", syscall.Mount("tmpfs", staging, "tmpfs", inert, tempOptions(plan)))
	must("mount the image", attach(image, lower, readOnly))
	must("make "+upper, create(upper, true))
	must("make "+work, create(work, true))
	mustOr(wire.NoOverlay, "mount the overlay", mountNew("overlay", root, inert, "userxattr,lowerdir="+lower+",upperdir="+upper+",workdir="+work))

	for _, name := range []string{hostRoot, "/proc", "/dev", "/tmp", wire.HomePath, wire.WorkspacePath, wire.SocketPath} {
		must("make way for "+name, makeWay(root, name))
	}
	for _, entry := range plan.Entries[1:] {
		if entry.Kind != wire.Fallback {
			must("make way for "+entry.Path, makeWay(root, entry.Path))
		}
	}
	pivot(root)
	must("make /tmp", create("/tmp", true))
	must("move /tmp", syscall.Mount(hostRoot+staging, "/tmp", "", syscall.MS_MOVE, ""))
	must("mount /dev", mountNew("tmpfs", "/dev", inert, "mode=755"))
}

// makeWay removes the first thing on the way to name that is no folder. While the root is
// being built, a link in the image could otherwise lead to the host's files.
func makeWay(root, name string) error {
	for end := 1; end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		var stat syscall.Stat_t
		switch err := syscall.Lstat(root+name[:end], &stat); {
		case errors.Is(err, syscall.ENOENT):
			return nil
		case err != nil:
			return err
		case !tree.IsFolder(&stat):
			return syscall.Unlink(root + name[:end])
		}
	}
	return nil
}

// finishImage follows the image's links, so the host's files must be gone.
func finishImage(plan *wire.Plan) {
	must("make /dev read-only", restrictMount(atCwd, "/dev", 0, readOnly))
	for _, entry := range plan.Entries {
		var stat syscall.Stat_t
		if entry.Kind != wire.Fallback || syscall.Stat(entry.Path, &stat) == nil {
			continue
		}
		// An image that leaves no room for the link does without it.
		_ = create(path.Dir(entry.Path), true)
		_ = syscall.Unlink(entry.Path)
		_ = syscall.Symlink(entry.Source, entry.Path)
	}
}
