PYTHON ?= python3
JAX ?=
TARGET ?= callback_reenters_jax
ARGS ?=
GPU_PYTHON ?= python3

SAMPLE_RELEASES := 0.4.30,0.4.38,0.8.2,latest
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
UV := .tools/bin/uv

.PHONY: setup run-all run-founding gpu-check verify watch keep cluster bisect site pages index history fits test test-all lint bench clean

setup: $(READY)
	@$(BIN)/python -m jaxrepro.track.asv_plugin.offline

run-all: $(READY)
	@$(BIN)/jaxrepro run --jax '$(or $(JAX),$(SAMPLE_RELEASES))' $(ARGS)

run-founding: $(READY)
	@$(BIN)/jaxrepro run --tag founding --jax '$(or $(JAX),$(SAMPLE_RELEASES))' $(ARGS)

gpu-check: $(READY)
	@$(BIN)/python -m scripts.gpu_check --python '$(GPU_PYTHON)' $(ARGS)

verify: $(READY)
	@$(BIN)/jaxrepro verify $(ARGS)

watch: $(READY)
	@$(BIN)/jaxrepro watch $(if $(JAX),--jax '$(JAX)') $(ARGS)

keep: $(READY)
	@$(BIN)/jaxrepro keep $(ARGS)

cluster: $(READY)
	@$(BIN)/python -m scripts.cluster $(ARGS)

index: $(READY)
	@$(BIN)/python -m scripts.index

history: $(READY)
	@$(BIN)/python -m scripts.history $(if $(JAX),--jax '$(JAX)') $(ARGS)
	@$(BIN)/python -m scripts.index

fits: $(READY)
	@$(BIN)/python -m scripts.fits $(if $(JAX),--jax '$(JAX)') $(ARGS)

bisect: $(READY)
	@$(BIN)/jaxrepro bisect '$(TARGET)' $(if $(JAX),--jax '$(JAX)') $(ARGS)

pages: $(READY)
	@$(BIN)/asv publish
	@$(BIN)/jaxrepro report --out site

site: $(READY)
	@$(BIN)/asv publish
	@$(BIN)/jaxrepro report --out site --serve $(ARGS)

test: lint
	$(PYTEST) tests/quick $(ARGS)

test-all: test
	$(PYTEST) tests/full $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m scripts.bench $(ARGS)

clean:
	rm -rf .venv .tools

$(UV):
	@$(PYTHON) scripts/get_uv.py .tools

# Exporting the lock file, rather than syncing it, lets any index serve the same versions.
# uv does not read pip's settings, so a mirror is passed on.
$(READY): pyproject.toml uv.lock | $(UV)
	@echo 'Setting up .venv' >&2
	@$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv
	@$(UV) export --quiet --frozen --all-extras --no-hashes --python .venv -o .venv/locked.txt
	@UV_DEFAULT_INDEX="$$($(PYTHON) -I harness/jaxrepro/system/processes/indexes.py)" \
		$(UV) pip sync --quiet --python .venv .venv/locked.txt
	@$(BIN)/python -m compileall -q -j0 -x '/(tests?|mypy|mypyc)/' .venv/lib harness >/dev/null || true
	@touch $@
