# Tests against a real Slurm and MariaDB on loopback. They need root, and install Debian's packages if any is missing.
# make test-slurm SLURM_TESTS=test_sync.py runs one file.

SLURM_TESTS ?= test_*.py
LAB_PROGRAMS := slurmctld slurmd slurmdbd sacct mariadbd munged faketime ss

.PHONY: slurm-lab test-slurm
slurm-lab:
	@for program in $(LAB_PROGRAMS); do \
		PATH=/usr/sbin:/usr/bin command -v $$program >/dev/null || exec tests/lab/slurm-lab install; \
	done; ls /usr/lib/*/libnss_wrapper.so >/dev/null 2>&1 || tests/lab/slurm-lab install

test-slurm: all slurm-lab
	@cmake --build $(BUILD) --target fault-injector
	@TRESOR_BINARY=$(abspath $(TRESOR)) python3 -B tests/slurm/main.py '$(SLURM_TESTS)'
