"""Secrets in source are found by its syntax, and ordinary code is left alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import ROOT
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.privacy.source_secrets import secrets_in

SECRET = "Zq7madeUp41x"
PLACES = [
    'api_token: str = "§"',
    'PASSWORD     = "§"',
    "self.client.api_key = '§'",
    'user, password = "al", "§"',
    'token = "§"',
    'SERVICE_KEY = b"§"',
    'os.environ["WANDB_API_KEY"] = "§"',
    'os.environ.setdefault("HF_TOKEN", "§")',
    'x = os.getenv("OPENAI_API_KEY", "§")',
    'x = os.environ.get("HF_TOKEN", default="§")',
    'secret = os.environ.get("S") or "§"',
    'parser.add_argument("-k", "--api-key", type=str,\n    default="§", help="The key")',
    '@click.option("--password", default="§")\ndef main(password): pass',
    'flags.DEFINE_string("api_key", "§", "Where it logs")',
    'def connect(host, password="§", *, port=5):\n    pass',
    'def connect(*, auth_token: str = "§"):\n    pass',
    'def api_key():\n    return "§"',
    'class Settings:\n    secret: str = field(default="§")',
    'settings = {"größe": "é", "password": "§"}',
    'API_KEYS = ["§"]',
    'requests.get(url, auth=("al", "§"))',
    'requests.get(url, headers={"Authorization": "Bearer §"})',
    'session.auth = HTTPBasicAuth("al", "§")',
    'mine = "§"\nwandb.login(key=mine)',
    'huggingface_hub.login("§")',
    'password = f"{prefix}§"',
    'password = SecretStr("§")',
    'password = "§".encode()',
    'if a:\n    pass\nelif password == "§":\n    pass',
    'subprocess.run(["tool", "--token", "§"])',
    'os.system(f"tool --token § --steps {n}")',
    'print("api_key:", "§")',
    'connect("host=db user=al password=§ port=1")',
    'store = "AccountName=al;AccountKey=§;Protocol=https"',
    "# export WANDB_API_KEY=§",
    'x = 1  # password = "§"',
    '"""Run it as:\n\n    HF_TOKEN=§ python train.py\n"""',
    "%env SERVICE_KEY=§",
    'engine = connect(f"postgresql://{user}:§@{host}/runs")',
    'connect("UID=al;PWD=§;Port=1")',
    "%env HF_TOKEN §",
    "!tool upload --token § it's.csv",
    "!wandb login §",
    "found = !curl -s -u al:§ localhost",
    '%time login(password="§")',
    "%%bash\nPASSWORD=§\necho (",
    'def newer[T](x: T, password="§"): pass',
    'broken(password="§"',
]
ORDINARY = """
key = jax.random.key(0)
key, subkey = jax.random.split(key)
token = "<pad>"
eos_token, unk_token = "</s>", "[UNK]"
start_token = "<extra_id_0>"
next_token = "hello"
rows.sort(sort_key="name")
cache_key = "run-2024-01-01"
key = "params/MultiHeadDotProductAttention_0/kernel"
dtype_key, data_key = "bfloat16", "imagenet2012"
if key == "LayerNorm_0" or token == "[CLS]": pass
disable_pass = "simplify-fp-conversions"
api_key = os.environ["OPENAI_API_KEY"]
api_key = userdata.get("WANDB")
API_KEY_ENV = SECRET = "OPENAI_API_KEY"
password = getpass("Your password: ")
password_prompt = "Enter it here"
secret = open("vault/mine").read()
secret = os.path.join(home, "vault")
credentials = "service-account.json"
hf_token = ""
KINDS_OF_SECRET = {"file", "path"}
columns = ["username", "password", "email"]
parser.add_argument("--api-key", "-k", help="Your api_key: see the wiki")
parser.add_argument("--key", default="accuracy")
headers = {"Authorization": f"Bearer {given}"}
dsn = f"host=db password={password}"
login(token=hf_token)  # was: login(api_key=api_key), or password=args.password
def load(api_key):
    '''api_key: The key that is used.

    password: string
    '''
!tool --token $HF_TOKEN --password {password}
"""


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_hidden_and_nothing_else(place):
    source = place.replace("§", SECRET)
    assert {found.value for found in secrets_in(source)} == {SECRET}
    assert Scrubber().without_secrets(source) == place.replace("§", "<hidden>")


@pytest.mark.parametrize(
    ("source", "value", "shown"),
    [
        ('db_password = "open the door"', "open the door", 'db_password = "<hidden>"'),
        ('password = "ab"', "ab", 'password = "<hidden>"'),
        ('secret = "ab" + "cd"', "abcd", 'secret = "<hidden>" + "<hidden>"'),
        ('secret = ("ab"\n  "cd")', "abcd", 'secret = ("<hidden>\n<hidden>")'),
        (r'secret = "a\x62\\"', "ab\\", 'secret = "<hidden>"'),
        (
            'f("api_key = " + "Zq" + "7xyzzy")',
            "Zq7xyzzy",
            'f("api_key = " + "<hidden>" + "<hidden>")',
        ),
    ],
)
def test_any_spelling_of_a_string(source, value, shown):
    assert [found.value for found in secrets_in(source)] == [value]
    assert Scrubber().without_secrets(source) == shown


@pytest.mark.parametrize("line", ["%env KEY={}", "# export DB_PASSWORD={} && train"])
def test_a_variable_is_hidden_to_the_end_of_its_word(line):
    assert Scrubber().source(line.format("Zq,a(b)&c")) == line.format("<hidden>")


def test_a_password_that_is_a_plain_word_leaves_the_code_whole():
    scrub, code = Scrubber(variables={"DB_PASSWORD": "pass"}), 'if f("{0}"):  # {0}\n    pass'
    assert scrub.source(code.format("pass"), is_python=True) == code.format("<hidden>")


def test_ordinary_code_stays():
    assert Scrubber().without_secrets(ORDINARY) == ORDINARY


def test_our_own_programs_hold_none():
    folders = "repros", "timings", "tests/long_programs", "tests/rewrites", "scripts/bench"
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    assert len(files) > 100
    assert [(file.name, found) for file in files for found in secrets_in(file.read_text())] == []


@given(st.lists(st.sampled_from(ORDINARY.split("\ndef ")[0].split("\n")), max_size=6), st.data())
def test_the_lines_around_a_secret_do_not_matter(lines, data):
    at = data.draw(st.integers(0, len(lines)))
    place = data.draw(st.sampled_from(PLACES[:11])).replace("§", SECRET)
    source = "\n".join([*lines[:at], "!echo it's (", place, "x = é +", *lines[at:]])
    assert Scrubber().without_secrets(source) == source.replace(SECRET, "<hidden>")


@given(st.lists(st.sampled_from([*"\"'\\\n\r#(){}=:,+!% é", "password", "f", '"""', "Zq7"])))
def test_any_text_keeps_its_lines(pieces):
    source = "".join(pieces)
    assert Scrubber().without_secrets(source).count("\n") == source.count("\n")
