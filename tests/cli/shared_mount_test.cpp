// A store on a network file system: locks that exclude nobody, quota errors that come late, and bits that rot.

#include "support/store_fixtures.hpp"

#include <csignal>
#include <list>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

namespace tresor::shared_mount_test {

namespace fs = std::filesystem;
using test::column;
using test::history;
using test::on_shared_mount;
using test::Program;
using testing::ElementsAre;
using testing::HasSubstr;

CommandLine with_local_locks(const Program& tresor, const Program::Words& arguments) {
  return on_shared_mount(tresor, arguments, {{"MOUNT_LOCAL_LOCKS", "1"}});
}

ptrdiff_t count_files(const Path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

// An import that holds the lock and waits for the end of its input.
class StalledImport {
public:
  explicit StalledImport(const Program& tresor) : m_pipe(tresor.scratch().path() / "pipe") {
    ::mkfifo(m_pipe.c_str(), 0600);
    m_input = File::create(m_pipe);
    m_process.emplace(with_local_locks(tresor, {"import", m_pipe}));
    m_input->write(history(1000, 1000)); // More than the pipe holds, so this waits until the import is reading.
    m_holder_file = fs::directory_iterator(tresor.store() / "catalogue.writer")->path() / "holder";
  }

  void signal(int number) const { ::kill(m_process->id(), number); }
  const Path& holder_file() const { return m_holder_file; }

  ProcessResult finish() {
    m_input.reset();
    return m_process->wait();
  }

  void kill() { m_process.reset(); }

private:
  Path m_pipe;
  Path m_holder_file;
  std::optional<File> m_input;
  std::optional<Process> m_process;
};

TEST(LocalLocks, TwelveWritersAllPost) {
  const Program tresor;
  tresor.output({"bank", "open", "a", "--account", "optics"});
  std::list<Process> writers;
  for (int writer = 0; writer < 12; ++writer) {
    const std::string file = tresor.scratch().write(std::to_string(writer), history(1 + 10 * writer, 10));
    writers.emplace_back(with_local_locks(tresor, {"import", file}));
    writers.emplace_back(with_local_locks(tresor, {"bank", "deposit", "a", fmt::format("cpu={}", 1 << writer)}));
  }
  for (Process& writer : writers) {
    const ProcessResult result = writer.wait();
    EXPECT_EQ(result.exit_code, 0) << result.errors;
  }
  EXPECT_THAT(column(tresor.rows({"usage"}), "jobs"), ElementsAre("120"));
  EXPECT_THAT(column(tresor.rows({"bank", "balance", "--resource", "cpu"}), "granted_seconds"),
              ElementsAre(std::to_string(4095 * 3600)));
  tresor.output({"verify"});
}

TEST(LocalLocks, AWriterNamesTheHolderAndTakesOverFromADeadOne) {
  Program tresor;
  tresor.import(history(1, 1));
  StalledImport first(tresor);
  tresor.set("TRESOR_LOCK_WAIT", "0");
  const CommandLine second = with_local_locks(tresor, {"import", tresor.scratch().write("new", history(2, 1))});
  EXPECT_THAT(run_process(second).errors, HasSubstr("held by 'tresor import' (process"));
  first.kill();
  EXPECT_EQ(run_process(second).exit_code, 0);
  EXPECT_FALSE(fs::exists(tresor.store() / "catalogue.writer"));
}

TEST(LocalLocks, AWriterThatWasTakenForDeadChangesNothing) {
  const Program tresor;
  tresor.import(history(1, 1));
  StalledImport slow(tresor);
  slow.signal(SIGSTOP);
  fs::last_write_time(slow.holder_file(), fs::file_time_type::clock::now() - std::chrono::minutes(1));
  EXPECT_EQ(run_process(with_local_locks(tresor, {"import", tresor.scratch().write("new", history(2, 1))})).exit_code,
            0);
  slow.signal(SIGCONT);
  const ProcessResult result = slow.finish();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.errors, HasSubstr("Nothing was changed"));
  EXPECT_THAT(column(tresor.rows({"jobs"}), "job_id"), ElementsAre("1", "2"));
  tresor.output({"verify"});
}

TEST(LocalLocks, ReplacedFilesAreKeptForReadersThatCannotBeSeen) {
  Program tresor;
  const auto import_at = [&](const std::string& now, int job) {
    tresor.set("TRESOR_NOW", now);
    output_of(with_local_locks(tresor, {"import", tresor.scratch().write("new", history(job, 1))}));
  };
  import_at("2025-04-01T00:00:00", 1);
  const Path first = test::data_file(tresor.store(), "-jobs.parquet");
  import_at("2025-04-01T00:00:00", 2);
  import_at("2025-04-01T05:59:00", 3);
  EXPECT_TRUE(fs::exists(first));
  import_at("2025-04-01T06:01:00", 4);
  EXPECT_FALSE(fs::exists(first));
  EXPECT_THAT(column(tresor.rows({"usage"}), "jobs"), ElementsAre("4"));
}

TEST(NoLocks, AreNotNeeded) {
  const Program tresor;
  for (const Program::Words& command : std::vector<Program::Words>{
           {"import", tresor.scratch().write("jobs", history(1, 2))},
           {"bank", "open", "a", "--account", "optics"},
           {"verify"},
       }) {
    output_of(on_shared_mount(tresor, command, {{"MOUNT_NO_LOCKS", "1"}}));
  }
  EXPECT_THAT(column(tresor.rows({"usage"}), "jobs"), ElementsAre("2"));
}

TEST(LateQuotaError, LeavesNoCutExportBackupOrReport) {
  const Program tresor;
  tresor.import(history(1, 200));
  tresor.output({"bank", "open", "a", "--account", "optics"});
  const Path folder = tresor.scratch().path() / "out";
  fs::create_directory(folder);
  const std::string target = folder / "copy";
  for (const auto& [command, files] : std::vector<std::pair<Program::Words, std::string>>{
           {{"export", target}, "*/jobs/*.parquet"},
           {{"export", target}, "*/steps/*.parquet"},
           {{"export", target}, "*manifest*"},
           {{"backup", target}, "*.parquet"},
           {{"backup", target}, "*.txt"},
           {{"backup", target}, "*bank.sqlite"},
           {{"backup", target}, "*catalogue.sqlite"},
           {{"report", "--period", "2025-03", "-o", target + ".html"}, "*.html*"},
       }) {
    SCOPED_TRACE(command[0] + " " + files);
    const ProcessResult result =
        run_process(on_shared_mount(tresor, command, {{"MOUNT_QUOTA", files}, {"MOUNT_QUOTA_BYTES", "20"}}));
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.errors, HasSubstr("Disk quota exceeded"));
    EXPECT_EQ(count_files(folder), 0);
  }
}

