PYTHON ?= python3
BIN := .venv/bin
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test check bench pins

run: .venv/installed
	$(BIN)/gainwood serve $(ARGS)

test: .venv/installed-dev .venv-peers/installed
	$(BIN)/gainwood compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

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
