"""The verdict names what went wrong first, and settings are in force or refused."""

import socket

import pytest

from conftest import HERE

NEEDS_X64 = "import jax\nassert jax.config.jax_enable_x64"
X64 = ("--set", "jax_enable_x64=true", "--jax", "0.4.38", "--json")


def test_an_exception_comes_before_the_hang_at_exit(jaxrepro):
    script = jaxrepro.script("""
        import queue, threading
        threading.Thread(target=queue.Queue().get).start()
        {}["learning_rate"]
    """)
    (found,) = jaxrepro("triage", script, *HERE, "--no-workarounds", "--json", status=0).lines
    assert (found["run"]["kind"], found["run"]["message"]) == ("exit", "KeyError: 'learning_rate'")
    assert '{}["learning_rate"]' in found["run"]["signature"]
    assert found["pattern"] == "raised-then-hung"


def test_a_callbacks_exception_is_on_the_first_line(jaxrepro):
    script = jaxrepro.script("""
        import jax
        jax.jit(lambda x: jax.pure_callback(lambda v: int("one"), x, x))(1.0).block_until_ready()
    """)
    for record in jaxrepro("run", script, "--jax", "0.4.38,latest", "--json", status=1).lines:
        assert "ValueError: invalid literal" in record["message"].partition("\n")[0]


@pytest.mark.parametrize("given", [(), ("--env", "XLA_FLAGS=--xla_cpu_enable_fast_math=false")])
def test_dying_on_a_flag_of_its_own_is_a_failure(jaxrepro, given):
    script = jaxrepro.script("""
        import os
        os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_gone_for_good=true"
        import jax; jax.devices()
    """)
    result = jaxrepro("run", script, "--jax", "0.4.38,latest", *given, "--json", status=1)
    for record in result.lines:
        assert record["outcome"] in ("crash", "error")
        assert "xla_gone_for_good" in record["signature"]


@pytest.mark.parametrize("command", ["PYTHONPATH=. python x64.py", "sh launch.sh"])
def test_an_option_reaches_a_python_whose_path_was_replaced(jaxrepro, command):
    jaxrepro.script(f"import helper\n{NEEDS_X64}", "x64.py")
    jaxrepro.script("", "helper.py")
    jaxrepro.script("export PYTHONPATH=$PWD\npython3 x64.py", "launch.sh")
    (record,) = jaxrepro("run", "--command", command, *X64, status=0).lines
    assert (record["settings"]["options"], record["notes"]) == ({"jax_enable_x64": True}, [])


@pytest.mark.parametrize("command", ["python -I x64.py", "python -c pass; python -E x64.py"])
def test_an_option_that_cannot_reach_it_is_refused(jaxrepro, command):
    jaxrepro.script(f"import jax, time; time.sleep(1)\n{NEEDS_X64}", "x64.py")
    assert "cannot reach" in jaxrepro("run", "--command", command, *X64, status=2).stderr
    assert jaxrepro.stored() == []


def test_an_option_that_was_never_set_is_not_recorded(jaxrepro):
    record = jaxrepro.run("pass", "--set", "jax_enable_x64=true")
    assert record["settings"]["options"] == {}
    assert "never imported jax" in record["notes"][0]


def test_a_proxy_does_not_reach_a_reproducer_and_is_named_for_a_script(jaxrepro):
    script = jaxrepro.script("""
        import jax, socket
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        jax.distributed.initialize(address, 1, 0, coordinator_bind_address=address)
    """)
    jaxrepro("run", jaxrepro.script("", "builds.py"), "--jax", "0.4.30,0.4.38", status=0)
    jaxrepro.env.pop("no_proxy", None)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        env = {"https_proxy": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        cure = ("rank_exits_before_collective", "--config", "skip_atexit", "--timeout", 60)
        jaxrepro("run", *cure, "--jax", "0.4.30,0.4.38", env=env, status=0)
        flags = (script, "--jax", "0.4.38", "--timeout", 5, "--json")
        (record,) = jaxrepro("run", *flags, env=env, status=1).lines
    assert "gRPC goes through https_proxy" in record["notes"][-1]
