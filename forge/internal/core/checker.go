package core

import "github.com/bailey-forge/bailey/places"

func (c *Core) checker(r *Repo) places.Checker { return r.Runs }
