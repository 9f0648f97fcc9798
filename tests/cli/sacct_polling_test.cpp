// The sacct drop-in on a store that follows a live cluster, whose own sacct is a script here.
#include "support/program.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::HasSubstr;

class SacctPolling : public testing::Test {
protected:
  void SetUp() override {
    m_tresor.set("PATH", m_tresor.scratch().path());
    m_tresor.set("TRESOR_NOW", "2025-01-02T00:00:00");
    m_tresor.import("JobID|JobIDRaw|Cluster|JobName|State|Submit|Start|End\n"
                    "1|1|c|a|COMPLETED|1735770000|1735770000|1735770100\n"
                    "2|2|c|a|RUNNING|1735770000|1735770000|Unknown\n"
                    "3_0|4|c|a|COMPLETED|1735770000|1735770000|1735770100\n"
                    "3_[1-2]|3|c|a|PENDING|1735770000|Unknown|Unknown\n"
                    "5|5|c|a|NODE_FAIL|1735770000|1735770000|1735775990\n",
                    {"--as-of", "2025-01-02T00:00:00"});
    install_sacct("echo \"live $1\"");
  }

  void follow() {
    install("sacct", R"(for word; do case $word in
      --version) echo 'slurm 22.05.8' ;;
      --delimiter=*) d=${word#*=}; echo "JobID${d}JobIDRaw${d}Cluster${d}State${d}Submit${d}Start${d}End" ;;
    esac; done)");
    install("sacctmgr", R"([ "$3" = cluster ] && echo c; exit 0)");
    m_tresor.output({"sync", "--sacct", "--since", "2025-01-01T23:59:00"});
    install_sacct("echo \"live $1\"");
    m_tresor.set("TRESOR_NOW", "2025-01-02T00:03:00");
  }

  void install_sacct(const std::string& script) const { install("sacct", script); }

  void install(const std::string& program, const std::string& script) const {
    std::filesystem::permissions(m_tresor.scratch().write(program, "#!/bin/sh\n" + script + "\n"),
                                 std::filesystem::perms::owner_all);
  }

  ProcessResult state(Program::Words words) const {
    words.insert(words.begin(), {"sacct", "-anPX", "-o", "State"});
    return m_tresor.run(words);
  }

  Program m_tresor;
};

TEST_F(SacctPolling, AsksSlurmOnlyWhatMayHaveChanged) {
  EXPECT_EQ(state({"-j", "2"}).output, "RUNNING\n") << "an imported history has no Slurm behind it";
  follow();
  for (const Program::Words& words : std::vector<Program::Words>{{"-j", "2"},
                                                                 {"-j", "1,9"},
                                                                 {"-j", "3"},
                                                                 {"-j", "3_1"},
                                                                 {"-j", "5"},
                                                                 {"-s", "R"},
                                                                 {"--name", "a", "-S", "now-2days"}}) {
    EXPECT_EQ(state(words).output, "live --clusters=c\n") << words[0] << " " << words[1];
  }
  EXPECT_EQ(state({"-j", "1,3_0"}).output, "COMPLETED\nCOMPLETED\n");
  EXPECT_THAT(state({"--name", "a", "-S", "2024-01-01"}).output, HasSubstr("RUNNING"));
}

TEST_F(SacctPolling, AnswersFromTheStoreAndSaysSoIfSlurmCannot) {
  follow();
  install_sacct("echo 'sacct: error: Problem talking to the database' >&2; exit 1");
  ProcessResult result = state({"-j", "2"});
  EXPECT_EQ(result.output, "RUNNING\n");
  EXPECT_THAT(result.errors, HasSubstr("Problem talking to the database', so this is the state at 2025-01-02T00:00"));

  install_sacct("exec " + m_tresor.command({}).words.front() + " sacct \"$@\"");
  result = state({"-j", "2"});
  EXPECT_EQ(result.output, "RUNNING\n");
  EXPECT_THAT(result.errors, HasSubstr("Slurm's own sacct is not on the PATH"));
}

} // namespace
} // namespace tresor::test
