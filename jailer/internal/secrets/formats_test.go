package secrets

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"
	"time"
)

const (
	base64URL = alphanumeric + "-_"
	base32    = capitals + "234567"
)

func jwt(seed uint64, claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"ES256","typ":"JWT"}`)) + "." + encode([]byte(claims)) + "." + draw(seed, base64URL, 86)
}

// madeUpTokens has one token of each form that gitleaks lacks.
func madeUpTokens(seed uint64) []string {
	some := func(alphabet string, n int) string { return draw(seed, alphabet, n) }
	return []string{
		"bailey_" + some(base32, 26),
		"bailey_lfs_" + some(base64URL, 120),
		"whsec_" + base64.StdEncoding.EncodeToString([]byte(some(alphanumeric, 32))),
		"sk-ant-oat01-" + some(base64URL, 95),
		"sk-ant-ort01-" + some(base64URL, 95),
		"sk-ant-usr-" + some(base64URL, 96),
		"sk-proj-" + some(base64URL, 20) + "T3Blbk" + "FJ" + some(base64URL, 20),
		"sk-or-v1-" + some(hexDigits, 64),
		"sk-api-" + some(base64URL, 119),
		"sk-" + some(hexDigits, 32),
		"sk-" + some(alphanumeric, 48),
		"gsk_" + some(alphanumeric, 52),
		"xai-" + some(alphanumeric, 80),
		"csk-" + strings.ToLower(some(base32, 48)),
		"tgp_v1_" + some(base64URL, 43),
		"r8_" + some(alphanumeric, 37),
		"nvapi-" + some(base64URL, 64),
		"hf_" + some(alphanumeric, 34),
		"AQ.Ab8" + "RN6" + some(base64URL, 44),
		"ya29." + some(base64URL, 200),
		"GOCSPX-" + some(base64URL, 28),
		"vck_" + some(alphanumeric, 56),
		"lsv2_pt_" + some(hexDigits, 32) + "_" + some(hexDigits, 10),
		"wandb_v1_" + some(alphanumeric, 77),
		"ghs_" + some(digits, 7) + "_" + jwt(seed, `{"iss":"github","exp":1}`),
		"glpat-" + some(base64URL, 40) + ".01." + some(hexDigits, 9),
		"ATCTT3" + some(base64URL, 177) + "=" + some(digits, 8),
		"ATBB" + some(alphanumeric, 24) + strings.ToUpper(some(hexDigits, 8)),
		some(alphanumeric, 52) + "JQQJ99" + some(alphanumeric, 18) + "AZDO" + some(alphanumeric, 4),
		"pypi-AgEN" + some(base64URL, 170),
		"cio" + some(alphanumeric, 32),
		"oy2" + strings.ToLower(some(base32, 43)),
		"dckr_pat_" + some(base64URL, 27),
		"csa_" + some(hexDigits, 30) + some(alphanumeric, 6),
		"cfut_" + some(alphanumeric, 48),
		"sb_secret_" + some(base64URL, 31),
	}
}

func TestCurrentTokensAreMaskedWholeWithNoNameBeforeThem(t *testing.T) {
	for seed := range uint64(20) {
		for _, token := range madeUpTokens(seed) {
			for _, form := range []string{"%s", "login %s --quiet", `Client("%s")`, "TOKEN=%s\n", "Use %s.", `{"log": "first\n%s\nlast"}`} {
				if got, want := string(Mask(fmt.Appendf(nil, form, token))), fmt.Sprintf(form, masked); got != want {
					t.Errorf("%s in %q: got %q", token, form, got)
				}
			}
		}
	}
}

func TestEachFormatHasAMadeUpToken(t *testing.T) {
	text := fmt.Appendf(nil, "%s\nhttps://app:%[2]s@host app:%[2]s@tcp(db) <password>%[2]s</password> Bearer %[2]s\n"+
		"password='#%[2]s' password=#%[2]s\n://app:#%[2]s@host", strings.Join(madeUpTokens(1), "\n"), draw(1, alphanumeric, 24))
	rules := tunedRules().rules
	for _, r := range rules[len(rules)-len(ownRules()):] {
		if len(r.find(input{ctx: t.Context(), text: text, limit: 1})) == 0 {
			t.Errorf("nothing exercises %s", r.ID)
		}
	}
}

func TestRandomPasswordsInAddressesAreFound(t *testing.T) {
	const tries = 500
	forms := []string{"postgres://app:%s@host/db", `url = "redis://:%s@10.0.0.1:6379"`, "mongodb+srv://a.b:%s@${HOST}", "https://me@example.com:%s@[::1]/a.git"}
	for _, kind := range []struct {
		alphabet        string
		length, percent int
	}{{alphanumeric, 12, 85}, {alphanumeric, 16, 95}, {alphanumeric, 24, 99}, {hexDigits, 32, 99}, {alphanumeric + "+/!@#$", 24, 97}} {
		found := 0
		for seed := range tries {
			form, password := forms[seed%len(forms)], url.QueryEscape(draw(uint64(seed), kind.alphabet, kind.length))
			if string(Mask(fmt.Appendf(nil, form, password))) == fmt.Sprintf(form, masked) {
				found++
			}
		}
		t.Logf("%d of %d symbols: found %d of %d", kind.length, len(kind.alphabet), found, tries)
		if found < tries*kind.percent/100 {
			t.Errorf("found only %d of %d", found, tries)
		}
	}
}

func TestQuotingHidesNothing(t *testing.T) {
	asJSON := func(text string) string {
		quoted, err := json.Marshal(text)
		if err != nil {
			t.Fatal(err)
		}
		return string(quoted)
	}
	value := draw(1, alphanumeric, 32)
	for _, code := range []string{
		`client = Client(api_key="` + value + `")`, `{"password": "` + value + `"}`, "import os\ntoken\t= '" + value + "'\n",
		`curl -H "Authorization: Bearer ` + value + `" https://example.com`, `secret => "` + value + `"`,
	} {
		inXML := strings.NewReplacer("&#34;", xmlQuote, "&#39;", "'", "&gt;", ">", "\n", " ").Replace(html.EscapeString(code))
		for _, quoted := range []string{asJSON(code), asJSON(asJSON(code)), inXML} {
			text := "[\n" + quoted + "\n]"
			if got := scan(t, "a.ipynb", text); len(got) != 1 || got[0].Line != 2 || text[got[0].Start:got[0].End] != value {
				t.Errorf("%s: got %+v", text, got)
			}
		}
	}
}

