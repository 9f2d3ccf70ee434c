package ops

func tokenOps() []op { return nil }
