# make bench BENCH='core slurm' runs some of the benchmarks, and BENCH='--jobs 100000' all of them on less data.

BENCH ?=

.PHONY: bench
bench: all
	@cmake --build $(BUILD) --target bench-programs
	@python3 -B bench/main.py --bin $(BUILD)/bin --work $(BUILD)/bench $(BENCH)