func TestACredentialIsFoundHoweverItIsAssigned(t *testing.T) {
	value := draw(1, alphanumeric, 32)
	for _, form := range []string{
		`os.environ["API_KEY"] = "%s"`, `"os.environ[\"API_KEY\"] = \"%s\"\n"`, `api_key: str = "%s"`, `const apiKey: string = '%s'`, `<password>%s</password>`,
		`jdbc:mysql://db/app?user=app&password=%s&ssl=true`, `postgresql://app:%s@/db?host=/run`, `app:%s@tcp(db:3306)/app`,
		`Authorization: Bearer %s`, `{"Authorization": "Bearer %s"}`, `r.Header.Set("authorization", "bearer %s")`,
	} {
		if got := string(Mask(fmt.Appendf(nil, form, value))); got != fmt.Sprintf(form, masked) {
			t.Errorf("got %s", got)
		}
	}
	for _, form := range []string{`cache["key"] = "%s"`, `<key>%s</key>`, `/list?page_token=%s&size=1`} {
		if got := scan(t, "a.txt", fmt.Sprintf(form, value)); len(got) > 0 {
			t.Errorf("%s: got %+v", form, got)
		}
	}
}

func TestChecksumsCiphertextAndPlaceholdersPass(t *testing.T) {
	sealed := base64.StdEncoding.EncodeToString([]byte("\x02\x00" + draw(1, base64URL, 560)))
	sha1, sha256 := draw(1, hexDigits, 40), draw(1, hexDigits, 64)
	for _, file := range [][2]string{
		{"ios/Podfile.lock", "SPEC CHECKSUMS:\n  LoginAuth: " + sha1 + "\n  DatadogCore: " + sha1 + "\n"},
		{"vendor/a/.cargo-checksum.json", `{"files":{"src/token.rs":"` + sha256 + `"}}`},
		{"a.dist-info/RECORD", "a/auth.py,sha256=" + draw(1, alphanumeric, 43) + "\n"},
		{"sealed.yaml", "kind: SealedSecret\nspec:\n  encryptedData:\n    password: " + sealed + "\n    API_KEY: " + sealed + "\n"},
		{"sealed.json", `{"encryptedData": {"token": "` + sealed + `"}}`},
		{"sops.yaml", "kind: Secret\ndata:\n  password: ENC[AES256_GCM,data:" + draw(1, alphanumeric, 16) + ",type:str]\nmetadata:\n  namespace: production\n"},
		{"a.md", "postgres://app:PASSWORD@host postgres://app:YourStrongPassw0rd@host mysql://root:${MYSQL_ROOT_PASSWORD}@db amqp://a:p%40ssw%23rd%21@b"},
		{"a.md", "http://localhost:4873/" + sha1 + "@1.0.0 docker://app:" + sha1 + "@sha256:" + sha256},
		{"a.md", "ghs_APPID_JWT whsec_" + strings.Repeat("X", 44) + " sk-" + strings.Repeat("1234567890abcdef", 2)},
		{"a.md", "sk-ant-oat01-" + strings.Repeat("your-token-goes-here-", 4)},
	} {
		if got := scan(t, file[0], file[1]); len(got) > 0 {
			t.Errorf("%s: got %+v", file, got)
		}
	}
}

