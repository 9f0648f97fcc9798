#include "support/bank_cli.hpp"

#include <csignal>

namespace tresor::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(BankCli, BalanceCountsRunningAndWaitingJobs) {
  fund_chem();
  import(k_bank_jobs +
         "lab|4|ada|chem|normal|gpu|RUNNING|2025-02-28T22:00:00|2025-02-28T22:00:00|Unknown|05:00:00|g1|"
         "cpu=2,gres/gpu=1,mem=1G,node=1|\n"
         "lab|5_[1-3]|ada|chem|normal|gpu|PENDING|2025-02-28T23:00:00|Unknown|Unknown|02:00:00|None assigned||"
         "cpu=4,gres/gpu=2,mem=1G,node=1\n");
  const auto balance = rows("bank balance chem");
  EXPECT_THAT(column(balance, "resource"), ElementsAre("cpu", "gpu"));
  EXPECT_THAT(column(balance, "used_seconds"), ElementsAre(hours(94), hours(22)));
  EXPECT_THAT(column(balance, "held_seconds"), ElementsAre(hours(6), hours(3)));
  EXPECT_THAT(column(balance, "available_seconds"), ElementsAre(hours(900), hours(75)));
  EXPECT_THAT(column(balance, "queued_seconds"), ElementsAre(hours(24), hours(12)));

  // At 22 GPU hours in 30 days, 78 last for 106 more. The CPU grant expires first, 306 days from now.
  EXPECT_THAT(column(balance, "runs_out_on"), ElementsAre("2025-12-15", "2025-06-15"));
  EXPECT_THAT(refusal("bank withdraw chem gpu=76"), HasSubstr("only 75 gpu hours available"));
  EXPECT_THAT(refusal("bank refund --job 4"), HasSubstr("has not finished"));
  EXPECT_THAT(column(rows("bank history chem --by month --resource gpu"), "remaining_seconds"),
              ElementsAre(hours(90), hours(78)));
}

TEST_F(BankCli, AWaitingJobNeedsNoSubmitTime) {
  import("JobID|Account|State|Start|End|Timelimit|AllocTRES|ReqTRES\n1|chem|PENDING|Unknown|Unknown|10:00:00||cpu=4\n");
  run("bank open chem --account chem");
  run("bank deposit chem cpu=100 --period 2025");
  EXPECT_THAT(column(rows("bank balance"), "queued_seconds"), ElementsAre(hours(40)));
}

TEST_F(BankCli, GrantsExpireAndCanBeExtendedOrMoved) {
  import(k_bank_jobs);
  run("bank open chem --account chem");
  run("bank open g --qos grant");
  run("bank deposit chem cpu=100 --period 2025-01");
  const JsonRow overdrawn = rows("bank balance chem").at(0);
  EXPECT_EQ(overdrawn.at("expired_seconds"), hours(80));
  EXPECT_EQ(overdrawn.at("available_seconds"), hours(-70));
  run("bank extend chem --to 2025-07-01");
  run("bank transfer chem g cpu=4");
  const auto grants = rows("bank grants");
  EXPECT_THAT(column(grants, "left_seconds"), ElementsAre(hours(6), hours(4)));
  EXPECT_EQ(grants.at(1).at("to"), "2025-07-01T00:00:00+00:00");
}

TEST_F(BankCli, RefundsEachAttemptOnce) {
  fund_chem();
  EXPECT_THAT(attempt("bank refund --node-fail --nodes c[2-9]").errors, HasSubstr("No job"));
  EXPECT_THAT(attempt("bank refund --node-fail").errors, HasSubstr("chem gets back 20 cpu hours"));
  EXPECT_THAT(attempt("bank refund --job 2").errors, HasSubstr("chem gets back 30 cpu hours"));
  EXPECT_THAT(refusal("bank refund --job 2"), HasSubstr("already refunded"));
  EXPECT_THAT(refusal("bank refund --job 3"), HasSubstr("charged to no project"));
  EXPECT_THAT(refusal("bank refund --job 99"), HasSubstr("no job 99"));
  import(k_bank_jobs + "lab|1|cy|chem|normal|cpu|FAILED|2025-02-20T00:00:00|2025-02-20T00:00:00|2025-02-20T01:00:00|"
                       "01:00:00|c1|cpu=5,mem=1G,node=1|\n");
  EXPECT_THAT(refusal("bank refund --job 1"), HasSubstr("several jobs"));
  run("bank refund --job 1 --period 2025-01");
  EXPECT_THAT(column(rows("bank balance"), "used_seconds"), ElementsAre(hours(5), "0"));
}

