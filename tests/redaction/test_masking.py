"""Secrets are masked, and ordinary talk is not. Every key here is made up of parts."""

import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.transcript import redaction
from extractor.transcript.redaction import MASK, always_redact, holds_secret, redact, redact_known, redact_rule
from extractor.transcript.text import one_line
from tests.redaction.shapes import filled_shapes, leaks

BASE62 = string.ascii_letters + string.digits


def noise(length, alphabet=BASE62, seed=0):
    return "".join(random.Random(length + seed).choices(alphabet, k=length))


HEX = noise(32, "0123456789abcdef")
KEYS = {
    "anthropic": "sk-" + "ant-api03-" + noise(40) + "_-" + noise(50),
    "anthropic oauth": "sk-" + "ant-oat01-" + "a" * 30,
    "openai": "sk-" + noise(48),
    "openai project": "sk-" + "proj-" + noise(20),
    "github": "gh" + "p_" + noise(36),
    "github fine-grained": "github" + "_pat_" + noise(22) + "_" + noise(59),
    "gitlab": "gl" + "pat-" + noise(20),
    "slack": "xo" + "xb-" + "1234567890-9876543210-" + noise(24),
    "aws id": "AK" + "IA" + noise(16, string.ascii_uppercase),
    "aws secret": noise(13) + "/" + noise(7) + "+" + noise(18),
    "google": "AI" + "za" + noise(35),
    "stripe": "sk" + "_live_" + noise(24),
    "npm": "np" + "m_" + noise(36),
    "pypi": "py" + "pi-AgEI" + noise(60),
    "hugging face": "h" + "f_" + noise(34, string.ascii_letters),
    "telegram": "123456789" + ":AA" + noise(33),
    "sendgrid": "S" + "G." + noise(22) + "." + noise(43),
    "jwt": "ey" + "J" + noise(17) + ".ey" + "J" + noise(30) + "." + noise(43),
    "random": noise(44),
}


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize(
    "around", ["{}", "Use {}.", "({}),", '"{}"', "`{}`", r"one\n{}\ntwo", "钥匙{}。", "a\n{}\r\nb"]
)
def test_a_key_is_masked_up_to_its_punctuation(key, around):
    assert redact(around.format(key)) == around.format(MASK)


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("unseen", ["\u200b", "\u200d", "\u00ad", "\x1b[0m", "\ufeff"])
def test_invisible_characters_do_not_hide_a_key(key, unseen):
    assert redact(f"try {key[:2]}{unseen}{key[2:-6]}{unseen}{key[-6:]} now") == f"try {MASK} now"


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("DB_PASSWORD={} make seed", "marmalade"),
        ("export PGPASSWORD='{}'", "two plain words"),
        ("SMTP_PASS={}", "marmalade"),
        ("SERVICE_TOKEN={}", "marmalade"),
        ("MAPS_KEY={}", HEX),
        ("client_secret: {}", "Zq81-kk20"),
        ("password: {}\nport: 5432", "marmalade"),
        ('{{"password": "{}", "user": "app"}}', "marmalade"),
        (r"{{\"api_key\": \"{}\"}}", HEX),
        ("<password>{}</password>", "plum7tree"),
        ("**Password:** {}", "plum7tree"),
        ("Server=db;Pwd={}", "plum7tree"),
        ("deploy --token {} --force", "abcdefghij"),
        ("login --password={}", "marmalade"),
        ("x-api-key: {}", HEX),
        ("the api key is {}, keep it safe", HEX),
        ("the token is {}", "0b9c51de-77aa-4c1e-9d3f-5e6a7b8c9d0e"),
        ("No, the password is {} and not the old one", "Tr1cky!horse"),
        ("The password for the guest wifi is {}.", "marmalade"),
        ("I changed the password to {} yesterday", "plum7tree"),
        ("log in with password {} please", "plum7tree"),
        ("数据库密码是{}，别写进去", "plum7tree"),
        ("İİİ PASSWORD={} İ", "plum7tree"),
        ("Authorization: Bearer {}", "abcdefghijkl"),
        ("-H 'authorization: Basic {}'", "YXBwOnBsdW0="),
        ("Cookie: {}", "sid=" + HEX + "; theme=dark"),
        ("postgres://app:{}@db.example:5432/shop", "p@ss:w0rd"),
        ("redis://:{}@cache.example", "plum"),
        ("https://{}@git.example/a.git", HEX),
        ("https://maps.example/v1?key={}&zoom=3", HEX),
        ("https://x.example/cb?access_token={}&state=1", "plum7tree9"),
        ("https://hooks.slack.com/" + "services/{}", "T000/B000/" + noise(24)),
        ("https://discord.com/api/" + "webhooks/{}.", "1234567890/" + noise(20)),
        ("https://hc-ping.com/{}", "0b9c51de-77aa-4c1e-9d3f-5e6a7b8c9d0e"),
        ("curl -s -u admin:{} https://x.example", "marmalade"),
        ("mysql -u root -p{} shop", "marmalade"),
        ("API_TOKEN={} next", "a1" * 400),
        ("POST /hooks/orders/{} please", noise(24)),
        ("npm publish --otp={}", "730914"),
    ],
)
def test_a_secret_is_known_by_what_is_around_it(around, secret):
    assert redact(around.format(secret)) == around.format(MASK)


