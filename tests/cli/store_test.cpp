// What the store promises: whole commits whatever fails, readers that stay right, and damage that is never silent.

#include "base/file.hpp"
#include "support/store_fixtures.hpp"

#include <cstdlib>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

namespace tresor::store_test {

namespace fs = std::filesystem;
using test::column;
using test::data_file;
using test::history;
using test::Program;
using test::replace_folder;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

void install_script(const Program& tresor, const std::string& name, const std::string& body) {
  fs::permissions(tresor.scratch().write(name, "#!/bin/sh\n" + body), fs::perms::owner_all);
}

// Runs the command on a mount that loses what is written to some of the store's files, and says so only afterwards.
void survive_late_errors(const Program& tresor, const Program::Words& command, const Program::Words& report,
                         const std::string& before, const std::string& after) {
  const Path saved = tresor.scratch().path() / "saved";
  auto files = command[0] == "bank" ? std::vector{"bank.sqlite", "bank.count"} : std::vector{"catalogue.sqlite"};
  if (command[0] == "import" || command[0] == "sync") {
    files.append_range(std::array{"-jobs.parquet", "-steps.parquet", ".txt"});
  }
  for (const std::string_view file : files) {
    SCOPED_TRACE(fmt::format("a quota on {} for {}", file, shell_text(command)));
    replace_folder(saved, tresor.store());
    const ProcessResult result = run_process(test::on_shared_mount(
        tresor, command,
        {{"MOUNT_QUOTA", fmt::format("*{}", file)}, {"MOUNT_QUOTA_BYTES", "1"}, {"MOUNT_LOCAL_LOCKS", "1"}}));
    const bool is_posted = file == "bank.count"; // That is written after the commit.
    EXPECT_EQ(result.exit_code, is_posted ? 0 : 1);
    EXPECT_TRUE(is_posted || result.errors.contains("Disk quota exceeded")) << result.errors;
    EXPECT_EQ(tresor.run(report).output, is_posted ? after : before);
  }
}

// Runs the command once for every write, sync and rename that it makes, and spoils that call. Each time the report
// must show the old state after an exit of 1 and the new one after 0, the store must verify, and running the command
// again must give the new state. The kinds of fault take turns, unless TRESOR_ALL_FAULTS asks for each at every call.
void survive_faults(const Program& tresor, const Program::Words& command, const Program::Words& report,
                    size_t first_kind = 0) {
  const std::vector<std::string> kinds{"kill", "ENOSPC", "kill", "EIO"};
  const Path saved = tresor.scratch().path() / "saved";
  replace_folder(tresor.store(), saved);
  const std::string before = tresor.run(report).output;
  tresor.output(command);
  const std::string after = tresor.output(report);
  ASSERT_NE(before, after);
  survive_late_errors(tresor, command, report, before, after);
  const size_t tries_for_each_call = std::getenv("TRESOR_ALL_FAULTS") != nullptr ? kinds.size() : 1;
  for (size_t turn = 0;; ++turn) {
    const std::string call = std::to_string(turn / tries_for_each_call + 1);
    const std::string& kind = kinds[(first_kind + turn) % kinds.size()];
    SCOPED_TRACE(fmt::format("{} at call {} of {}", kind, call, shell_text(command)));
    replace_folder(saved, tresor.store());
    CommandLine line = tresor.command(command);
    const Path injector = Path(line.words[0]).parent_path() / "fault-injector.so";
    line.environment.insert(line.environment.end(), {{"LD_PRELOAD", injector}, {"FAULT", kind}, {"FAULT_AT", call}});
    const ProcessResult result = run_process(line);
    if (!result.errors.contains("fault injected")) {
      EXPECT_GT(turn, 2U);
      return;
    }
    const std::string left = tresor.run(report).output;
    EXPECT_THAT(left, AnyOf(before, after));
    EXPECT_TRUE(result.exit_code != 0 || left == after);
    if (kind != "kill" && result.exit_code != 0) {
      EXPECT_EQ(result.exit_code, 1);
      EXPECT_EQ(left, before);
      EXPECT_THAT(result.errors, HasSubstr(kind == "EIO" ? "Input/output error" : "No space left on device"));
    }
    if (!left.empty()) {
      const ProcessResult verified = tresor.run({"verify"});
      EXPECT_EQ(verified.exit_code, 0) << verified.errors;
    }
    if (left != after || command[0] == "import" || command[0] == "sync") {
      tresor.output(command);
      EXPECT_EQ(tresor.output(report), after);
    }
  }
}

TEST(Faults, AFirstImportIsWholeOrAbsent) {
  const Program tresor;
  survive_faults(tresor, {"import", tresor.scratch().write("new", history(1, 5))}, {"jobs", "--steps"});
}

TEST(Faults, AnImportThatUpdatesAndCompactsIsWholeOrAbsent) {
  const Program tresor;
  tresor.import(history(1, 5) + history(6, 5, "RUNNING"));
  survive_faults(tresor, {"import", tresor.scratch().write("new", history(4, 5))}, {"jobs", "--steps"});
}

TEST(Faults, AnUndoIsWholeOrAbsent) {
  const Program tresor;
  tresor.import(history(1, 5));
  tresor.import(history(4, 5, "FAILED"));
  survive_faults(tresor, {"undo"}, {"jobs", "--steps"});
}

TEST(Faults, ASyncIsWholeOrAbsent) {
  Program tresor;
  tresor.set("TRESOR_NOW", "2025-04-02T00:00:00");
  tresor.set("PATH", tresor.scratch().path());
  tresor.import(history(1, 5) + history(6, 5, "RUNNING"), {"--cluster", "lab"});
  install_script(tresor, "sacctmgr", R"(case "$*" in *"show cluster"*) echo lab;; esac)");
  install_script(tresor, "sacct", "[ $1 = --version ] && echo slurm 22.05.8 && exit\nprintf '" + history(4, 7) + "'");
  survive_faults(tresor, {"sync", "--sacct", "--since", "2025-04-01"}, {"jobs", "--steps"}, 1);
}

TEST(Store, ASyncThatSeesFinishedJobsAgainLeavesTheirFile) {
  Program tresor;
  tresor.set("PATH", tresor.scratch().path());
  install_script(tresor, "sacctmgr", R"(case "$*" in *"show cluster"*) echo lab;; esac)");
  const auto sync = [&](const std::string& now, std::string_view state) {
    tresor.set("TRESOR_NOW", now);
    install_script(tresor, "sacct",
                   "[ $1 = --version ] && echo slurm 22.05.8 && exit\nprintf '" + history(1, 3, state) + "'");
    tresor.output({"sync", "--sacct", "--since", "2025-03-01"});
    return data_file(tresor.store(), "-jobs.parquet");
  };
  const Path first = sync("2025-03-01T09:10:00", "COMPLETED");
  EXPECT_EQ(sync("2025-03-01T09:15:00", "COMPLETED"), first);
  EXPECT_NE(sync("2025-03-01T09:20:00", "FAILED"), first);
  EXPECT_THAT(column(tresor.rows({"jobs"}), "state"), ElementsAre("FAILED", "FAILED", "FAILED"));
}

TEST(Faults, EachBankEntryIsWholeOrAbsent) {
  Program tresor;
  tresor.set("TRESOR_NOW", "2025-04-02T00:00:00");
  tresor.set("PATH", tresor.scratch().path());
  const std::string counter = "QOS=grant(2) UsageRaw=0 GrpTRESMins=cpu=600(210) GrpTRESRunMins=cpu=N(0)";
  tresor.import(history(1, 5), {"--cluster", "lab", "--as-of", "now"});
  tresor.import("Current Association Manager state\n" + counter + "\n", {"--as-of", "now"});
  install_script(tresor, "scontrol",
                 "[ $2 = config ] && printf 'ClusterName=lab\\nAccountingStorageEnforce=safe\\n' || echo '" + counter +
                     "'");
  install_script(tresor, "sacctmgr", "echo 'grant|NoDecay|1'");

  // These all make the same calls, so starting each with another kind of fault tries every kind at every call.
  size_t first_kind = 0;
  for (const Program::Words& command : std::vector<Program::Words>{
           {"bank", "open", "a", "--account", "optics"},
           {"bank", "deposit", "a", "cpu=100", "--period", "2025"},
           {"bank", "alerts", "--threshold", "1"},
           {"bank", "adopt"},
           {"bank", "withdraw", "a", "cpu=1"},
           {"bank", "transfer", "a", "grant", "cpu=2"},
           {"bank", "push", "grant", "--apply"},
           {"bank", "extend", "a", "--to", "2026-06-01"},
           {"bank", "rate", "su", "cpu=2", "--from", "2025-01-01"},
           {"bank", "refund", "--job", "1"},
           {"bank", "close", "--period", "2025-03"},
       }) {
    survive_faults(tresor, command, {"bank", "journal", "--format", "json"}, first_kind++);
  }
}

// The two rounds together kill it at every call.
TEST(Faults, InvoicesAreNumberedWithoutGapsOrDoubles) {
  Program tresor;
  tresor.set("TRESOR_NOW", "2025-05-02T00:00:00");
  tresor.set("PATH", tresor.scratch().path());
  tresor.import(history(1, 5), {"--as-of", "now"});
  tresor.output({"bank", "rate", "money", "cpu=2", "--from", "2025-01-01"});
  tresor.output({"bank", "open", "a", "--account", "optics"});
  tresor.output({"bank", "terms", "a", "--payer", "Optics", "--from", "2025-01-01"});
  survive_faults(tresor, {"bank", "invoice", "--period", "2025-03", "--issue"}, {"bank", "invoices", "--annex", "job"},
                 0);
  tresor.output({"bank", "refund", "--job", "1"});
  survive_faults(tresor, {"bank", "invoice", "--period", "2025-04", "--issue"}, {"bank", "invoices", "--annex", "job"},
                 1);
  EXPECT_THAT(column(tresor.rows({"bank", "invoices"}), "number"), ElementsAre("1", "2"));
}

TEST(Store, ALongReaderKeepsItsFilesWhileAWriterReplacesThem) {
  const Program tresor;
  std::string months; // More files than a reader opens ahead.
  for (int month = 4; month <= 8; ++month) {
    months += fmt::format("800{0}|ada|optics|COMPLETED|{1}:00|{1}:00|{1}:01|00:00:01|cpu=1\n", month,
                          fmt::format("2025-0{}-01T08:00", month));
  }
  tresor.import(history(1, 4000) + months +
                "9000|ada|optics|RUNNING|2025-09-01T08:00:00|2025-09-01T08:00:00|Unknown|01:00:00|cpu=1\n");
  const Program::Words listing{"jobs", "--steps", "--format", "json"};
  const std::string before = tresor.output(listing);
  const auto files = [&] { return std::distance(fs::directory_iterator(tresor.store() / "data"), {}); };
  const auto files_before = files();

  Process reader(tresor.command(listing)); // It stalls on its full pipe, before it opens the last file.
  char first = 0;
  ASSERT_EQ(reader.read(&first, 1), 1U);
  tresor.import(history(4001, 1) +
                "9000|ada|optics|RUNNING|2025-09-01T08:00:00|2025-09-01T08:00:00|Unknown|02:00:00|cpu=1\n");
  EXPECT_GT(files(), files_before);
  EXPECT_TRUE(first + reader.wait().output == before);

  tresor.import(history(4002, 1));
  EXPECT_EQ(files(), files_before + 2); // For an undo, the jobs and steps that this import replaced.
}

TEST(Store, ASecondWriterSaysWhoHoldsTheLockAndOthersGoOn) {
  Program tresor;
  tresor.import(history(1, 1));
  const FileLock lock(tresor.store() / "writer.lock", "a long import", 0);
  tresor.set("TRESOR_LOCK_WAIT", "0");
  EXPECT_THAT(tresor.run({"import", "-"}, history(2, 1)).errors,
              HasSubstr(fmt::format("held by 'a long import' (process {}", ::getpid())));
  tresor.output({"bank", "open", "a", "--account", "optics"});
  tresor.output({"backup", tresor.scratch().path() / "copy"});
  EXPECT_THAT(column(tresor.rows({"jobs"}), "job_id"), ElementsAre("1"));
}

TEST(Store, ASecondWriterWaitsItsTurn) {
  const Program tresor;
  tresor.import(history(1, 1));
  auto lock = std::make_unique<FileLock>(tresor.store() / "writer.lock", "a long import", 0);
  Process second(tresor.command({"import", tresor.scratch().write("new", history(2, 1))}));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  EXPECT_THAT(column(tresor.rows({"jobs"}), "job_id"), ElementsAre("1"));
  lock.reset();
  EXPECT_EQ(second.wait().exit_code, 0);
  EXPECT_THAT(column(tresor.rows({"jobs"}), "job_id"), ElementsAre("1", "2"));
}

TEST(Store, DamageIsNamedAndABackupRestores) {
  const Program tresor;
  tresor.import(history(1, 50));
  tresor.output({"bank", "open", "a", "--account", "optics"});
  const Path backup = tresor.scratch().path() / "backup";
  tresor.output({"backup", backup});
  EXPECT_EQ(fs::status(tresor.store()).permissions(), fs::perms(0700));
  const auto flip = [](const Path& path) {
    std::string bytes = read_file(path);
    bytes[bytes.size() / 3] ^= 1;
    write_file(path, bytes);
  };
  const auto halve = [](const Path& path) { fs::resize_file(path, fs::file_size(path) / 2); };
  const auto lose = [](const Path& path) { fs::remove(path); };
  for (const auto& [file, report] : std::vector<std::pair<Path, Program::Words>>{
           {data_file(tresor.store(), "-jobs.parquet"), {"usage"}},
           {data_file(tresor.store(), "-steps.parquet"), {"jobs", "--steps"}},
           {tresor.store() / "catalogue.sqlite", {"usage"}},
           {tresor.store() / "bank.sqlite", {"bank", "balance"}},
       }) {
    for (const auto& spoil : std::vector<std::function<void(const Path&)>>{flip, halve, lose}) {
      spoil(file);
      for (const Program::Words& command : {report, Program::Words{"verify"}}) {
        const ProcessResult result = tresor.run(command);
        EXPECT_EQ(result.exit_code, 1);
        EXPECT_THAT(result.errors,
                    testing::AllOf(HasSubstr(file.filename()), AnyOf(HasSubstr("restore"), HasSubstr("Restore"))));
      }
      replace_folder(backup, tresor.store());
    }
  }
  tresor.output({"verify"});
  EXPECT_THAT(column(tresor.rows({"usage"}), "cpu_seconds"), ElementsAre("180000"));
  EXPECT_EQ(tresor.rows({"bank", "journal"}).size(), 1U);
}

TEST(Store, ASpoiltSummaryStopsNeitherABackupNorAnotherClustersImport) {
  const Program tresor;
  tresor.import(history(1, 1), {"--cluster", "one"});
  const Path summary = data_file(tresor.store(), ".txt");
  fs::remove(summary);
  tresor.output({"backup", tresor.scratch().path() / "lost"});
  write_file(summary, "spoilt\n");
  tresor.output({"backup", tresor.scratch().path() / "spoilt"});
  EXPECT_EQ(tresor.run({"verify"}).exit_code, 1);
  tresor.import(history(1, 1), {"--cluster", "two"});
  EXPECT_EQ(tresor.run({"verify"}).exit_code, 0);
  EXPECT_FALSE(fs::exists(summary));
}

TEST(Store, ItsPathIsNoPatternForItsNeighbours) {
  Program tresor;
  int jobs = 0;
  for (const char* name : {"s1", "s[1]", "s?", "s*"}) {
    SCOPED_TRACE(name);
    tresor.set("TRESOR_STORE", tresor.scratch().path() / name);
    tresor.import(history(1, ++jobs));
    EXPECT_THAT(column(tresor.rows({"usage"}), "jobs"), ElementsAre(std::to_string(jobs)));
  }
  EXPECT_THAT(column(tresor.rows({"sql", "SELECT count(*) AS n FROM steps"}), "n"), ElementsAre("4"));
}

// Ten CPUs, from 2025-03-01T00:00:00Z.
constexpr std::string_view k_registration = R"sql(
INSERT INTO tres_table (id, type, name, creation_time) VALUES (1, 'cpu', '', 1);
INSERT INTO c_event_table (node_name, time_start, time_end, state, tres) VALUES ('', 1740787200, 0, 0, '1=10');
)sql";

