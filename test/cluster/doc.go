// Package cluster drives a forge whose jobs go to a real Nomad. Its tests have the build tag cluster, and `make test-cluster` runs them.
package cluster
