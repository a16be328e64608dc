# Needs Python 3.11 or later and make. Everything else is installed under .venv and .tools.
PYTHON ?= python3
BIN := .venv/bin
UV := .tools/uv/bin/uv
TORCH := torch==2.13.0
FROM_RECIPES := $(MAKE) triton-models && $(BIN)/python tests/golden/update.py

.PHONY: install lint test format stack bench drill proto triton-models wheel train papers clean

install: .venv/.installed

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv==0.14.0

# torch comes through pip, so that pip's settings can point at a CPU build in place of the default CUDA one.
.venv/.installed: pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --locked --inexact --compile-bytecode --python $(PYTHON) --extra cluster --extra bench --extra keye
	$(BIN)/python -m pip install --quiet $(TORCH)
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses=logical --maxprocesses=4 --dist=loadgroup

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# The whole platform on loopback, until Ctrl-C.
stack: install
	$(BIN)/python -m stack

# Every benchmark, with the stack.
bench: install
	$(BIN)/python -m stack.bench

# The long forms of the fault drill and of the watch on memory.
drill: install
	$(BIN)/python -m stack.drill
	$(BIN)/python -m stack.soak

proto: install
	$(BIN)/python proto/generate.py services

triton-models: install
	rm -rf triton_models deploy/jetson/triton_models
	$(BIN)/irisdex triton-models triton_models
	$(BIN)/irisdex triton-models deploy/jetson/triton_models --gpu

wheel: | $(UV)
	$(UV) build --wheel

# Rebuilds the shipped recipe from the research data in IRISDEX_DATA. Run it again to resume.
train: install
	$(BIN)/irisdex train "$${IRISDEX_DATA:?}"/*-train.csv --from-scratch --anonymous --out services/irisdex/recipes/default --work runs/default
	$(FROM_RECIPES)

# Reruns both papers' experiments on that data, and ships the recipes that they give. It resumes too.
papers: install
	for paper in yolo-lbp keye; do \
		$(BIN)/irisdex reproduce $$paper && cp runs/$$paper/recipe/* services/irisdex/recipes/$$paper || exit; \
	done
	$(FROM_RECIPES)

clean:
	rm -rf .venv .tools dist
