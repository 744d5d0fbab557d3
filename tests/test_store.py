import resource

from conftest import HERE, eventually

COUNTING = "import time; print('run', file=open('count', 'a')); time.sleep(0.2)"


def executions(jaxrepro):
    count = jaxrepro.folder / "count"
    return len(count.read_text().split()) if count.exists() else 0


def test_two_commands_write_at_once(jaxrepro):
    flags = ("run", jaxrepro.script("print('x' * 9000); 1 / 0"), *HERE, "--repeat", 15)
    for process in [jaxrepro.start(*flags), jaxrepro.start(*flags)]:
        process.communicate()
    assert len({record["id"] for record in jaxrepro.stored()}) == 30


def test_resume_finishes_the_killed_sweep_and_not_an_earlier_one(jaxrepro):
    flags = ("run", jaxrepro.script(COUNTING), *HERE, "--repeat", 6, "--jobs", 1)
    jaxrepro(*flags, status=0)
    harness = jaxrepro.start(*flags)
    eventually(lambda: executions(jaxrepro) >= 9)
    harness.kill()
    harness.communicate()
    assert 8 <= len(jaxrepro.stored()) < 12

    assert len(jaxrepro(*flags, "--resume", "--json", status=0).lines) == 6
    assert len(jaxrepro.stored()) == 12
    done = executions(jaxrepro)
    assert done <= 13
    jaxrepro(*flags, "--resume", status=0)
    assert executions(jaxrepro) == done


def test_resume_reuses_only_the_same_experiment(jaxrepro):
    source = "import time; time.sleep(1.5)"
    assert jaxrepro.run(source, "--timeout", 0.5)["outcome"] == "hang"
    assert not jaxrepro.run(source, "--resume")["reused"]
    assert jaxrepro.run(source, "--resume")["reused"]
    assert not jaxrepro.run(source, "--resume", "--env", "A=1")["reused"]
    assert not jaxrepro.run(source, "--resume", env={"OMP_NUM_THREADS": "1"})["reused"]
    assert not jaxrepro.run("pass", "--resume")["reused"]


def test_a_torn_or_newer_line_costs_no_other(jaxrepro):
    jaxrepro.run("pass")
    (file,) = jaxrepro.results.glob("runs/*/*.jsonl")
    file.write_text(file.read_text() + '{"format":99}\n[]\n{"format":1,"id":"cut')
    jaxrepro.run("pass")
    result = jaxrepro("show", "--all", "--json", status=0)
    assert len(result.lines) == 2
    assert "2 line(s)" in result.stderr
    assert "newer jaxrepro" in result.stderr


def test_a_write_that_runs_out_of_room_leaves_whole_lines(jaxrepro):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    flags = ("run", jaxrepro.script("pass"), *HERE, "--repeat", 6, "--jobs", 1)
    result = jaxrepro(*flags, preexec_fn=limit_file_size, status=3)
    assert "Free some space" in result.stderr
    assert 0 < len(jaxrepro.stored()) < 6
    jaxrepro(*flags, "--resume", status=0)
    assert len(jaxrepro.stored()) == 6
