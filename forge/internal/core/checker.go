package core

import "github.com/bailey-forge/bailey/places"

func (c *Core) checker(*Repo) places.Checker { return nil }