std::string slurm_seconds(const Program& tresor, int hour, const std::string& columns) {
  return tresor.output({"sreport", "-nP", "-t", "seconds", "cluster", "util", "format=" + columns,
                        fmt::format("start=2025-03-01T{:02}:00", hour),
                        fmt::format("end=2025-03-01T{:02}:00", hour + 1)});
}

TEST(Summaries, AWaitEndsWithTheRunWhateverColumnsTheSourceLacks) {
  const Program tresor;
  tresor.import(std::string(k_registration));
  tresor.import("JobID|State|Eligible|End|Elapsed|ReqCPUS|AllocTRES\n"
                "1|COMPLETED|2025-03-01T02:00:00|2025-03-01T08:00:00|01:00:00|1|cpu=1\n",
                {"--as-of", "2025-03-02"});
  EXPECT_EQ(slurm_seconds(tresor, 2, "alloc,idle"), "0|32400\n");
  EXPECT_EQ(slurm_seconds(tresor, 7, "alloc,idle"), "3600|32400\n");
  tresor.import("JobID|State|Submit|Eligible|Elapsed|ReqCPUS|AllocTRES\n"
                "2|COMPLETED|2025-03-01T06:00:00|2025-03-01T06:00:00|01:00:00|1|cpu=1\n",
                {"--as-of", "2025-03-02"});
  EXPECT_EQ(slurm_seconds(tresor, 20, "alloc,idle"), "0|36000\n");
}