func TestCredentialsBesideChecksumsAndCiphertextAreFound(t *testing.T) {
	sha1 := draw(1, hexDigits, 40)
	for _, file := range [][2]string{
		{"config.yaml", "  LoginAuth: " + sha1 + "\n"},
		{"yarn.lock", `  resolved "https://example.com/a.tgz?token=` + sha1 + `"`},
		{"Podfile.lock", "  :git: https://ci:" + sha1 + "@example.com/a.git\n"},
		{"sealed.yaml", "kind: SealedSecret\nspec:\n  encryptedData:\n    password: Ag" + draw(1, alphanumeric, 30) + "\n"},
		{"secret.yaml", "kind: Secret\ndata:\n  db: " + base64.StdEncoding.EncodeToString([]byte("made up by hand")) + "\n"},
	} {
		if got := scan(t, file[0], file[1]); len(got) != 1 {
			t.Errorf("%s: got %+v", file, got)
		}
	}
}

func TestAJWTCountsUnlessItOpensNothing(t *testing.T) {
	for claims, counts := range map[string]bool{
		`{"sub":"alice","exp":9000000000}`:                              true,
		`{"foo":"bar","exp":9000000000}`:                                true,
		fmt.Sprintf(`{"sub":"alice","exp":%d}`, time.Now().Unix()-3600): true,
		`{"sub":"alice","exp":0}`:                                       true,
		`{"sub":"alice","exp":"soon"}`:                                  true,
		`{"user_id":"alice"}`:                                           true,
		`{"mercure":{"publish":["*"]}}`:                                 true,
		`{"iss":"mobile-prod"}`:                                         true,
		`{"sub":"1234567890","role":"service_role","admin":true}`:       true,
		`{"data":{"id":7}}`:                                             true,
		`{"t":"` + draw(1, hexDigits, 24) + `"}`:                        true,
		`{"cut off in the mid`:                                          true,
		`{"iat":1700000000}`:                                            true,
		`{"sub":"alice","customClaim":"x"}`:                             true,
		`{"aud":["test","billing"]}`:                                    true,
		`{"iss":"mobile-prod","customClaim":"x"}`:                       true,
		`{"aud":"billing","foo":"bar"}`:                                 true,
		`{"foo":"bar","iss":"test","aud":"single"}`:                     false,
		`{"aud":1}`:                             false,
		`{"foo":"paddedbar"}`:                   false,
		`{"aud":["test",1]}`:                    false,
		`{"foo":"something","nbf":1444478400}`:  false,
		`{"textClaim":"a","numberClaim":1}`:     false,
		`{"sub":"alice","exp":1516239022}`:      false,
		`{"foo":"bar","aud":"test"}`:            false,
		`{"sub":"1234567890","iat":1516239022}`: false,
	} {
		for _, form := range []string{"%s", `token = "%s"`, `curl -H "Authorization: Bearer %s" `} {
			token := jwt(1, claims)
			token = token[:len(token)-43] // short enough for the rule that goes by the name
			if got := scan(t, "a.go", fmt.Sprintf(form, token)); (len(got) > 0) != counts {
				t.Errorf("%s in %q: got %+v", claims, form, got)
			}
		}
	}
}

