package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/runs/internal/gateway"
)

func init() {
	register(harness{name: "opencode", npm: "opencode-ai@1.19.5", native: "opencode-" + npmPlatform + "/bin/opencode",
		kinds: []gateway.Kind{gateway.OpenAI, gateway.Anthropic}, adapter: func() adapter { return new(opencode) }})
}

// opencodeConfig turns off all that would call home or keep a second copy of the files, and the call for a title.
const opencodeConfig = `{"model":%[1]q,"small_model":%[1]q,"enabled_providers":[%[2]q],"instructions":[%[3]q],
"share":"disabled","autoupdate":false,"snapshot":false,"permission":{"*":"allow","question":"deny","websearch":"deny"},"agent":{"title":{"disable":true}},
"experimental":{"mcp_timeout":600000},"provider":{%[2]q:{"npm":%[4]q,"options":{"baseURL":%[5]q,"apiKey":%[6]q},"models":%[7]s}}}`

// opencode is an ACP agent whose settings are known.
type opencode struct{ acpAgent }

type opencodeModel struct {
	Limit struct {
		Context int `json:"context"`
		Output  int `json:"output"`
	} `json:"limit,omitzero"`
}

func (o *opencode) configure(job Job, origin string) (args, env []string, err error) {
	if o.session, err = newCallSession(job.Conversation); err != nil {
		return nil, nil, err
	}
	// Under the vendor's name, opencode uses what it knows of a model.
	provider, sdk := string(job.Kind), "@ai-sdk/"+string(job.Kind)
	if job.Kind == gateway.OpenAI && !job.Vendor {
		provider, sdk = "bailey", "@ai-sdk/openai-compatible"
	}
	var model opencodeModel
	if job.Context > 0 { // it takes both sizes or neither
		const usualOutput = 32000
		model.Limit.Context, model.Limit.Output = job.Context, cmp.Or(job.MaxOutput, min(usualOutput, job.Context/4))
	}
	models, err := json.Marshal(map[string]opencodeModel{job.Model: model})
	if err != nil {
		return nil, nil, err
	}
	home, err := freshHome("opencode", map[string][]byte{"instructions.md": []byte(instructions)})
	if err != nil {
		return nil, nil, err
	}
	// Unless it finds these, each start tries to install its package for plugins from npm.
	err = writeFiles(filepath.Join(os.Getenv("HOME"), ".config/opencode"), map[string][]byte{
		"package-lock.json": []byte(`{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`), "node_modules/.keep": []byte("\n"),
	})
	config := fmt.Sprintf(opencodeConfig, provider+"/"+job.Model, provider, filepath.Join(home, "instructions.md"), sdk, origin+"/v1", gateway.Placeholder, models)
	return []string{"acp"}, []string{"OPENCODE_CONFIG_CONTENT=" + config, "OPENCODE_DB=:memory:", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_EMBEDDED_WEB_UI=1", "NO_COLOR=1"}, err
}
