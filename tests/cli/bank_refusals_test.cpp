// Where no limit would enforce a budget, push refuses for that project. tests/slurm checks the same on a real Slurm.
#include "support/bank_cli.hpp"

namespace tresor::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class BankRefusals : public BankCli {
protected:
  void mock_partition(const std::string& keys) const {
    mock_slurm("00:00:00", "limits,qos,safe",
               "QOS=part(3) UsageRaw=0 GrpTRESMins=cpu=9(0),gres/gpu=N(0) GrpTRESRunMins=cpu=N(0)\n");
    // Wraps that stand-in in one that also knows the partition.
    const std::string counters = read_file(m_program.scratch().path() / "scontrol");
    m_program.scratch().write("counters.sh", counters);
    mock("scontrol", fmt::format(R"(case "$*" in *partition*) echo 'PartitionName=cpu {}';; *) sh "{}" "$@";; esac)",
                                 keys, (m_program.scratch().path() / "counters.sh").string()));
  }

  void mock_accounting(const std::string& qos_of_ada, const std::string& grant_flags = "NoDecay") const {
    mock("sacctmgr",
         fmt::format(R"(case "$*" in *associations*) echo 'lab|chem|ada|{}';; *clusters*) printf 'far\nlab\n';;
*show*) printf 'normal||1\ngrant|{}|1\n';; esac)",
                     qos_of_ada, grant_flags));
  }

  void fund_grant() const {
    run("bank open g --qos grant");
    run("bank deposit g cpu=17 --period 2025");
  }

  void import_far(const std::string& as_of) const {
    m_program.import(k_bank_header + "far|1|cy|chem|normal|cpu|COMPLETED|2025-02-01T00:00:00|2025-02-01T00:00:00|"
                                     "2025-02-01T01:00:00|1-00:00:00|c1|cpu=10,gres/gpu=0,mem=1G,node=1|\n",
                     {"--as-of", as_of});
  }
};

TEST_F(BankRefusals, AQosLimitHidesThatOfAnAccountWhichMayUseIt) {
  fund_chem();
  mock_slurm("00:00:00");
  mock_accounting("grant,normal");
  EXPECT_THAT(refusal("bank push"), HasSubstr("can use the QOS grant, whose cpu limit Slurm enforces"));
  EXPECT_THAT(run("bank push --resource gpu"), HasSubstr("gres/gpu=4807"));

  // So does one that the same push would set.
  run("bank open g --qos grant");
  run("bank deposit g gpu=1");
  EXPECT_THAT(refusal("bank push --resource gpu"), HasSubstr("whose gres/gpu limit"));

  mock_accounting("normal");
  EXPECT_THAT(run("bank push chem"), HasSubstr("cpu=55100"));
  mock_slurm("00:00:00", "limits,safe");
  EXPECT_THAT(refusal("bank push chem"), HasSubstr("add qos to AccountingStorageEnforce"));
}

TEST_F(BankRefusals, APartitionsLimitHidesOthersWhereTheirJobsMayRun) {
  fund_chem();
  fund_grant();
  mock_partition("AllowAccounts=ALL AllowQos=ALL QoS=part");
  EXPECT_THAT(refusal("bank push"),
              AllOf(HasSubstr("chem is not pushed: in the partition cpu"), HasSubstr("OverPartQOS")));
  mock_accounting("normal", "NoDecay,OverPartQOS");
  EXPECT_THAT(run("bank push g"), HasSubstr("name=grant"));
  mock_partition("DenyAccounts=chem AllowQos=normal QoS=part");
  EXPECT_THAT(run("bank push"), AllOf(HasSubstr("name=grant"), HasSubstr("name=chem")));
  mock_partition("QoS=grant");
  EXPECT_THAT(refusal("bank push g"), HasSubstr("grant is the QOS of the partition cpu"));
}

