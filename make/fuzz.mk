# libFuzzer on every parser, under ASan and UBSan. make fuzz-hostlist FUZZ_SECONDS=600 runs one for longer.

FUZZ_SECONDS ?= 120
FUZZ_TARGETS := assoc_mgr conf constraint hostlist jobcomp jobstats log names sacct_headerless sacct_json sacct_text \
	sacctmgr scontrol sql_dump submit_line values

# libFuzzer needs clang, so the layers with parsers are built apart from the rest.
FUZZ := $(BUILD)/fuzz
FUZZ_CXX = clang++-22 -std=c++23 $(CLANG_FLAGS) -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_FLAGS = -O1 -gline-tables-only -MMD -Isrc -isystem $(TOOLCHAIN)/include \
	-DTRESOR_VERSION='""' -D_GLIBCXX_ASSERTIONS -DSPDLOG_COMPILED_LIB -DSPDLOG_FMT_EXTERNAL
FUZZ_UNNEEDED := src/sources/following.cpp src/sources/slurm_commands/% src/sources/prometheus/% \
	$(addprefix src/sources/slurmdbd/,changes.cpp connection.cpp range_checksum.cpp session.cpp)
FUZZ_SOURCES := $(filter-out $(FUZZ_UNNEEDED),$(shell find src/base src/slurm src/model src/sources tests/fuzz -name '*.cpp'))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.cpp=$(FUZZ)/objects/%.o)

$(FUZZ)/common.pch: cmake/common.hpp $(TOOLCHAIN)/installed.lock
	@mkdir -p $(@D)
	@$(FUZZ_CXX) $(FUZZ_FLAGS) -fpch-instantiate-templates -x c++-header $< -o $@

$(FUZZ)/objects/%.o: %.cpp $(FUZZ)/common.pch
	@mkdir -p $(@D)
	@$(FUZZ_CXX) $(FUZZ_FLAGS) -include-pch $(FUZZ)/common.pch -c $< -o $@

$(FUZZ)/fuzzer: $(FUZZ_OBJECTS)
	@$(FUZZ_CXX) -fuse-ld=mold $^ -o $@ -L$(TOOLCHAIN)/lib -Wl,-rpath,$(TOOLCHAIN)/lib -larchive -lcrypto -lexpat -llz4 -lz -lfmt -lspdlog -lsimdjson -licuuc

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz: $(FUZZ_TARGETS:%=fuzz-%)

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZ)/fuzzer
	@tests/fuzz/run $(FUZZ) $* $(FUZZ_SECONDS)

-include $(FUZZ_OBJECTS:.o=.d)
