//go:build failpoints

package main

import "github.com/bailey-forge/bailey/internal/failpoint/steer"

func init() { steer.Install() }
