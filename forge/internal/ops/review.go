package ops

func reviewOps() []op { return nil }
