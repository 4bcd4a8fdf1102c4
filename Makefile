PYTHON ?= python3
BIN := .venv/bin
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
AXE := node_modules/axe-core/axe.min.js

unexport PYTHONDONTWRITEBYTECODE  # The tests start hundreds of processes.

.PHONY: run test test-lowest check bench pins

run: .venv/installed
	$(BIN)/gainwood serve $(ARGS)

test: .venv/installed-dev .venv-peers/installed $(AXE)
	$(BIN)/gainwood compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# Its kernels are kept apart. anyio's plugin, which no test uses, may be too old for pytest.
test-lowest: export NUMBA_CACHE_DIR = $(CURDIR)/.venv-lowest/kernels
test-lowest: .venv-lowest/installed .venv-peers/installed $(AXE)
	.venv-lowest/bin/gainwood compile
	.venv-lowest/bin/pytest -p no:anyio $(ARGS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

pins: $(BIN)/uv
	$(PIN) pyproject.toml --output-file requirements.txt
	$(PIN) pyproject.toml --output-file requirements-dev.txt --extra dev --constraint requirements.txt
	$(PIN) pyproject.toml --output-file requirements-cluster.txt --extra cluster --constraint requirements-dev.txt
	$(PIN) tests/peers/requirements.in --output-file tests/peers/requirements.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --requirement $< --editable .
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --requirement $<
	touch $@

# Other people's clients, whose pins conflict with ours.
.venv-peers/installed: tests/peers/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --quiet --python .venv-peers --requirement $<
	touch $@

# The accessibility checker of the page's tests.
$(AXE):
	npm install --silent --no-save --no-package-lock --ignore-scripts --prefix . axe-core@4.14.1

# Each dependency at its lower bound, and the newest tools that go with those.
.venv-lowest/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --requirement $<
	$(BIN)/uv pip freeze --quiet --python .venv-lowest > .venv-lowest/lowest.txt
	$(BIN)/uv pip install --quiet --python .venv-lowest --constraint .venv-lowest/lowest.txt --editable '.[dev]'
	touch $@