func TestRandomPasswordsWithSymbolsAreFound(t *testing.T) {
	const tries, few, many = 500, "!@#$%^&*", "!#$%&()*+,-.:;<=>?@[]^_{|}~"
	forms := []string{`password = "%s"`, `{"db_password": '%s'}`, "DB_PASSWORD=%s\n", "  password: %s\n", `SECRET_KEY = '%s'`, "postgres://app:%s@host/db"}
	for _, kind := range []struct {
		symbols         string
		length, percent int
	}{{few, 12, 70}, {few, 16, 85}, {few, 24, 93}, {many, 16, 85}, {many, 32, 93}} {
		found := 0
		for seed := range tries {
			form, password := forms[seed%len(forms)], draw(uint64(seed), alphanumeric+kind.symbols, kind.length)
			if string(Mask(fmt.Appendf(nil, form, password))) == fmt.Sprintf(form, masked) {
				found++
			}
		}
		t.Logf("%d characters with %s: found %d of %d", kind.length, kind.symbols, found, tries)
		if found < tries*kind.percent/100 {
			t.Errorf("found only %d of %d", found, tries)
		}
	}
}

func TestCodeAboutPasswordsAndBearersPasses(t *testing.T) {
	for _, line := range []string{
		`password = base64.b64decode(x1Y2)`, `password: req.body.p4ssW0rd,`, `password = $this->getX509V3Key();`, `password=e.aB(t,n[1]),r.cD=i.x2`,
		`password: "${DB_P4SS:-x1Y2}"`, `password: "{{vault_s3_k8s}}"`, `PASSWORD=$(pwgen_s1_B2_x3)`, `password = "P@ssw0rd!2024"`, `password: 'MyS3cur3P@55!x'`,
		`password: "^(?=.*[a-z])(?=.*[A-Z]).{8,}$"`, `password: "$2a$10$` + draw(1, alphanumeric, 53) + `"`, `secret = "\x9f\x1c\xa2\x7b&\x01"`,
		`password: "pbkdf2_sha256$260000$` + draw(1, alphanumeric, 12) + "$" + draw(2, alphanumeric, 43) + `="`, `password = "!@#$%^&*()_+{}"`,
		`"password": "%F0%9F%92%A9"`, `secret: Option<Vec<U8x32>>,`, `postgres://app:${env.DB2_P4SS}@host`, "Authorization: Bearer YOUR_ACCESS_TOKEN_HERE", "Bearer authentication/authorization",
		"Authorization: Bearer 0123456789abcdef0123", `"Bearer " + accessTokenForUser2`,
	} {
		if got := scan(t, "a.txt", line+"\n"); len(got) > 0 {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}
