# Every target does its own set-up, in .venv. It needs python3, make and a C compiler.
#
#   make         install, and compile what has changed
#   make run     run the quickstart sweep under mpiexec
#   make test    run the tests; ARGS="-k store" goes to pytest
#   make lint    check style and types
#   make bench   run the benchmarks beside their peers; ARGS names some of them
#   make clean   remove what was built, and keep results/

VERSION := $(shell cat .python-version)
# The interpreter that .venv is made from. If the machine lacks it, one is fetched.
PYTHON ?= python$(VERSION)
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
RANKS ?= 2
# The extra that brings an MPI to run, test and bench. MPI= leaves it out, for a cluster that has its own.
MPI = mpich

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
KERNEL_SOURCES := setup.py $(wildcard cython_ext/* cython_ext/*/*)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all run test lint bench clean venv-through-uv venv-through-conda
.NOTPARALLEL:

all: .venv/kernels.done

run test bench: $(MPI:%=.venv/extra-%.done)

run: all
	mpiexec -n $(RANKS) hpcevo run quickstart $(ARGS)

# Tests start thousands of processes. Where PYTHONDONTWRITEBYTECODE is set, each would compile the source anew.
test: all .venv/extra-test.done
	$(BIN)/python -m compileall -q hpcevo
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal $(ARGS)

lint: .venv/extra-lint.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint cython_ext/*/*.pyx cython_ext/*/*.pxd
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: all .venv/extra-test.done .venv/extra-bench.done
	$(BIN)/python -m tests.benchmarks $(ARGS)

clean:
	rm -rf .venv build dist *.egg-info hpcevo/kernels/*/

# An environment of another Python version is replaced, and so are the kernels that were built for it.
.venv/python-$(VERSION).done:
	rm -rf .venv build hpcevo/kernels/*/
	$(PYTHON) -m venv .venv || $(MAKE) venv-through-uv || $(MAKE) venv-through-conda
	@touch $@

# uv finds a Python that is installed under another name, or downloads one from GitHub.
# pyenv's python3 would fail in this folder, as it too reads .python-version.
venv-through-uv:
	@echo "Looking for Python $(VERSION) with uv."
	rm -rf .venv
	cd / && python3 -m venv "$(CURDIR)/build/uv"
	build/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
	build/uv/bin/uv run --no-project --isolated --python $(VERSION) python -m venv .venv

# For a site that mirrors conda-forge, but does not reach GitHub.
venv-through-conda:
	$(if $(CONDA),,$(error found no Python $(VERSION); install one, and name it as in `make PYTHON=/path/to/python`))
	@echo "Fetching Python $(VERSION) from conda-forge."
	rm -rf .venv
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.venv/base" --override-channels --channel conda-forge python=$(VERSION)
	.venv/base/bin/python -m venv .venv

.venv/tools.done: .venv/python-$(VERSION).done pyproject.toml
	$(PIP) $$($(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"])')
	HPCEVO_ISA=none $(PIP) --no-build-isolation --editable .
	@touch $@

.venv/extra-%.done: .venv/tools.done
	HPCEVO_ISA=none $(PIP) --no-build-isolation --editable '.[$*]'
	@touch $@

# pip would compile everything afresh each time. This keeps build/, and compiles only what has changed.
.venv/kernels.done: .venv/tools.done $(KERNEL_SOURCES)
	@echo "Compiling the kernels, which takes a few minutes the first time."
	$(if $(filter setup.py,$?),rm -rf build)
	$(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@