def test_a_labelled_value_is_masked_in_every_known_shape():
    assert [text for text, secret in filled_shapes() if leaks(text, secret, redact(text))] == []


@pytest.mark.parametrize(
    "around", ["SECRET_KEY = '{}'", 'DB_PASSWORD="{}"', "DB_PW={} make", "postgres://app:{}@db.example/x", "mysql -p{}"]
)
def test_a_generated_key_full_of_punctuation_is_masked_whole(around):
    keys = (noise(50, string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", seed) + "x" for seed in range(300))
    masked = {redact(around.format(key)) for key in keys}
    assert masked <= {around.format(MASK), around.replace("-p", "").format(MASK)}


@pytest.mark.parametrize(
    "secret",
    [
        *(
            "Walrus84#",
            "nutmeg2019",
            "V1olin&qu4rtz",
            "Ott3r$$y",
            "Quartz-Otter-77",
            "Plum-Otter7-Violin",
            "Grün#2024x",
        ),
        *("k9$L:p2(Qx,7", "zq7vkd-Hxwbu3-mfjtpc", "7KQ2M-X9PLD-W4ZHB", "qzvk hwpe mnrt axlo", "xkqzvbtrmwplhdgj"),
        *(HEX, "new_" + noise(14), "0b9c51de-77aa-4c1e-9d3f-5e6a7b8c9d0e", "dXNlcjpwbHVtN3RyZWU=", "730914"),
        *("4000 1234 5678 9017", "5100-1234-5678-9012", "371234567890123"),
        "tundra otter violin, quartz juniper walrus biscuit falcon nutmeg anchor velvet ladder",
        "1. tundra 2. otter 3. violin 4. quartz 5. cactus 6. lemon 7. jazz 8. fog 9. oak 10. rug 11. ski 12. zoo",
    ],
)
def test_what_looks_like_a_secret_is_masked_with_no_label(secret):
    assert redact(f"It is {secret}, I think.") == f"It is {MASK}, I think."


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("Log in as ana with {}.", "otter7"),
        ("The password is easy to recall, I chose {} back then", "plum-otter-violin"),
        ("The padlock opens at {}, tell Ana", "4417"),
        ("They sent a code, {}", "75031"),
        ("key: {}", "9f86d081884c"),
        ("We went with {} as a password, is that bad?", "marmalade"),
        ("Sign in as Ana with {}", "marmalade"),
        ("unzip passphrase {}, then list it", "walrus never naps"),
    ],
)
def test_a_doubtful_word_is_masked_only_near_talk_of_getting_in(around, secret):
    assert redact(around.format(secret)) == around.format(MASK)
    assert redact(f"Rename it to {secret}.") == f"Rename it to {secret}."


@pytest.mark.parametrize("alphabet", [BASE62, BASE62 + "!@#$%^&*", BASE62 + "+/", "0123456789abcdef"])
@pytest.mark.parametrize("length", [16, 24, 40])
def test_generated_strings_are_masked(alphabet, length):
    texts = [(f"Try {secret} now", secret) for secret in (noise(length, alphabet, seed * 99) for seed in range(100))]
    assert sum(leaks(text, secret, redact(text)) for text, secret in texts) <= 1


