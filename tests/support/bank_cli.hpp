// A small cluster, and stand-ins for Slurm's commands, for the tests of the bank's command line.
#pragma once

#include "base/text.hpp"
#include "support/program.hpp"

#include <gmock/gmock.h>

namespace tresor::test {

inline const std::string k_bank_header =
    "Cluster|JobID|User|Account|QOS|Partition|State|Submit|Start|End|Timelimit|NodeList|AllocTRES|ReqTRES\n";

// chem has used 90 CPU hours and 20 GPU hours, of which job 1 has 40 and 20 across the end of January.
inline const std::string k_bank_jobs =
    k_bank_header + "lab|1|ada|chem|normal|gpu|COMPLETED|2025-01-31T19:00:00|2025-01-31T19:00:00|2025-02-01T05:00:00|"
                    "1-00:00:00|g1|cpu=4,gres/gpu=2,gres/gpu:a100=2,mem=8G,node=1|\n"
                    "lab|2|bo|chem|normal|cpu|NODE_FAIL|2025-02-10T00:00:00|2025-02-10T00:00:00|2025-02-10T02:00:00|"
                    "1-00:00:00|c1|cpu=10,mem=1G,node=1|\n"
                    "lab|2|bo|chem|normal|cpu|COMPLETED|2025-02-10T02:00:00|2025-02-10T03:00:00|2025-02-10T06:00:00|"
                    "1-00:00:00|c2|cpu=10,mem=1G,node=1|\n"
                    "lab|3|cy|phys|grant|cpu|COMPLETED|2025-02-11T00:00:00|2025-02-11T00:00:00|2025-02-11T01:00:00|"
                    "1-00:00:00|c1|cpu=7,mem=1G,node=1|\n";

inline const std::string k_bank_accounts =
    "Cluster|Account|User|ParentName\nlab|root||\nlab|chem||root\nlab|phys||root\n";

inline std::string hours(int64_t count) {
  return std::to_string(count * 3600);
}

class BankCli : public testing::Test {
protected:
  BankCli() {
    // No test may reach a real Slurm or mail system.
    m_program.set("PATH", m_program.scratch().path());
    m_program.set("TRESOR_NOW", "2025-03-01T00:00:00");
  }

  static Program::Words split_words(const std::string& line) {
    const auto parts = words(line);
    return {parts.begin(), parts.end()};
  }
  std::string run(const std::string& line) const { return m_program.output(split_words(line)); }
  std::vector<JsonRow> rows(const std::string& line) const { return m_program.rows(split_words(line)); }
  ProcessResult attempt(const std::string& line) const { return m_program.run(split_words(line)); }

  std::string refusal(const std::string& line) const {
    const ProcessResult result = attempt(line);
    EXPECT_EQ(result.exit_code, 1) << line;
    return result.errors;
  }

  void import(const std::string& text) const { m_program.import(text, {"--as-of", "2025-03-01T00:00:00"}); }

  void fund_chem() const {
    import(k_bank_jobs);
    run("bank open chem --account chem");
    run("bank deposit chem cpu=1000 gpu=100 --period 2025");
  }

  // The program records its arguments, each in brackets, and then runs the body.
  void mock(const std::string& name, const std::string& body) const {
    const std::string script = fmt::format(
        "#!/bin/sh\nPATH=/usr/bin:/bin\nprintf '[%s]' \"$@\" >> \"$0.log\"\necho >> \"$0.log\"\n{}\n", body);
    std::filesystem::permissions(m_program.scratch().write(name, script), std::filesystem::perms::owner_all);
  }
  std::string calls(const std::string& name) const { return read_file(m_program.scratch().path() / (name + ".log")); }

  // scontrol prints the counters and `more_state` for anything but its configuration.
  void mock_slurm(const std::string& half_life, const std::string& enforce = "associations,limits,qos,safe",
                  std::string_view more_state = "") const {
    mock("scontrol", fmt::format(R"(if [ "$2" = config ]; then
  printf 'ClusterName = lab\nPriorityType = priority/multifactor\nPriorityDecayHalfLife = {}\n'
  printf 'AccountingStorageEnforce = {}\n'
else cat <<END
{}{}END
fi)",
                                 half_life, enforce, k_counters, more_state));
    mock("sacctmgr", R"([ "$2" = show ] && printf 'normal||1.000000\ngrant|NoDecay|0.500000\n'; exit 0)");
  }

  static constexpr std::string_view k_counters =
      "Current Association Manager state\n"
      "ClusterName=lab Account=chem UserName= Partition= ID=2 UsageRaw/Norm/Efctv=0/0/0 "
      "GrpTRESMins=cpu=N(500),node=9(1),gres/gpu=N(7) GrpTRESRunMins=cpu=N(0)\n"
      "QOS=grant(2) UsageRaw=0 GrpTRESMins=cpu=600(210),gres/gpu=N(0) GrpTRESRunMins=cpu=N(0)\n";

  Program m_program;
};

} // namespace tresor::test