TEST_F(BankCli, RefundsNoArrayThatReusedTheId) {
  import("JobID|Account|Submit|Start|Elapsed|AllocCPUS\n"
         "1|chem|2025-01-01T00:00:00|2025-01-01T00:00:00|01:00:00|4\n"
         "1_1|chem|2025-02-01T00:00:00|2025-02-01T00:00:00|01:00:00|1\n"
         "1_2|chem|2025-02-01T00:00:00|2025-02-03T00:00:00|01:00:00|2\n");
  run("bank open chem --account chem");
  run("bank deposit chem cpu=10 --period 2025");
  EXPECT_THAT(refusal("bank refund --job 1"), HasSubstr("several jobs"));
  EXPECT_THAT(attempt("bank refund --job 1 --period 2025-02").errors, HasSubstr("chem gets back 3 cpu hours"));
}

TEST_F(BankCli, AClosedMonthStaysAndItsChangesFollow) {
  fund_chem();
  run("bank close --period 2025-01");
  const std::string january = "bank statement --period 2025-01 --by job --format json";
  const std::string frozen = run(january);
  import(k_bank_header +
         "lab|9|bo|chem|normal|cpu|COMPLETED|2025-01-05T00:00:00|2025-01-05T00:00:00|2025-01-05T01:00:00|"
         "01:00:00|c1|cpu=8,gres/gpu=0,mem=1G,node=1|\n");
  run("bank refund --job 1");
  EXPECT_EQ(run(january), frozen);
  const JsonRow february = rows("bank statement --period 2025-02").at(0);
  EXPECT_EQ(february.at("opening_seconds"), hours(980));
  EXPECT_EQ(february.at("charged_seconds"), hours(70));
  EXPECT_EQ(february.at("adjusted_seconds"), hours(8));
  EXPECT_EQ(february.at("refunded_seconds"), hours(40));
  EXPECT_EQ(february.at("closing_seconds"), hours(942));
  EXPECT_THAT(column(rows("bank statement --period 2025-02 --by user --resource cpu"), "used_seconds"),
              ElementsAre(hours(-20), hours(58)));
  EXPECT_THAT(refusal("bank deposit chem cpu=1 --from 2025-01-31"), HasSubstr("closed period"));
  EXPECT_THAT(refusal("bank rate su cpu=1 --from 2025-01-31"), HasSubstr("closed period"));
  EXPECT_THAT(refusal("bank close --period 2025-01"), HasSubstr("already closed"));
  EXPECT_THAT(refusal("bank close --period 2025-03"), HasSubstr("not over"));
}

TEST_F(BankCli, RatesAreDatedAndCanBeReplayed) {
  fund_chem();
  run("bank rate money cpu=0.01 gpu:a100=1.5 mem=0.001 --from 2025-01-01");
  run("bank rate money cpu=0.02 --partition cpu --from 2025-02-10T03:00");
  run("bank deposit chem money=100 gpu:a100=30 gpu:v100=5 --period 2025");
  const auto balance = rows("bank balance --resource gpu:a100,gpu:v100,money");

  // 60 CPU hours at 0.01 and 30 at 0.02, 20 GPU hours at 1.5, and 85 GiB-hours at 0.001.
  EXPECT_THAT(column(balance, "used_seconds"), ElementsAre(hours(20), "0", "112626"));
  EXPECT_EQ(balance.at(2).at("used_hundredths"), "3129");
  const JsonRow replay = rows("bank whatif money gpu:a100=2 --period 2025-02").at(0);
  EXPECT_EQ(replay.at("difference_hundredths"), "500");
}