TEST(LateQuotaError, OnTheOutputFailsAReportButNotAPosting) {
  const Program tresor;
  tresor.import(history(1, 3));
  const auto run_into_file = [&](const Program::Words& command) {
    CommandLine line = on_shared_mount(tresor, command, {{"MOUNT_QUOTA", "*.out"}, {"MOUNT_QUOTA_BYTES", "1"}});
    line.words.insert(line.words.begin(), {"/bin/sh", "-c", R"(exec "$@" >"$0")", tresor.scratch().path() / "a.out"});
    const ProcessResult result = run_process(line);
    EXPECT_THAT(result.errors, HasSubstr("Disk quota exceeded"));
    return result.exit_code;
  };
  EXPECT_EQ(run_into_file({"jobs"}), 1);
  EXPECT_EQ(run_into_file({"sacct", "-j", "1"}), 1);
  EXPECT_EQ(run_into_file({"bank", "open", "a", "--account", "optics"}), 0);
}

TEST(LateQuotaError, InATemporaryFileOrTheBadRowsFailsTheImport) {
  const Program tresor;
  tresor.import(history(1, 1));
  std::string more_than_fits_in_memory = "JobID|State|JobName\n";
  for (int id = 2; id < 60; ++id) {
    more_than_fits_in_memory += fmt::format("{}|COMPLETED|{}\n", id, std::string(1 << 20, 'x'));
  }
  for (const auto& [text, files] : std::vector<std::pair<std::string, std::string>>{
           {more_than_fits_in_memory, "*.writer/*/temporary-*"},
           {history(2, 5) + "9|half a row\n" + history(10, 5), "*/bad-rows*"}}) {
    const ProcessResult result =
        run_process(on_shared_mount(tresor, {"import", "--skip-bad-rows", tresor.scratch().write("new", text)},
                                    {{"MOUNT_QUOTA", files}, {"MOUNT_QUOTA_BYTES", "1"}}));
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.errors, HasSubstr("Disk quota exceeded"));
    EXPECT_THAT(column(tresor.rows({"jobs"}), "job_id"), ElementsAre("1"));
  }
}

