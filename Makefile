PYTHON ?= python3
VENV ?= .venv
OLDEST := 9.0.0
VERSIONS ?= $(OLDEST) 9.14.0 9.27.2
HOST_TESTS ?= tests/host tests/examples/test_arrivals.py tests/audit/test_trace.py
IN_VENV := PATH="$(abspath $(VENV))/bin:$$PATH"
# Without bytecode, each Python that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo file-contract-audit programs test test-quick lint benchmarks
.PHONY: test-skipping test-crashes test-oldest test-rna-seq test-versions test-seams test-hosts
.PHONY: test-filesystems test-nfs test-slurm test-smb test-software test-users

demo: $(VENV)/.installed
	$(IN_VENV) python examples/demo/demo.py

file-contract-audit: $(VENV)/.installed
	$(IN_VENV) snakemake --profile audit

programs:
	PYTHON=$(PYTHON) tests/install_programs.sh

# Some tests need rights or a kernel that no package gives. The summary names each that was skipped.
test: programs $(VENV)/.dev .venv-crate/.ready
	$(IN_VENV) pytest -n auto -rfEs $(PYTEST_ARGS)

test-quick: programs $(VENV)/.dev
	$(IN_VENV) pytest -n auto --quick --ignore=tests/crashes $(PYTEST_ARGS)

lint: $(VENV)/.dev
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(IN_VENV) mypy
	$(IN_VENV) lint-imports --no-cache

test-skipping: $(VENV)/.dev
	cd tests && $(IN_VENV) python -m lineage.rebuilds 0 99 20

test-crashes: $(VENV)/.dev
	cd tests && $(IN_VENV) python -m crashes.matrix

test-versions: test-seams test-hosts

test-seams: .venv-seams/.ready
	.venv-seams/bin/python tests/every_release.py .venv-seams

test-hosts: programs $(VERSIONS:%=.venv-%/.ready)
	set -e; for version in $(VERSIONS); do .venv-$$version/bin/pytest -n auto $(HOST_TESTS); done

test-oldest:
	$(MAKE) test-hosts VERSIONS=$(OLDEST) \
		HOST_TESTS="tests/host/test_switching_on.py tests/host/test_interruption.py"

test-rna-seq: $(VENV)/.dev .venv-multiqc/bin/multiqc
	PYTHON=$(PYTHON) tests/install_programs.sh rna-seq
	PATH="$$PATH:$(abspath .venv-multiqc)/bin" $(VENV)/bin/pytest tests/examples/test_rna_seq.py

# The validator needs an older `rich` than import-linter. This rocrate has the context of RO-Crate 1.1.
.venv-crate/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet 'roc-validator==0.13.*' rocrate==0.13.0
	touch $@

.venv-multiqc/bin/multiqc:
	$(PYTHON) -m venv .venv-multiqc
	.venv-multiqc/bin/pip install --quiet multiqc

# The next six run as root. docs/guarantees.md lists the packages that each needs.
NODES := tests/sites/with_nodes.sh
NFS := tests/sites/with_kernel.sh $(NODES) tests/sites/with_nfs.sh
SMB := tests/sites/with_kernel.sh $(NODES) tests/sites/with_smb.sh
SLURM := tests/slurm/with_cluster.sh
ISOLATED := unshare --pid --mount-proc --fork --kill-child
SITE_TEST = pytest -p no:cacheprovider $(PYTEST_ARGS)

test-nfs: $(VENV)/.dev
	$(IN_VENV) $(NFS) $(SITE_TEST) tests/sites/test_nfs.py

test-smb: $(VENV)/.dev
	$(IN_VENV) $(SMB) $(SITE_TEST) tests/sites/test_smb.py

test-slurm: .venv-slurm/.ready
	$(NODES) $(SLURM) .venv-slurm/bin/$(SITE_TEST) tests/slurm/test_slurm.py

test-filesystems: $(VENV)/.dev
	$(IN_VENV) $(ISOLATED) $(SITE_TEST) tests/sites/test_filesystems.py

test-users: $(VENV)/.dev
	$(IN_VENV) $(ISOLATED) $(SITE_TEST) tests/sites/test_users.py

test-software: $(VENV)/.dev .venv-deployment/conda-meta
	PATH="$(abspath $(VENV))/bin:$$PATH:$(abspath .venv-deployment)/bin" \
		$(SITE_TEST) tests/sites/test_software.py

.venv-deployment/conda-meta:
	micromamba create --yes --quiet --prefix $(abspath $(@D)) \
		--override-channels --channel conda-forge apptainer conda

benchmarks: $(VENV)/.dev
	$(IN_VENV) python -m compileall -q snakemake_filecontract
	set -e; for script in benchmarks/bench_*.py; do $(IN_VENV) python $$script; done

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@

.venv-slurm/.ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[test]' snakemake-executor-plugin-slurm
	touch $@

.venv-seams/.ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable .
	touch $@

.venv-%/.ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[test]' snakemake==$*
	touch $@