TEST_F(BankCli, TakesAccountsAndQosInAnyCase) {
  import(k_bank_jobs + "lab|4|cy|BIO|normal|cpu|COMPLETED|2025-02-11T00:00:00|2025-02-11T00:00:00|2025-02-11T01:00:00|"
                       "1-00:00:00|c1|cpu=3,mem=1G,node=1|\n");
  run("bank open a --account Chem");
  run("bank open b --account BIO");
  run("bank open c --qos Grant");
  run("bank rate su cpu=1 cpu=2,qos=GRANT --period 2025");
  run("bank deposit a cpu=100 --period 2025");
  run("bank deposit b cpu=100 --period 2025");
  run("bank deposit c su=100 --period 2025");
  EXPECT_THAT(column(rows("bank balance"), "used_seconds"), ElementsAre(hours(90), hours(3), hours(14)));
  EXPECT_THAT(column(rows("bank quote -A CHEM -t 60"), "project"), ElementsAre("a"));
  EXPECT_EQ(rows("bank whatif su cpu=3,qos=Grant --period 2025-02 --project c").at(0).at("proposed_seconds"),
            hours(21));
}

TEST_F(BankCli, SaysWhenGpusAreUnknown) {
  import("JobID|Account|State|Start|End|AllocCPUS\n1|chem|COMPLETED|2025-02-01T00:00:00|2025-02-01T01:00:00|4\n");
  run("bank open chem --account chem");
  run("bank deposit chem cpu=10 gpu=10 mem=10 --period 2025");
  EXPECT_THAT(column(rows("bank balance"), "incomplete_jobs"), ElementsAre("0", "1", "1"));
  EXPECT_THAT(attempt("bank statement").errors, HasSubstr("The gpu charge of chem is incomplete: for 1 job"));
}

TEST_F(BankCli, SaysWhenAGrantIsOlderThanTheJobs) {
  import(k_bank_jobs);
  import(k_bank_accounts);
  run("bank open chem --account chem");
  run("bank deposit chem cpu=100 --from 2025-01-18");
  EXPECT_EQ(attempt("bank balance").errors, "");
  run("bank deposit chem gpu=100 --from 2025-01-17");
  for (const std::string line : {"bank balance", "bank statement", "bank close --period 2025-01"}) {
    EXPECT_THAT(attempt(line).errors, HasSubstr("starts on 2025-01-17, but no job of lab before 2025-01-31")) << line;
  }
}

TEST_F(BankCli, AGpuRateDoesNotMakeOtherJobsFree) {
  fund_chem();
  run("bank rate su gpu=2 --period 2025");
  run("bank deposit chem su=100 --period 2025");
  const JsonRow balance = rows("bank balance --resource su").at(0);
  EXPECT_EQ(balance.at("used_seconds"), hours(40));
  EXPECT_EQ(balance.at("incomplete_jobs"), "2");
  EXPECT_THAT(column(rows("bank statement --resource su --by job"), "incomplete_jobs"), ElementsAre("0", "1", "1"));
  run("bank rate su cpu=0 --period 2025");
  EXPECT_THAT(column(rows("bank balance --resource su"), "incomplete_jobs"), ElementsAre("0"));
}

TEST_F(BankCli, CountsAnIncompleteJobOnceOverSeveralMonths) {
  import("JobID|Account|State|Start|End|AllocCPUS\n1|chem|COMPLETED|2024-12-31T00:00:00|2025-02-02T00:00:00|4\n"
         "2|chem|COMPLETED|2025-02-03T00:00:00|2025-02-04T00:00:00|4\n");
  run("bank open chem --account chem");
  run("bank deposit chem gpu=10 --from 2024-12-31");
  EXPECT_THAT(attempt("bank close --period 2025-01").errors, HasSubstr("for 1 job,"));
  EXPECT_THAT(column(rows("bank statement --to 2025-02-01"), "incomplete_jobs"), ElementsAre("1"));
  EXPECT_THAT(column(rows("bank statement"), "incomplete_jobs"), ElementsAre("2"));
  EXPECT_THAT(attempt("bank statement --by job").errors, HasSubstr("for 2 jobs,"));
}

