// Package tree walks folders whose content is hostile, and may be changing. It works through
// descriptors, so it follows no link and no path grows too long.
//
// Package pid1 imports it, and says what it may import in turn.
package tree

// MaxDepth bounds a walk, which holds a descriptor for each level.
const MaxDepth = 512
