package secrets

import (
	"net/url"
	"regexp"
	"strings"
)

// tokenFormat is a kind of token that gitleaks does not know, or knows only in an older form.
// Issuers change a token's length more often than its prefix, so most lengths here are a minimum.
type tokenFormat struct {
	kind     string
	prefixes string // with spaces between
	body     string // an expression for what follows the prefix
}

// baileyFormats are the credentials that Bailey issues, apart from its SSH keys.
var baileyFormats = []tokenFormat{
	{"bailey-token", "bailey_", `[A-Z2-7]{26}`},
	{"bailey-lfs-ticket", "bailey_lfs_", `[\w-]{64,}`},
	{"webhook-secret", "whsec_ whsk_", `[A-Za-z0-9+/]{32,}={0,2}`},
}

var providerFormats = []tokenFormat{
	// Model providers.
	{"anthropic-token", "sk-ant-", `[a-z]{2,10}\d{0,2}-[\w-]{40,}`},
	{"openai-api-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", `[\w-]{40,}`},
	{"openrouter-api-key", "sk-or-v1-", `[0-9a-f]{64,}`},
	{"minimax-api-key", "sk-api-", `[\w-]{100,}`},
	{"model-api-key", "sk-", `[A-Za-z0-9]{32,}`}, // DeepSeek, Moonshot, Alibaba and others
	{"groq-api-key", "gsk_", `[A-Za-z0-9]{48,}`},
	{"xai-api-key", "xai-", `\w{70,}`},
	{"cerebras-api-key", "csk-", `[a-z0-9]{48,}`},
	{"together-api-key", "tgp_v1_", `[\w-]{43,}`},
	{"replicate-api-token", "r8_", `[A-Za-z0-9]{37}`},
	{"nvidia-api-key", "nvapi-", `[\w-]{60,}`},
	{"huggingface-access-token", "hf_", `[A-Za-z0-9]{34,40}`},
	{"gemini-api-key", "AQ.Ab8", `[\w-]{40,}`},
	{"google-access-token", "ya29.", `(?:[a-z]\.)?[\w-]{50,}`},
	{"google-client-secret", "GOCSPX-", `[\w-]{28,}`},
	{"vercel-token", "vck_ vcp_ vci_ vca_ vcr_", `[\w-]{56,}`},
	{"langsmith-api-key", "lsv2_pt_ lsv2_sk_", `[0-9a-f]{32}_[0-9a-f]{10}`},
	{"wandb-api-key", "wandb_v1_", `\w{70,}`},

	// Git hosts.
	{"github-app-token", "ghs_ ghu_", `[\w-]{10,}(?:\.[\w-]{10,}){2}`},
	{"gitlab-token", "glpat- gldt- glrt- glrtr- glcbt- glptt- glagent- gloas-", `[\w-]{20,}(?:\.[\w-]{2,}){1,2}`},
	{"atlassian-token", "ATATT3 ATCTT3", `[\w=-]{100,}`},
	{"bitbucket-app-password", "ATBB", `[A-Za-z0-9]{32}`},

	// Package registries.
	{"pypi-upload-token", "pypi-AgE", `[\w-]{60,}`}, // the test index too
	{"crates-io-token", "cio", `[A-Za-z0-9]{32}`},
	{"nuget-api-key", "oy2", `[a-z0-9]{43}`},
	{"docker-hub-token", "dckr_pat_ dckr_oat_", `[\w-]{27,}`},
	{"cloudsmith-api-key", "csa_", `[0-9a-f]{30}[A-Za-z0-9]{6}`},

	// Where agents deploy.
	{"cloudflare-token", "cfat_ cfut_ cfk_", `[A-Za-z0-9]{48}`},
	{"supabase-token", "sbp_ sb_secret_", `[\w-]{31,}`},
}

// ownRules are the rules that Bailey adds to those of gitleaks.
func ownRules() []*rule {
	rules := []*rule{
		// Azure DevOps and Azure OpenAI mark their keys in the middle.
		{
			ID: "azure-key", Regex: `\b([A-Za-z0-9]{52}JQQJ9[A-Za-z0-9]{27,31}|[A-Za-z0-9]{76}AZDO[A-Za-z0-9]{4})`, Keywords: []string{"JQQJ9", "AZDO"},
			confirm: isNoPlaceholder,
		},
		{
			ID: "url-password", Regex: `://[^\s:/'"\x60]{0,100}:([^\s@'"\x60{}<>\\]{12,200})@[\w$\[{</][\w.-]{0,10}:?`, Keywords: []string{"://"},
			confirm: holdsRandomPassword,
		},
		{ID: "dsn-password", Regex: `:([^\s@:'"\x60{}<>\\]{12,200})@(?:tcp|unix)\(`, Keywords: []string{"@tcp(", "@unix("}, confirm: holdsRandomPassword},
		// What gitleaks' generic rule misses between a name and its value: a subscript's end, a type, an XML tag, or the next parameter of a URL.
		{
			ID: "assigned-secret", Keywords: []string{"key", "secret", "token", "passw", "credential"}, confirm: isAssignedCredential,
			Regex: namePrefix + `(?i:key|secret|token|passw(?:or)?d|credential)(?:(?:\\*["']\]|: ?[\w.&\[\]]{3,20}) ?= ?\\*["']([\w.=+/-]{16,150})\\*["']|` +
				`>([\w.=+/-]{16,150})</|=([\w.%+/-]{16,150})&)`,
		},
	}
	for _, format := range baileyFormats {
		rules = append(rules, format.rule(nil))
	}
	for _, format := range providerFormats {
		rules = append(rules, format.rule(isNoPlaceholder))
	}
	// These come last, so that a token of a known format is reported under its own kind.
	return append(append(rules, passwordRules()...), &rule{
		ID: "bearer-token", Regex: `\b(?i:bearer) +([\w.~+/-]{16,}=*)`, Keywords: []string{"bearer"},
		confirm: func(c candidate) bool { return looksRandom(c.secret) && !isSampleJWT(c.secret) },
	})
}

func (f tokenFormat) rule(confirm func(candidate) bool) *rule {
	prefixes := strings.ReplaceAll(regexp.QuoteMeta(f.prefixes), " ", "|")
	return &rule{
		ID: f.kind, Regex: `\b((?:` + prefixes + `)` + f.body + `)` + publishedEnd, Keywords: strings.Fields(f.prefixes),
		Entropy: 2.5, // which lets a prefix and a row of Xs through
		confirm: confirm,
	}
}

// isNoPlaceholder refuses words and runs such as 123456 behind a token's prefix. It asks so little
// that a real token all but never fails.
func isNoPlaceholder(c candidate) bool { return mixesCharacters(c.secret, 4) }

// notUserInfo is a port with a path that holds an @, or an image's tag and digest.
var notUserInfo = lazily(`^://[^:]*:\d+[/?#,]|@sha\d+:`)

// holdsRandomPassword asks less than looksRandom does, since nothing but a password stands in that place.
func holdsRandomPassword(c candidate) bool {
	password := c.secret
	if decoded, err := url.PathUnescape(string(password)); err == nil {
		password = []byte(decoded)
	}
	return len(password) >= 12 && mixesCharacters(password, max(6, len(password)/5)) && !notUserInfo.compiled().Match(c.match)
}
