package sandbox

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// channel is the server's ends of the descriptors of a first process: a sandbox's, or a sidecar's.
type channel struct {
	plan       *wire.Plan
	planWriter *os.File
	control    *net.UnixConn
	streams    streams
}

// connect returns the descriptors that the first process starts with, from [wire.ControlFD] on.
func (c *channel) connect(given *files) ([]*os.File, error) {
	binary, err := openBinary()
	if err != nil {
		return nil, err
	}
	mounts, err := cloneMounts(c.plan, given)
	if err != nil {
		return nil, err
	}
	var planReader, control *os.File
	if planReader, c.planWriter, err = os.Pipe(); err != nil {
		return nil, err
	}
	given.add(planReader)
	if c.control, control, err = controlPair(); err != nil {
		return nil, err
	}
	given.add(control)
	uid, gid := hostOwner()
	stdio, err := c.streams.open(uid, gid, given)
	return append([]*os.File{control, planReader, binary, stdio[0], stdio[1], stdio[2]}, mounts...), err
}

func (c *channel) sendPlan() {
	_, _ = c.planWriter.Write(wire.Encode(c.plan)) // if the first process has died, receive says so
	c.planWriter.Close()
}

// receive returns the zero Report once the first process is gone.
func (c *channel) receive(maxFDs int) (report wire.Report, fds []int) {
	data, rights := make([]byte, 2048), make([]byte, unix.CmsgSpace(4*maxFDs))
	n, rightsLen, _, _, err := c.control.ReadMsgUnix(data, rights)
	if errors.Is(err, unix.ECONNRESET) {
		// It exited with an order unread. Its last report is still queued behind this error.
		n, rightsLen, _, _, err = c.control.ReadMsgUnix(data, rights)
	}
	if err != nil || wire.Decode(data[:n], &report) != nil {
		return wire.Report{}, nil
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:rightsLen]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0]) // serve notices any that are missing
	}
	return report, fds
}

func (c *channel) close() {
	c.streams.ends.close()
	c.planWriter.Close()
	if c.control != nil {
		c.control.Close()
	}
}