TEST_F(BankCli, AStatementTellsClustersApartButFollowsANewName) {
  const std::string header = "JobID|User|Account|State|Submit|Start|End|AllocCPUS\n";
  const std::string job = "1|ada|chem|COMPLETED|2025-01-31T23:00:00|2025-01-31T23:00:00|2025-02-01T01:00:00|";
  import(header + job + "4\n");
  run("bank open chem --account chem");
  run("bank deposit chem cpu=100 --period 2025");
  run("bank close --period 2025-01");
  import("Cluster|" + header + "lab|" + job + "4\n");
  import("Cluster|" + header + "far|" + job + "3\n");
  EXPECT_THAT(column(rows("bank statement --by job"), "used_seconds"), ElementsAre(hours(6), hours(8)));
  EXPECT_THAT(column(rows("bank statement --by job --period 2025-02"), "cluster"), ElementsAre("far", "lab"));
}

TEST_F(BankCli, QuotesAScriptOnTheDearestNodes) {
  fund_chem();
  import(
      "ClusterName=lab\nSelectType=select/cons_tres\nNodeName=g1 CPUs=16 RealMemory=64000 Gres=gpu:a100:4\n"
      "NodeName=g2 CPUs=32 RealMemory=64000 Gres=gpu:v100:2\nPartitionName=gpu Nodes=g[1-2] Default=YES MaxTime=600\n");
  const std::string script =
      m_program.scratch().write("job.sh", "#!/bin/sh\n#SBATCH -A chem -c 3 --gres=gpu:2\ntrue\n");
  EXPECT_THAT(column(rows("bank quote " + script), "cost_seconds"), ElementsAre(hours(30), hours(20)));
  EXPECT_THAT(column(rows("bank quote --exclusive -t 60 " + script), "cost_seconds"), ElementsAre(hours(32), hours(4)));
  EXPECT_THAT(refusal("bank quote -- --array=1-5 " + script), HasSubstr("chem lacks 20 gpu hours"));
  EXPECT_THAT(refusal("bank quote -A other -t 10"), HasSubstr("no project"));
}

TEST_F(BankCli, QuotesThePartitionsDefaultMemoryBeforeTheClusters) {
  import("ClusterName=lab\nDefMemPerCPU=1024\nNodeName=c1 CPUs=16 RealMemory=65536\n"
         "PartitionName=big Nodes=c1 DefMemPerNode=32768\nPartitionName=small Nodes=c1\n");
  run("bank open chem --account chem");
  run("bank deposit chem mem=100 --period 2025");
  EXPECT_THAT(column(rows("bank quote -A chem -t 60 -c 2 -p big"), "cost_seconds"), ElementsAre(hours(32)));
  EXPECT_THAT(column(rows("bank quote -A chem -t 60 -c 2 -p small"), "cost_seconds"), ElementsAre(hours(2)));
}

TEST_F(BankCli, RefusesNonsenseAndPostsARetryOnce) {
  run("bank open chem --account chem");
  EXPECT_THAT(refusal("bank deposit chem cpu=-5"), HasSubstr("negative"));
  EXPECT_THAT(refusal("bank deposit chen cpu=5"), HasSubstr("Did you mean 'chem'"));
  EXPECT_THAT(refusal("bank open other --account chem"), HasSubstr("already belongs to the project chem"));
  EXPECT_THAT(refusal("bank open other --qos a,b"), HasSubstr("cannot name"));
  run("bank deposit chem cpu=5 --id t1 --reason first");
  EXPECT_THAT(run("bank deposit chem cpu=5 --id t1"), HasSubstr("already posted"));
  EXPECT_THAT(refusal("bank deposit chem cpu=6 --id t1"), HasSubstr("used for something else"));
  EXPECT_THAT(column(rows("bank journal"), "reason"), ElementsAre("", "first"));
  EXPECT_THAT(column(rows("bank balance"), "available_seconds"), ElementsAre(hours(5)));
}

