PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
REFERENCE := .venv-reference/bin

.PHONY: demo test lint setup opengl test-tools parity bench gpu-check

demo: setup
	$(BIN)/judge3d demo

# Each worker keeps to one core, which gets more done than two threads in one model do.
test: setup test-tools
	OMP_NUM_THREADS=1 LP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

parity: setup .venv-reference/installed
	JUDGE3D_REFERENCE_PYTHON=$(CURDIR)/$(REFERENCE)/python $(BIN)/pytest -s tests/models/test_imagereward.py

bench: setup .venv-pyrender/installed
	$(BIN)/python -m benchmarks.speed.quality_speed .venv-pyrender/bin/python $(DTYPES)
	$(BIN)/python -m benchmarks.speed.peak_memory

gpu-check: setup
	$(BIN)/python -m benchmarks.speed.gpu_check $(OPTIONS)

setup: .venv/installed opengl

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

APT_INSTALL = sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); $$sudo apt-get update -qq && $$sudo apt-get install -y -qq

# Linux needs EGL and Mesa, which pip cannot install. Elsewhere, `judge3d doctor` says what is missing.
opengl: .venv/installed
	@if command -v apt-get >/dev/null && ! $(BIN)/python -c \
		"import moderngl; moderngl.create_context(330, standalone=True, backend='egl')" 2>/dev/null; then \
		echo "Installing EGL and Mesa, for rendering without a screen."; \
		$(APT_INSTALL) libegl1 libgl1 libgl1-mesa-dri; \
	fi

# The pages are tested in a real browser, and the paper's tables with LaTeX. Without these, those tests skip.
test-tools:
	@if command -v apt-get >/dev/null && [ -z "$$(which chromium chromium-browser google-chrome)" ]; then \
		echo "Installing Chromium, for the tests of the pages."; \
		$(APT_INSTALL) chromium; \
	fi
	@if command -v apt-get >/dev/null && ! { command -v pdflatex && command -v pdftotext; } >/dev/null; then \
		echo "Installing LaTeX, for the tests of the paper's tables."; \
		$(APT_INSTALL) --no-install-recommends texlive-latex-base texlive-latex-recommended poppler-utils; \
	fi

# image-reward's training dependencies are left out.
.venv-reference/installed: tests/models/reference/requirements.txt
	$(PYTHON) -m venv .venv-reference
	$(REFERENCE)/pip install --quiet --requirement $<
	$(REFERENCE)/pip install --quiet --no-deps image-reward==1.5
	touch $@

# pyrender's pin of PyOpenGL breaks OSMesa.
.venv-pyrender/installed: benchmarks/speed/requirements-pyrender.txt
	@if command -v apt-get >/dev/null && ! dpkg -s libosmesa6 >/dev/null 2>&1; then $(APT_INSTALL) libosmesa6; fi
	$(PYTHON) -m venv .venv-pyrender
	.venv-pyrender/bin/pip install --quiet --requirement $<
	.venv-pyrender/bin/pip install --quiet --no-deps PyOpenGL==3.1.7
	touch $@
