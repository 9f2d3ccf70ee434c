package ops

func runOps() []op { return nil }