def test_a_commit_is_shortened():
    commit = noise(40, "0123456789abcdef")
    assert redact(f"Revert commit {commit}.") == f"Revert commit {commit[:7]}{MASK}."


@pytest.mark.parametrize(
    "rule",
    [
        "Launch `ami-0f3c9b7e21d84a6c5` in account `730914`.",
        "Pin the action to " + noise(40, "0123456789abcdef") + ".",
        "Use the Model2019X tables of account 730914.",
        "Log in to the `Shop2024X` cluster first.",
        "Match ids with `^[A-Z]{2}\\d+_v2$`, not `Model2019X`.",
    ],
)
def test_code_in_a_rule_is_no_secret(rule):
    assert not holds_secret(rule)
    assert redact_rule(rule) == rule


@pytest.mark.parametrize(
    "rule", ["Sign in with Walrus84#.", "Run `DB_PASSWORD=otter make`.", f"Send `{noise(40)}`.", f"Use {MASK}."]
)
def test_a_secret_in_a_rule_is_noticed(rule):
    assert holds_secret(rule)


def test_on_the_way_out_only_what_is_certain_is_masked(monkeypatch):
    monkeypatch.setattr(redaction, "_listed", {"plum_tree"})
    ours = f"Asked for the password: (session {noise(24)}:4)"
    assert redact_known(f"{ours} plum_tree plum\\_tree {KEYS['github']}") == f"{ours} {MASK} {MASK} {MASK}"


@pytest.mark.parametrize(
    "ours",
    [
        "xoxo-wedding-site: Lost the guest list.",
        "/srv/My Sites/sk-admin-dashboard-v2/notes/2026-03-04.md",
        f'{{"path":"/data/-home-ana-hf_{noise(24)}/s1.jsonl"}}',
    ],
)
def test_a_name_or_a_path_that_starts_like_a_key_goes_out_whole(ours):
    assert redact_known(f"{ours} {KEYS['github']}") == f"{ours} {MASK}"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("the safe opens at {}", "31 08 57"),
        ("tablet unlock {}", "7 3 0 5"),
        ("router password {}", "Nutmeg Walrus 88"),
        ("the passphrase is {}", "my otter is on the violin"),
        ("log in with {}", "juniper-walrus-tundra"),
        ("the network key, {}, is new", "nutmegwalrus"),
        ("tool -keypass {} -v", "ubuntu22"),
        ("then {} again", "rOnTasEL&MuntiK"),
        ("now try {}", "walrus7"),
        ("then {} again", "Quartz4ever"),
        ("{}", "OTTER VIOLIN QUARTZ JUNIPER WALRUS TUNDRA BISCUIT FALCON NUTMEG CANYON RIBBON ORBIT"),
    ],
)
def test_a_secret_that_a_person_made_up_or_spelled_out_is_masked(text, secret):
    assert redact(text.format(secret)) == text.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "Hash the password with scrypt.",
        "Name it %Y-%m-%d.",
        "The sizes are 10 20 30.",
        "Make sure every guest could find their own table without some extra help from staff",
    ],
)
def test_talk_that_only_resembles_a_secret_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "piece", ["a", "a1", "aB3$", "password ", "key=", "1 ", "abcd ", "a-", "/a", "\\", "1.", "pw:"]
)
def test_a_long_repetitive_text_is_got_through(piece):
    assert redact(piece * 1500 + f" {KEYS['github']}").endswith(MASK)


