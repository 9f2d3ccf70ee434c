package cluster

import "context"

// A Launcher has a scheduler execute `bailey worker` on one of its nodes. Its errors are shown to those who wait, so they name the cause.
type Launcher interface {
	// Start submits a task. The scheduler must not start it again when it fails.
	Start(context.Context, Task) error
	// Remove ends a task, and has the scheduler forget it.
	Remove(ctx context.Context, id string) error
	// List has each task whose ID starts with the prefix, by its ID.
	List(ctx context.Context, prefix string) (map[string]TaskState, error)
	// WhyEnded gives what is known of a task's end, and its node if it had one.
	WhyEnded(ctx context.Context, id string) (Node, string)
	// WhyWaiting says in the scheduler's words why a task could not be placed now. It is empty if it could.
	WhyWaiting(context.Context, Task) (string, error)
	// Nodes lists them all, with their room for tasks of one size.
	Nodes(context.Context, Size) ([]Node, error)
}

// Size is what a task asks for.
type Size struct {
	CPU    int   `json:"cpu"`    // MHz
	Memory int64 `json:"memory"` // bytes
}

// Task is one execution of `bailey worker`.
type Task struct {
	ID string
	Size
	Env    map[string]string // to which the launcher adds the variables that describe the node
	Prefer string            // a node's name
	Avoid  []string          // the IDs of nodes to take only if no other has room
	Only   string            // the ID of the one node that will do, if any
}

// TaskState is how far a task is.
type TaskState int

// The states of a task.
const (
	Live    TaskState = iota // it waits or executes
	Ended                    // it has finished, has been stopped, or has lost its node
	Crashed                  // its process has failed, on a node that the scheduler still hears from
)

// Node is a machine of the cluster.
type Node struct {
	ID, Name string
	Ready    bool // it takes tasks
	Room     int  // for how many at once, if it is ready and does nothing else
}

// The variables that a launcher sets for a worker.
const (
	NodeIDVariable   = "BAILEY_NODE_ID"
	NodeNameVariable = "BAILEY_NODE_NAME"
	// NodeDirVariable names a folder that outlasts the task, for caches. Sandboxes see nothing of its parent.
	NodeDirVariable = "BAILEY_NODE_DIR"
)
