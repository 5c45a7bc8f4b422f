PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# Compiling only the modules that get imported takes far less time than compiling all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo docs test test-slow parity parity-xla lint bench gpu-check

setup: $(READY)

$(READY): setup.py constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	$(BIN)/tf-curiosity --version
	touch $@

SEED ?= 0

demo: setup
	$(BIN)/tf-curiosity demo --seed=$(SEED)

docs: setup
	NO_MKDOCS_2_WARNING=1 TF_CPP_MIN_LOG_LEVEL=1 $(BIN)/mkdocs build --strict

test: setup
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup

# File by file: XLA never unmaps what it compiles, and Linux allows a process 65,530 mappings.
test-slow: setup
	@failed=0; $(MAKE) parity-xla || failed=1; \
	for file in $$(grep -rlw slow tests --include='test_*.py' | sort); do \
		$(BIN)/pytest --quiet --numprocesses=2 --dist=loadgroup -m slow $$file; \
		case $$? in 0|5) ;; *) failed=1;; esac; \
	done; exit $$failed

parity: setup
	$(BIN)/pytest --quiet tests/parity

# The forms that a GPU computes in, forced on the CPU.
parity-xla: setup
	TF_CURIOSITY_GPU_PATH=1 $(BIN)/pytest --quiet --numprocesses=2 tests/parity

gpu-check: setup
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[gpu,mujoco]'
	$(BIN)/python benchmarks/gpu_check.py
	$(BIN)/pytest --quiet tests/parity

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The libraries that the benchmarks compare with bring JAX and PyTorch, so they live apart.
.venv-peers/.ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet sbx-rl==0.28.0 'gymnasium[classic-control,mujoco]' ale-py opencv-python-headless
	touch $@

# Speed is stated as a ratio to that of this commit, the first release.
BASE ?= 4dd49b9

bench: setup .venv-peers/.ready
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[mujoco]'
	$(BIN)/python benchmarks/table.py $(BASE) .venv-peers/bin/python $(ROWS)