TEST_F(BankRefusals, ABudgetOnTwoClustersIsDividedOrRefused) {
  fund_chem();
  mock_slurm("00:00:00");
  import_far("2025-02-09T00:00:00");
  EXPECT_THAT(refusal("bank push"), HasSubstr("lacks jobs of far"));
  EXPECT_THAT(refusal("bank close --period 2025-02"), HasSubstr("bank.retired_clusters"));
  m_program.scratch().write("store/tresor.toml", "[bank]\nretired_clusters = ['far']\n");
  EXPECT_THAT(run("bank push"), HasSubstr("cpu=54500"));

  m_program.scratch().write("store/tresor.toml", "");
  import_far("2025-03-01T00:00:00");
  EXPECT_THAT(refusal("bank push"), HasSubstr("[bank.shares]"));
  m_program.scratch().write("store/tresor.toml", "[bank.shares]\nlab = 1\nfar = 2\n");
  EXPECT_THAT(run("bank push"), HasSubstr("cpu=18500")); // A third of 900 hours, and the counter's 500 minutes.
  fund_grant();
  EXPECT_THAT(refusal("bank push g"), HasSubstr("one limit for both clusters"));
}

TEST_F(BankRefusals, TwoProjectsCannotShareTheLimitOfOneQos) {
  import(k_bank_jobs);
  import_far("2025-03-01T00:00:00");
  for (const std::string cluster : {"lab", "far"}) {
    run(fmt::format("bank open {0} --qos grant --cluster {0}", cluster));
    run(fmt::format("bank deposit {} cpu=5", cluster));
  }
  mock_slurm("00:00:00");
  EXPECT_THAT(refusal("bank push --apply"), HasSubstr("a push of far from far would overwrite"));
  EXPECT_THAT(calls("sacctmgr"), Not(HasSubstr("modify")));
}

TEST_F(BankRefusals, UnchargedSubAccountsAndMoneyAreNotEnforced) {
  fund_chem();
  mock_slurm("00:00:00");
  run("bank deposit chem money=0");
  run("bank push");
  run("bank deposit chem money=5");
  const ProcessResult priced = attempt("bank push");
  EXPECT_EQ(priced.exit_code, 1);
  EXPECT_THAT(priced.errors, HasSubstr("The money of chem is not pushed"));
  EXPECT_THAT(priced.output, HasSubstr("cpu=55100"));

  mock_slurm("00:00:00", "limits,qos",
             "ClusterName=lab Account=organic UserName= Partition= UsageRaw/Norm/Efctv=0/0/0 ParentAccount=chem(2) "
             "GrpTRESMins=cpu=N(0) GrpTRESRunMins=cpu=N(0)\n");
  EXPECT_THAT(refusal("bank push --resource cpu"), HasSubstr("the account organic is below chem"));
}

TEST_F(BankRefusals, AMonthOfMoneyWithoutAnyRateIsNotClosed) {
  fund_chem();
  run("bank deposit chem money=100 --period 2025");
  EXPECT_THAT(refusal("bank close --period 2025-01"), HasSubstr("no rate of money holds in that time"));
  run("bank rate money cpu=0.5 --from 2025-01-01");
  run("bank close --period 2025-01");
}

TEST_F(BankRefusals, AnImportOrBackupThatCannotBePrintedIsStillASuccess) {
  const std::string jobs = m_program.scratch().write("jobs.txt", k_bank_jobs);
  const std::string copy = m_program.scratch().path() / "copy";
  for (const Program::Words& words : {Program::Words{"import", jobs}, Program::Words{"backup", copy}}) {
    CommandLine command = m_program.command(words);
    command.words.insert(command.words.begin(), {"/bin/sh", "-c", R"(exec "$@" >/dev/full)", "sh"});
    const ProcessResult result = run_process(command);
    EXPECT_EQ(result.exit_code, 0) << words[0];
    EXPECT_THAT(result.errors, HasSubstr("The command succeeded, but cannot write the output"));
  }
}

TEST_F(BankRefusals, AnEntryThatCannotBePrintedIsStillASuccess) {
  fund_chem();
  for (const std::string line : {"bank deposit chem cpu=1", "sbank deposit -c lab -a chem -t 1"}) {
    CommandLine command = m_program.command(split_words(line));
    command.words.insert(command.words.begin(), {"/bin/sh", "-c", R"(exec "$@" >/dev/full)", "sh"});
    const ProcessResult result = run_process(command);
    EXPECT_EQ(result.exit_code, 0) << line;
    EXPECT_THAT(result.errors, HasSubstr("is posted, so do not repeat it"));
  }
  EXPECT_THAT(column(rows("bank balance --resource cpu"), "granted_seconds"), ElementsAre(hours(1002)));
}

} // namespace
} // namespace tresor::test