TEST_F(BankCli, ConcurrentAndKilledCommandsLoseNothing) {
  run("bank open chem --account chem");
  const FileLock import_lock(m_program.store() / "writer.lock", "an import", 0);
  const auto deposit = [](int number) { return fmt::format("bank deposit chem cpu=1 --id d{}", number); };
  std::vector<std::unique_ptr<Process>> processes;
  processes.reserve(12);
  for (int number = 0; number < 12; ++number) {
    processes.push_back(std::make_unique<Process>(m_program.command(split_words(deposit(number)))));
  }
  std::vector<int> unacknowledged;
  for (int number = 0; number < 12; ++number) {
    if (number % 3 == 2) {
      ::kill(processes[number]->id(), SIGKILL);
    }
    if (const int exit_code = processes[number]->wait().exit_code; exit_code != 0) {
      EXPECT_EQ(exit_code, 128 + SIGKILL);
      unacknowledged.push_back(number);
    }
  }
  for (const int number : unacknowledged) {
    run(deposit(number));
  }
  EXPECT_THAT(column(rows("bank balance"), "granted_seconds"), ElementsAre(hours(12)));
}

TEST_F(BankCli, ALostJournalIsNeverAnEmptyBank) {
  run("bank open chem --account chem");
  const Path journal = m_program.store() / "bank.sqlite";
  const std::string older = read_file(journal);
  run("bank deposit chem cpu=5");
  std::string flipped = read_file(journal);
  flipped[flipped.find("deposit")] ^= 1;
  for (const auto& [content, complaint] :
       std::map<std::string, std::string>{{older, "ends at entry 1"}, {flipped, "damaged"}, {"", "damaged"}}) {
    write_file(journal, content);
    EXPECT_THAT(refusal("bank balance"), HasSubstr(complaint));
  }
  std::filesystem::remove(journal);
  EXPECT_THAT(refusal("bank open other --account other"), HasSubstr("is missing"));
}

TEST_F(BankCli, PushAddsWhatRemainsToSlurmsCounter) {
  fund_chem();
  run("bank open g --qos grant");
  run("bank deposit g cpu=17 --period 2025");
  mock_slurm("00:00:00");
  const std::string account = "sacctmgr -i modify account where name=chem cluster=lab set "
                              "GrpTRESMins=cpu=55100,gres/gpu=4807\n";
  const std::string qos = "sacctmgr -i modify qos where name=grant set GrpTRESMins=cpu=510\n";
  EXPECT_EQ(run("bank push"), account + qos);
  EXPECT_THAT(calls("sacctmgr"), Not(HasSubstr("modify")));

  mock("sacctmgr", R"(case "$*" in *show*) echo 'grant|NoDecay|0.5';; *chem*) echo 'no access' >&2; exit 1;; esac)");
  const ProcessResult half = attempt("bank push --apply");
  EXPECT_EQ(half.exit_code, 1);
  EXPECT_EQ(half.output, qos);
  EXPECT_THAT(half.errors, testing::AllOf(HasSubstr("no access"), HasSubstr("applied 1 of 2")));
  EXPECT_THAT(calls("sacctmgr"), HasSubstr("[-i][modify][qos][where][name=grant][set][GrpTRESMins=cpu=510]\n"));
}

TEST_F(BankCli, AClosedPipeDoesNotCutAPushShort) {
  fund_chem();
  run("bank open g --qos grant");
  run("bank deposit g cpu=17 --period 2025");
  mock_slurm("00:00:00");
  EXPECT_EQ(m_program.run_unread({"bank", "push", "--apply"}).exit_code, 0);
  EXPECT_THAT(calls("sacctmgr"), testing::AllOf(HasSubstr("[name=chem]"), HasSubstr("[name=grant]")));
  EXPECT_THAT(column(rows("bank journal"), "command"), testing::Contains("push"));

  mock("sacctmgr", R"(case "$*" in *show*) echo 'grant|NoDecay|0.5';; *chem*) exit 1;; esac)");
  EXPECT_EQ(m_program.run_unread({"bank", "push", "--apply"}).exit_code, 1);
}

