"""Secrets are masked, and ordinary talk is not. Every key here is made up of parts."""

import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.redaction import SHAPES, cases, leaks
from extractor.transcript import redaction
from extractor.transcript.redaction import MASK, always_redact, redact
from extractor.transcript.text import one_line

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
def test_a_key_is_masked_whole_and_its_punctuation_stays(key, around):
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
    ],
)
def test_a_secret_is_known_by_what_is_around_it(around, secret):
    assert redact(around.format(secret)) == around.format(MASK)


NOT_KNOWN = ("DriverManager", "net user", "sign in as", "La parola")


def test_a_labelled_value_is_masked_in_every_known_shape():
    tried = [case for case in cases(SHAPES, rounds=1) if not case[0].startswith(NOT_KNOWN)]
    assert [text for _, text, secret in tried if leaks(text, secret, redact(text))] == []


@pytest.mark.parametrize(
    "around", ["SECRET_KEY = '{}'", 'DB_PASSWORD="{}"', "DB_PW={} make", "postgres://app:{}@db.example/x", "mysql -p{}"]
)
def test_a_generated_key_full_of_punctuation_is_masked_whole(around):
    keys = (noise(50, string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", seed) + "x" for seed in range(300))
    assert {redact(around.format(key)) for key in keys} == {around.format(MASK)}


BEGIN, END = (f"-----{edge} OPENSSH PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
BODY = ["A" * 64, noise(64), "QUJD=="]


@pytest.mark.parametrize("gap", ["\n", "\r\n", r"\n"])
@pytest.mark.parametrize("lines", [[BEGIN, *BODY, END], [BEGIN, *BODY], [*BODY, END]], ids=["whole", "start", "end"])
def test_a_private_key_is_masked_even_when_cut_off(lines, gap):
    assert redact(f"Here: {gap.join(lines)}\nIs it valid?") == f"Here: {MASK}\nIs it valid?"


@pytest.mark.parametrize(
    "text",
    [
        "Reverted " + noise(40, "0123456789abcdef") + " and sha256:" + noise(64, "0123456789abcdef"),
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
    monkeypatch.setattr(redaction, "_known", set())
    assert redact("say plain words and act") == "say plain words and act"
    always_redact(["plain words", "", "act"])
    assert redact(redact("say plain words and act")) == f"say {MASK} and {MASK}"


PIECES = [*KEYS.values(), BEGIN, END, MASK, "password", "TOKEN", "secret", " is ", "--", "://", "bearer ", "a1b2c3d4"]
PIECES += ["otter", " as the ", "mysql -p", "密码", "| ", "curl -u a:", " for "]


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, *"=: \n\"'@.\\\u200b"]), max_size=14).map("".join))
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)
