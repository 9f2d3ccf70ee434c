package ops

func memoryOps() []op { return nil }