TEST(Summaries, AJobIsBusyInAnOutageThatHoldsShorterOnes) {
  const Program tresor;
  tresor.import(std::string(k_registration) +
                    "INSERT INTO c_event_table (node_name, time_start, time_end, state, tres) VALUES "
                    "('', 1740787300, 1740823200, 1, '1=10'), ('', 1740787400, 1740787500, 1, '1=10'), "
                    "('', 1740787600, 1740787700, 1, '1=10'), ('', 1740787800, 1740787900, 1, '1=10');\n",
                {"--as-of", "2025-03-02"});
  // While it is suspended, its CPU is neither allocated nor down.
  tresor.import("JobID|State|Submit|Start|End|Elapsed|Suspended|AllocTRES\n"
                "1|COMPLETED|2025-03-01T08:00:00|2025-03-01T08:00:00|2025-03-01T09:00:00|00:30:00|00:30:00|cpu=1\n");
  EXPECT_EQ(slurm_seconds(tresor, 8, "alloc,down"), "1800|32400\n");
}

TEST(Store, ANewerFormatIsRefused) {
  const Program tresor;
  tresor.import(history(1, 1));
  std::string catalogue = read_file(tresor.store() / "catalogue.sqlite");
  catalogue[63] = 99; // SQLite's user_version.
  write_file(tresor.store() / "catalogue.sqlite", catalogue);
  EXPECT_THAT(tresor.run({"usage"}).errors, HasSubstr("has format 99"));
  EXPECT_THAT(tresor.run({"import", "-"}, history(2, 1)).errors, HasSubstr("use a newer tresor"));
}