TEST_F(BankCli, PushRefusesAMeaninglessLimit) {
  fund_chem();
  mock_slurm("7-00:00:00");
  EXPECT_THAT(refusal("bank push --apply"), HasSubstr("PriorityDecayHalfLife=0"));
  mock_slurm("00:00:00", "associations");
  EXPECT_THAT(refusal("bank push --apply"), HasSubstr("AccountingStorageEnforce=associations,limits"));
  mock_slurm("00:00:00");
  run("bank deposit chem gpu:a100=1");
  EXPECT_THAT(refusal("bank push --apply"), HasSubstr("Add gres/gpu:a100 to AccountingStorageTRES"));
  m_program.set("TRESOR_NOW", "2025-03-01T02:00:00");
  EXPECT_THAT(refusal("bank push --apply"), HasSubstr("stale"));
  EXPECT_THAT(calls("sacctmgr"), Not(HasSubstr("modify")));
}

TEST_F(BankCli, OneSettingSaysWhenJobsAreStale) {
  m_program.import(k_bank_jobs, {"--as-of", "2025-02-28T21:00:00"});
  m_program.import(k_bank_accounts);
  run("bank open chem --account chem");
  run("bank deposit chem cpu=1000 --from 2025-01-31");
  mock_slurm("00:00:00");
  EXPECT_THAT(refusal("bank close --period 2025-02"), HasSubstr("lacks jobs of lab from 2025-02-28T21:00:00"));
  EXPECT_THAT(attempt("sbank balance statement -b chem").errors, HasSubstr("known up to 2025-02-28T21:00:00"));
  EXPECT_THAT(refusal("bank push"), HasSubstr("stale"));
  m_program.scratch().write("store/tresor.toml", "stale_after_minutes = 181\n");
  EXPECT_EQ(attempt("bank balance").errors, "");
  EXPECT_THAT(run("bank push"), HasSubstr("GrpTRESMins=cpu=55100"));
}

TEST_F(BankCli, AdoptsTheRoomThatSlurmHas) {
  import(k_bank_jobs);
  import(std::string(k_counters));
  EXPECT_THAT(attempt("bank adopt").errors, HasSubstr("The limit on node of account chem stays with Slurm"));
  EXPECT_EQ(run("bank adopt"), "");
  const auto balance = rows("bank balance");
  EXPECT_THAT(column(balance, "qos"), ElementsAre("grant"));
  EXPECT_THAT(column(balance, "available_seconds"), ElementsAre(std::to_string(390 * 60)));

  import("ClusterName=lab\nPriorityType=priority/multifactor\nPriorityDecayHalfLife=0\nAccountingStorageEnforce=safe\n"
         "NodeName=c1 CPUs=16\nPartitionName=cpu Nodes=c1\n");
  run("bank deposit grant cpu=1");
  EXPECT_EQ(run("bank push"), "sacctmgr -i modify qos where name=grant set GrpTRESMins=cpu=660\n");
  EXPECT_THAT(refusal("bank push --apply"), HasSubstr("cannot ask Slurm"));
}

