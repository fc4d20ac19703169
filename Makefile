PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo older-mlflow test lint wheel bench

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,dask,postgres,tabicl]'
	$(BIN)/python -m compileall -q src
	touch $@

demo: setup
	$(BIN)/stackstudy demo

# Older releases of MLflow alone, which the tests put ahead of the installed one: a server, and the oldest allowed.
older-mlflow: .venv-mlflow/3.15.2 .venv-mlflow/3.17.2

.venv-mlflow/%: | setup
	rm -rf $@.part
	$(BIN)/pip install --quiet --no-deps --target $@.part mlflow==$* mlflow-skinny==$* mlflow-tracing==$*
	mv $@.part $@

test: setup older-mlflow
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: setup
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

.venv-peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	# Neither peer uses it, and a build that does not match torch breaks FLAML's import.
	.venv-peers/bin/pip uninstall --quiet --yes torchvision
	touch $@

# mlsurv needs an older pandas than the other peers.
.venv-survival-peers/.installed: benchmarks/peers/survival-requirements.txt
	$(PYTHON) -m venv .venv-survival-peers
	.venv-survival-peers/bin/pip install --quiet --requirement $<
	touch $@

bench: setup .venv-peers/.installed .venv-survival-peers/.installed
	$(BIN)/python benchmarks/accuracy.py $(BENCH_OPTIONS)
	$(BIN)/python benchmarks/number_tables.py
	$(BIN)/python benchmarks/accuracy.py --outcome number --folder build/numbers --fits stackstudy:12,autogluon:120
	$(BIN)/python benchmarks/survival.py
	$(BIN)/python benchmarks/survival.py --fits cox,mlsurv --tables veteran,cost,gbsg --splits 0
