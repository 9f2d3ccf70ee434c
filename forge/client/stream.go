package client

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

// splitLocal takes the flags that choose a forge out of a command line that the forge alone will parse.
func splitLocal(argv []string, local []command.Topic) (words []string, flags map[string]string) {
	flags = map[string]string{}
	for i := 0; i < len(argv); i++ {
		flag, value, hasValue := strings.Cut(argv[i], "=")
		if !slices.ContainsFunc(local, func(f command.Topic) bool { return "--"+f.Name == flag }) {
			words = append(words, argv[i])
			continue
		}
		if !hasValue && i+1 < len(argv) {
			i++
			value = argv[i]
		}
		flags[flag[2:]] = value
	}
	return words, flags
}

// stream runs a command that converses on its standard input and output.
func stream(ctx context.Context, config options, words []string, flags map[string]string, stdio command.Stdio) (exit int, err error) {
	forge := config.Forge
	if forge == nil {
		if forge, err = findSSHForge(ctx, config, flags); err != nil {
			return 0, err
		}
	}
	return forge.Run(ctx, words, stdio)
}
