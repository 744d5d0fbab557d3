import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import HERE, KNOWS_RELEASE, ROOT
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.privacy.secrets import is_secret
from planted_secrets import leaks, text_of, write_everything


def test_no_planted_secret_is_in_any_file(tmp_path):
    files = {path.name: path for path in write_everything(tmp_path)}
    written = {"train.py.jsonl", "command.xml", "package.md", "report.json", "report.tar.gz"}
    assert written <= files.keys()
    assert "RuntimeError" in text_of(files["script.xml"])
    assert "split=train&token=<hidden>" in text_of(files["report.tar.gz"])
    assert "%env SERVICE_KEY=<hidden>" in text_of(files["report-2.md"])
    assert leaks(list(files.values())) == set()


@pytest.mark.parametrize(
    "name",
    ["HF_TOKEN", "OPENAI_APIKEY", "DB_PASS", "GITHUB_PAT", "AUTHORIZATION", "--api-key", "apiKey"],
)
def test_names_of_secrets(name):
    assert is_secret(name, "s3cr3t-value")


@pytest.mark.parametrize(
    "setting",
    [
        "TOKENIZERS_PARALLELISM=true",
        "--tokenizer=bert-base",
        "MAX_TOKENS=1000000",
        "--key=42",
        "--key=accuracy",
        "--disable-pass=fusion",
        "--signature=no_such_api",
        "--pad-token=[PAD]",
        "HF_TOKEN_PATH=/etc/token",
        "PATH=/usr/bin",
        "PWD=/srv",
        "XLA_FLAGS=--xla_disable_hlo_passes=constant_folding",
        "jax_legacy_prng_key=error",
    ],
)
def test_harmless_settings_stay(setting):
    assert Scrubber(words=[setting]).words([setting]) == [setting]


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'learning_rate'",
        "key=Array((), dtype=key<fry>) token: hello",
        "after-all.3 = token[] after-all(), pass: constant_folding",
        "Invalid api_key: please set one. Enter password: ",
        "    login(token=args.token, password=password)",
        "git+ssh://git@github.com/a/b",
    ],
)
def test_ordinary_output_stays(text):
    assert Scrubber().text(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "api_key = {}",
        "password   : {}",
        "Config(lr=0.1, db_password='{} and more')",
        "host=db user=al password={} port=5432",
        "AccountName=al;AccountKey={};EndpointSuffix=x",
        '    api_token: str = "{}"',
        "+ train --hf-token {} --steps 3",
        "env: SERVICE_KEY={}",
    ],
)
def test_a_printed_setting_is_hidden(text):
    expected = text.replace(" and more", "").format("<hidden>")
    assert Scrubber().text(text.format("Zq7printed1")) == expected


def test_a_short_secret_is_hidden_in_the_line_that_a_traceback_quotes(jaxrepro):
    record = jaxrepro.run('def connect(*login): 1 / 0\nconnect("--password", "Zq" "7")')
    assert '"--password", "<hidden>")' in record["output"]
    assert "Zq" not in json.dumps(record)


def test_a_secret_is_not_in_the_output_that_two_sides_differ_in(jaxrepro):
    source = (
        f'{KNOWS_RELEASE}password = "Zq-planted"\nprint(password, 2.0 if JAX < "0.4.33" else 5.0)'
    )
    flags = "--good", "0.4.31", "--bad", "0.4.33", "--releases", "none", "--no-workarounds"
    result = jaxrepro("triage", jaxrepro.script(source), *flags, "--json", status=0)
    assert result.lines[0]["symptom"] == "output"
    assert "Zq" not in result.stdout + (jaxrepro.folder / "triage/report.md").read_text()


@given(st.text(st.characters(min_codepoint=33, max_codepoint=0x17F), min_size=8), st.text())
def test_a_known_value_is_hidden_however_it_is_printed(value, around):
    scrub = Scrubber(variables={"MY_SECRET": f"s{value}"})
    for printed in (f"s{value}", repr(f"s{value}"), json.dumps(f"s{value}")):
        assert "<hidden>" in scrub.text(f"{around!a} {printed} {around!a}")


def test_source_that_runs_again_is_never_changed(jaxrepro):
    source = f'"""It fails."""\n{KNOWS_RELEASE}dev = sys.argv[1:]\n'
    source += 'assert JAX != "0.4.33" or dev != ["dev"] or not os.environ["MY_TOKEN"]\n'
    env, secret = {"LOGNAME": "dev"}, ("--env", "MY_TOKEN=Zq1planted")
    flags = ("--jax", "0.4.33", "--releases", "none", "--no-workarounds", *secret, "--", "dev")
    jaxrepro("triage", jaxrepro.script(source), *flags, env=env, status=0)
    assert source in (jaxrepro.folder / "triage/report.md").read_text()
    flags = ("--jax", "0.4.31..0.4.34", "--out", "corpus", "--name", "kept", *secret, "--json")
    (made,) = jaxrepro("new", "triage", *flags, env=env, status=0).lines
    written = (jaxrepro.folder / "corpus/kept.py").read_text()
    assert made["configs"][0]["expect"][0]["jax"] == "0.4.33"
    assert written.endswith(source)
    assert "Zq1planted" not in written


def test_a_reproducer_is_not_made_from_what_holds_a_secret(jaxrepro):
    script = jaxrepro.script('"""It fails."""\npassword = "Zq1planted"\n1 / 0')
    jaxrepro("triage", script, *HERE, status=0)
    assert "holds a secret" in jaxrepro("new", "triage", "--out", "corpus", status=2).stderr
    assert "holds a secret" in jaxrepro("new", script, "--out", "corpus", status=2).stderr
    flags = ("--out", "corpus", "--", "--token", "Zq1planted")
    script = jaxrepro.script('"""It fails."""', "plain.py")
    assert "holds a secret" in jaxrepro("new", script, *flags, status=2).stderr
    assert not list(jaxrepro.folder.glob("corpus/*"))


@pytest.mark.parametrize("shown", ["<checkout>/tests/conftest.py", "repros/arrays/pad_corners.py"])
def test_a_labelled_path_leads_back_to_its_file(tmp_path, monkeypatch, shown):
    monkeypatch.chdir(tmp_path)
    scrub, path = Scrubber(), str(ROOT / shown.removeprefix("<checkout>/"))
    assert (scrub.text(path), scrub.path_behind(shown)) == (shown, path)
    assert scrub.path_behind("train.py") == "train.py"