// As on a failing disk, the file keeps its size and its time.
void flip_bit(const Path& path, size_t bit) {
  const auto time = fs::last_write_time(path);
  std::string bytes = read_file(path);
  bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
  File::create(path).write(bytes);
  fs::last_write_time(path, time);
}

// Jobs that differ, so that their file has many blocks.
std::string varied_history(int count) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  std::string text = "JobID|User|Account|State|Submit|Start|End|AllocTRES|JobName\n";
  for (int id = 1; id <= count; ++id) {
    const int64_t start = 1740787200 + (id * 100);
    text += fmt::format("{}|ada|optics|COMPLETED|{}|{}|{}|cpu={}|{}\n", id, start, start, start + (random() % 90000),
                        1 + (random() % 999), random());
  }
  return text;
}

// Each flip must be refused under the file's name, or change nothing. Returns how many were refused.
int count_refused_flips(const Program& tresor, const Path& file, const Program::Words& report, size_t bytes,
                        int flips) {
  const std::string right = tresor.output(report);
  std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int flip = 0; flip < flips; ++flip) {
    const size_t bit = random() % (8 * bytes);
    SCOPED_TRACE(fmt::format("bit {} of {}", bit, file.string()));
    flip_bit(file, bit);
    const ProcessResult result = tresor.run(report);
    flip_bit(file, bit);
    if (result.exit_code == 0) {
      EXPECT_EQ(result.output, right);
      continue;
    }
    ++refused;
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.errors, HasSubstr(file.filename()));
  }
  return refused;
}

TEST(FlippedBits, AreRefusedInTheBlocksThatAreRead) {
  const Program tresor;
  tresor.import(varied_history(4000));
  const Path jobs = test::data_file(tresor.store(), "-jobs.parquet");
  const int refused = count_refused_flips(tresor, jobs, {"usage", "--format", "json"}, fs::file_size(jobs), 30);
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 30); // It does not read the jobs' names.
  EXPECT_EQ(
      count_refused_flips(tresor, jobs, {"sql", "SELECT sum(hash(j))::VARCHAR FROM jobs j"}, fs::file_size(jobs), 4),
      4);
}

TEST(FlippedBits, AreRefusedInTheHeadersOfTheCatalogueAndTheJournal) {
  const Program tresor;
  tresor.import(history(1, 1));
  tresor.output({"bank", "open", "a", "--account", "optics"});
  for (const char* name : {"catalogue.sqlite", "bank.sqlite"}) {
    EXPECT_EQ(count_refused_flips(tresor, tresor.store() / name, {"bank", "journal"}, 100, 20), 20);
  }
}

TEST(FlippedBits, ChangeNoAnswerFromAStoreOfFormatOne) {
  const Program tresor;
  test::replace_folder(test::project_file("tests/data/store-format-1"), tresor.store());
  const Path jobs = tresor.store() / "data/000001-0002-jobs.parquet";
  EXPECT_EQ(count_refused_flips(tresor, jobs, {"usage"}, fs::file_size(jobs), 5), 5);
  EXPECT_GT(count_refused_flips(tresor, tresor.store() / "catalogue.sqlite", {"usage"}, 100, 25), 0);
}

TEST(FullTmpdir, IsNamed) {
  Program tresor;
  const Path missing = tresor.scratch().path() / "missing";
  tresor.set("TMPDIR", missing);
  EXPECT_THAT(tresor.run({"sync", "--sacct"}).errors, testing::AllOf(HasSubstr(missing), HasSubstr("set TMPDIR")));
}

} // namespace tresor::shared_mount_test
