package ops

func codeOps() []op { return nil }