TEST_F(BankCli, AlertsOnceForEachCrossing) {
  fund_chem();
  const std::string alerts = "bank alerts --threshold 10,20 --mail pi@example.org";
  EXPECT_EQ(m_program.run_unread({"bank", "alerts", "--threshold", "10,20"}).exit_code, 1);
  mock("sendmail", "exit 75");
  EXPECT_THAT(refusal(alerts), HasSubstr("tried again"));
  mock("sendmail", "cat >> \"$0.log\"");
  EXPECT_THAT(run(alerts), HasSubstr("chem has spent 20% of its 100 gpu hours"));
  EXPECT_THAT(calls("sendmail"),
              HasSubstr("[-i][--][pi@example.org]\nTo: pi@example.org\nSubject: chem has reached 20%"));
  EXPECT_EQ(run(alerts), "");
  run("bank deposit chem gpu=900");
  EXPECT_EQ(run(alerts), "");
  run("bank withdraw chem gpu=900 --grant 3");
  EXPECT_THAT(run(alerts), HasSubstr("20%"));
  EXPECT_THAT(m_program.run({"bank", "alerts", "--mail", "a@b\nBcc: c@d"}).errors, HasSubstr("no mail address"));
}

TEST_F(BankCli, SbankKeepsItsLayoutAndMendsItsFaults) {
  fund_chem();
  EXPECT_EQ(run("sbank balance statement -u ada"),
            "User           Usage |        Account     Usage | Account Limit Available (CPU hrs)\n"
            "---------- --------- + -------------- --------- + ------------- ---------\n"
            "ada *             40 |           CHEM        90 |         1,000       910\n"
            "bo                50 |           CHEM        90 |         1,000       910\n"
            "\n"
            "User           Usage |        Account     Usage | Account Limit Available (GPU hrs)\n"
            "---------- --------- + -------------- --------- + ------------- ---------\n"
            "ada *             20 |           CHEM        20 |           100        80\n");
  run("sbank deposit -c lab -a chem -t 100 -g 5");
  run("sbank refund job -j 1");
  EXPECT_THAT(refusal("sbank refund job -j 1"), HasSubstr("already refunded"));
  EXPECT_EQ(run("sbank balance statement -b chem"), "1050\n");
  EXPECT_EQ(run("sbank balance request -a chem -t 50"), "1000\n");
  EXPECT_THAT(refusal("sbank balance request -a chem -t 1051"), HasSubstr("does not fit"));

  mock("sbatch", "echo Submitted");
  const auto script = [&](const std::string& tasks) {
    return m_program.scratch().write("job.sh", "#!/bin/sh\n#SBATCH --account=chem -t 10:00:00 -n " + tasks + "\n");
  };
  EXPECT_THAT(refusal("sbank submit -s " + script("106")), HasSubstr("not submitted"));
  EXPECT_THAT(run("sbank submit -s " + script("105")), HasSubstr("Submitted"));
  run("sbank project expire -c lab -a chem");
  EXPECT_THAT(column(rows("bank balance"), "available_seconds"), ElementsAre("0", "0"));
}

TEST_F(BankCli, SbankKeepsAnAccountsHoursForEachCluster) {
  import(k_bank_jobs + "far|1|cy|chem|normal|cpu|COMPLETED|2025-02-11T00:00:00|2025-02-11T00:00:00|2025-02-11T01:00:00|"
                       "1-00:00:00|c1|cpu=3,mem=1G,node=1|\n");
  mock("sacctmgr", "");
  run("sbank project create -c lab -a chem");
  run("sbank project create -c far -a chem");
  run("sbank deposit -c far -a chem -t 7");
  EXPECT_EQ(run("sbank balance statement -c far -b chem"), "7\n");
  EXPECT_EQ(run("sbank balance statement -c lab -b chem"), "0\n");
}

TEST_F(BankCli, SbankWorksBeforeThereAreJobs) {
  EXPECT_EQ(run("sbank time calc -t 1-00:29:00"), "24\n");
  EXPECT_EQ(run("sbank time estimate -N 2 -c 8 -t 3"), "48\n");
  mock("sacctmgr", "");
  run("sbank project create -c lab -a chem");
  EXPECT_EQ(calls("sacctmgr"), "[-i][add][account][name=chem][cluster=lab]\n");
  EXPECT_THAT(refusal("sbank project userdel -c lab -a chem -u ada,bo"), HasSubstr("cannot name"));
  run("sbank deposit -c lab -a chem -t 7");
  EXPECT_EQ(run("sbank balance statement -b chem"), "7\n");
}

} // namespace
} // namespace tresor::test
