package risk

// All in lower case. Paths count from the root; files are patterns for a name in any folder.
var (
	ciPaths = []string{".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows", ".ci", ".circleci", ".buildkite",
		".woodpecker", ".agents/setup", ".agents/resume"}
	ciFiles = []string{".gitlab-ci.yml", ".travis.yml", ".drone.yml", ".woodpecker.y*ml", "jenkinsfile", "azure-pipelines.yml"}

	instructionPaths = []string{".agents", ".claude", ".codex", ".cursor", ".pi", ".github/instructions"}
	instructionFiles = []string{"agents.md", "agents.*.md", "claude.md", "gemini.md", "copilot-instructions.md", ".cursorrules", ".mcp.json"}

	manifests = []string{"go.mod", "go.work", "package.json", ".npmrc", "cargo.toml", "pyproject.toml", "setup.py", "pipfile", "requirements*.txt",
		"gemfile", "*.gemspec", "pom.xml", "build.gradle*", "composer.json", "*.csproj", "mix.exs", "package.swift", "pubspec.yaml", "flake.nix",
		"dockerfile", ".gitmodules"}
	lockFiles = []string{"go.sum", "go.work.sum", "*.lock", "bun.lockb", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "packages.lock.json"}

	testFolders = []string{"test", "tests", "testdata", "__tests__", "spec"}
	testFiles   = []string{"*_test.*", "test_*.py", "*.test.*", "*.spec.*", "*_spec.rb", "test.sh"}

	generatedFolders = []string{"vendor", "node_modules", "__snapshots__"}
	generatedFiles   = []string{"*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.pb.go", "*_pb2.py", "*.gen.go", "*_generated.*", "*.generated.*"}

	nodeFiles = []string{"package.json", "jest.config.*", "vitest.config.*", "eslint.config.*", "tsconfig.json"}
	// toolFiles are what a program reads to learn what to run, without being told to.
	toolFiles = map[string][]string{
		"make": {"makefile", "gnumakefile", "*.mk"}, "just": {"justfile"}, "task": {"taskfile.y*ml"}, "rake": {"rakefile"},
		"npm": nodeFiles, "npx": nodeFiles, "pnpm": nodeFiles, "yarn": nodeFiles, "bun": nodeFiles,
		"pytest": {"conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg"}, "tox": {"tox.ini"}, "nox": {"noxfile.py"},
		"cargo": {"build.rs"}, "cmake": {"cmakelists.txt"}, "golangci-lint": {".golangci.*"},
	}
)