BEGIN, END = (f"-----{edge} OPENSSH PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
BODY = ["A" * 64, noise(64), "QUJD=="]


@pytest.mark.parametrize("gap", ["\n", "\r\n", r"\n"])
@pytest.mark.parametrize("lines", [[BEGIN, *BODY, END], [BEGIN, *BODY], [*BODY, END]], ids=["whole", "start", "end"])
def test_a_private_key_is_masked_even_when_cut_off(lines, gap):
    assert redact(f"Here: {gap.join(lines)}\nIs it valid?") == f"Here: {MASK}\nIs it valid?"


@pytest.mark.parametrize(
    "text",
    [
        "Reverted 7e04fa2 and 3224d7fe36, on python3.12, Node22, ES2022, x86_64-unknown-linux-musl and react@18.2.0",
        "Call readUInt32 in html2canvas or Conv2d, with gpt-4o-mini or Qwen2.5-7B, on branch fix-login-1234 (PR#812)",
        "It took 123456 ms on line 482193, for $104,500 on 20260315, at 10.0.0.12:8080, as ana.ruiz84@shop.example",
        "/tmp/case-x8f2kq9z/notes/Zx8Kq2Lm9Pw3.md:12 and 0b9c51de-77aa-4c1e-9d3f-5e6a7b8c9d0e.jsonl:412",
        "- Used npm. <!-- lesson:7c01aa10deadbeef --> <!-- candidate:19be44f0 -->",
        "Die Datenbankverbindungseinstellungen, ECONNREFUSED, std::vector<int32_t> and `lg:w-[70vw]`",
        "please just make sure that every test runs again when you have changed those files today",
        "Session 0b9c51de-77aa-4c1e-9d3f-5e6a7b8c9d0e is in /srv/app/0B9C51DE-77AA-4C1E-9D3F-5E6A7B8C9D0E/run2.log",
        "See src/components/Checkout2/useOAuth2RedirectHandlerForS3Uploads.test.tsx",
        "The password is wrong. The password is required, and the token is expired.",
        "The password is stored in the keychain, so the password reset flow needs a bearer token.",
        "max_tokens=4096, token: string, password: str, key: value, sort_key=created_at",
        "API_KEY=$API_KEY TOKEN=${{ secrets.TOKEN }} PASSWORD=<yours> token = os.environ['TOKEN']",
        "password = request.form.password",
        "All tests pass: 1204 of them. PWD=/home/app. Use basic authentication.",
        "The task-runner-configuration-file and the disk-usage-report-2026 are fine",
        "ssh://git@git.example:22/a.git and http://localhost:3000/@scope/name",
        "That's wrong, I said fix the login page and run mkdir -p src/auth first.",
        "docker run --name mysql -p3306:3306 mysql && ssh -p 2222 app@host && git log -p main",
        "All checks pass: `pnpm check`. The second pass is v2beta3, and grep -E 'API_KEY|BASE_URL2' finds nothing.",
        "What is the password? This is the password field. The problem is the password, which is part of the URL.",
        "The password is hashed with argon2id. The password hash is sha256. The API key is in .env.local",
        "DB_PASSWORD=\nDB_HOST=localhost\nPASSWORD_MIN_LENGTH=12\nPASSWORD_FILE=/run/secrets/db\nSORT_KEY=created_at",
        "password:\n  type: string\nif not password:\n    return None",
        'password = input("Password: ") or getPassword(); fields = ["password", "email", "name"]',
        "| Password | Role |\n|---|---|\n| - | admin |",
        "Das Passwort ist falsch. Le mot de passe est incorrect. La contraseña es incorrecta. A senha é obrigatória.",
        "Пароль не подходит, а токен истёк. 密码是错的，请检查 config.yaml。パスワードは必須です。",
        "A family 👨‍👩‍👧 and a\ttab",
    ],
)
def test_ordinary_talk_stays_readable(text):
    assert redact(text) == text
    assert redact(one_line(text)) == one_line(text)


def test_a_configured_secret_is_masked_whatever_its_shape(monkeypatch):
    monkeypatch.setattr(redaction, "_listed", set())
    assert redact("say plain words and act") == "say plain words and act"
    always_redact(["plain words", "", "act"])
    assert redact(redact("say plain words and act")) == f"say {MASK} and {MASK}"


PIECES = [*KEYS.values(), BEGIN, END, MASK, "password", "TOKEN", "secret", " is ", "--", "://", "bearer ", "a1b2c3d4"]
PIECES += ["otter", " as the ", "mysql -p", "密码", "| ", "curl -u a:", " for "]


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, *"=: \n\"'@.\\\u200b"]), max_size=14).map("".join))
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)