TEST(Store, IsTheDefaultForAUserWhoseHomeItIs) {
  Program tresor;
  tresor.import(history(1, 3));
  tresor.set("TRESOR_STORE", "");
  tresor.set("XDG_DATA_HOME", "");
  tresor.set("HOME", tresor.store());
  tresor.import(history(4, 1));
  EXPECT_EQ(tresor.rows({"usage", "--store", tresor.store()}).at(0).at("jobs"), "4");
  EXPECT_FALSE(std::filesystem::exists(tresor.store() / ".local"));
}

TEST(Store, ReadPermissionIsEnoughForEveryReport) {
  const Program tresor;
  tresor.output({"import", "--cluster", "hist", tresor.scratch().write("jobs", history(1, 3)),
                 test::project_file("examples/slurm.conf")});
  tresor.import(
      "Current Association Manager state\nQOS=grant(2) UsageRaw=0 GrpTRESMins=cpu=N(0) GrpTRESRunMins=cpu=N(0)\n");
  tresor.output({"bank", "open", "a", "--account", "optics"});
  tresor.output({"bank", "deposit", "a", "cpu=100", "--from", "2025-01-01"});
  run_process({{"chmod", "-R", "a-w", tresor.store()}});
  const auto run_without_privilege = [&](const Program::Words& call) {
    CommandLine line = tresor.command(call);
    if (::geteuid() == 0) {
      line.words.insert(line.words.begin(), {"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"});
    }
    return run_process(line);
  };
  EXPECT_THAT(run_without_privilege({"import", tresor.scratch().path() / "jobs"}).errors,
              HasSubstr("Permission denied"));
  for (const Program::Words& call : std::vector<Program::Words>{
           {"status"},
           {"usage"},
           {"jobs", "--sort", "user"},
           {"job", "1"},
           {"nodes"},
           {"utilization"},
           {"features"},
           {"waits"},
           {"efficiency"},
           {"doctor"},
           {"reconcile", "--against", "counters", "--by", "qos"},
           {"report", "--period", "2025-03"},
           {"bank", "balance"},
           {"bank", "statement", "--by", "job"},
           {"bank", "grants"},
           {"bank", "history"},
           {"bank", "journal"},
           {"bank", "quote", "-A", "optics", "-t", "10"},
           {"bank", "whatif", "su", "cpu=1", "--period", "2025-03"},
           {"verify"},
           {"sacct", "-j", "1"},
           {"sreport", "cluster", "utilization"},
           {"sbank", "balance", "statement", "-A"},
           {"sql", "FROM jobs"},
           {"export", tresor.scratch().path() / "export"},
           {"backup", tresor.scratch().path() / "backup"},
       }) {
    const ProcessResult result = run_without_privilege(call);
    EXPECT_EQ(result.exit_code, 0) << call[0] << ": " << result.errors;
  }
  run_process({{"chmod", "-R", "u+w", tresor.store()}});
}

} // namespace tresor::store_test
