PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest/bin
SNAKEMAKE_PLUGIN := integrations/snakemake-scheduler-plugin-graphsched
# Each core's process takes about 700 MB.
DEMO_CORES ?= $$($(BIN)/python -c "import loky; print(min(loky.cpu_count(only_physical_cores=True), 8))")

.PHONY: demo test lint docs lowest

demo: .venv/installed
	rm -rf runs/demo
	$(BIN)/graphsched train train/demo.toml --out runs/demo --threads $(DEMO_CORES)
	$(BIN)/graphsched compare workflow --model runs/demo --carbon-weight 0.75 --time-limit 2 \
		--methods search,policy,shuffled-edges,green-heft,heft,cpop,min-min,random
	$(BIN)/graphsched solve workflow --model runs/demo --carbon-weight 0.75 --method policy --plot runs/demo/gantt.png
	@echo "The Gantt chart is runs/demo/gantt.png"

# Over a hundred processes import the package, so its bytecode is written first, even under PYTHONDONTWRITEBYTECODE.
test: lint
	$(BIN)/python -m compileall -q graphsched
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build
	@echo "The manual is site/index.html"

# Tests the lower bounds of pyproject.toml. On Linux the oldest torch is a CUDA build of about 5 GB.
lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	$(LOWEST)/pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/uv pip install --quiet --python $(LOWEST)/python --resolution lowest-direct \
		--requirements pyproject.toml --extra dask --extra gym --extra ortools --extra tensorboard --extra uxsim
	$(LOWEST)/uv pip install --quiet --python $(LOWEST)/python --no-deps .
	for problem in workflow edge pricing timetable jobshop; do \
		$(LOWEST)/graphsched solve $$problem --iterations 20000 --out .venv-lowest/$$problem.csv \
			--plot .venv-lowest/$$problem.png || exit; \
	done
	$(LOWEST)/graphsched solve jobshop --method cpsat
	$(LOWEST)/graphsched train jobshop --updates 2 --out .venv-lowest/run

.venv/installed: pyproject.toml $(SNAKEMAKE_PLUGIN)/pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]' \
		--editable $(SNAKEMAKE_PLUGIN)
	touch $@
