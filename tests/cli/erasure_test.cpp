// Erasing a person: no file keeps the login, no total changes, and both hold when the same data comes again.

#include "base/file.hpp"
#include "support/bank_cli.hpp"
#include "support/store_fixtures.hpp"

namespace tresor::erasure_test {

namespace fs = std::filesystem;
using test::column;
using test::Program;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

// Parquet is compressed, so its content is searched through SQL.
void expect_no_trace(const Program& tresor, const std::string& word) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(tresor.store())) {
    EXPECT_FALSE(entry.is_regular_file() && lower(read_file(entry.path())).contains(word)) << entry.path();
  }
  for (const char* table : {"jobs", "steps"}) {
    EXPECT_FALSE(
        lower(tresor.output({"sql", fmt::format("SELECT * FROM {}", table), "--format", "csv"})).contains(word));
  }
}

TEST(Erasure, ItCoversARealDatabaseAlsoWhenThatIsImportedAgain) {
  Program tresor;
  tresor.set("TZ", "Europe/Berlin");
  tresor.set("TRESOR_NOW", "2025-05-14T10:30:00");
  const Program::Words import{"import", test::project_file("tests/captures/history/mysqldump.sql.gz"),
                              test::project_file("tests/captures/history/passwd")};
  tresor.output(import);
  tresor.output({"bank", "open", "all", "--account", "root"});
  tresor.output({"bank", "deposit", "all", "cpu=1000000", "--from", "2025-03-01", "--reason", "asked for by Priya"});
  tresor.output({"bank", "close", "--period", "2025-03"});
  const auto totals = [&] {
    return tresor.output({"usage", "--by", "account,month", "--tres", "cpu,gpu,mem"}) +
           tresor.output({"bank", "balance"}) + tresor.output({"bank", "statement", "all", "--period", "2025-03"}) +
           tresor.output({"bank", "statement", "all", "--period", "2025-04"});
  };
  const std::string before = totals();
  const std::string users = tresor.output({"usage", "--by", "user"});
  ASSERT_THAT(users, HasSubstr("priya"));

  tresor.output({"forget", "user", "priya", "--yes"});
  expect_no_trace(tresor, "priya");
  EXPECT_EQ(totals(), before);
  EXPECT_THAT(tresor.output({"bank", "statement", "all", "--period", "2025-03", "--by", "user"}),
              Not(HasSubstr("priya")));

  EXPECT_THAT(tresor.output(import), HasSubstr(" 0 new, 0 updated"));
  expect_no_trace(tresor, "priya");
  EXPECT_EQ(totals(), before);
  EXPECT_EQ(tresor.run({"verify"}).exit_code, 0);
}

class ErasureOfAda : public test::BankCli {
protected:
  ErasureOfAda() { m_program.import(test::k_bank_jobs); }
};

TEST_F(ErasureOfAda, SkippedRowsAndTheNamesOfImportedFilesAreCovered) {
  const std::string file = m_program.scratch().write("ada.txt", test::k_bank_jobs + "lab|9|ada|broken\n");
  run("import --skip-bad-rows " + file);
  run("forget user ada --yes");
  run("import --skip-bad-rows " + file);
  expect_no_trace(m_program, "|ada|");
  EXPECT_THAT(column(rows("imports"), "sources"), Each(Not(HasSubstr("ada"))));
}

// This is also the state after a kill between the two commits.
TEST_F(ErasureOfAda, TheJournalCarriesItIntoARestoredStore) {
  const Path backup = m_program.scratch().path() / "backup";
  run("backup " + backup.string());
  run("forget user ada --yes");
  const std::string users = run("usage --by user");
  for (const char* name : {"bank.sqlite", "bank.count"}) {
    fs::copy_file(m_program.store() / name, backup / name);
  }
  for (const char* next : {"import", "forget"}) {
    test::replace_folder(backup, m_program.store());
    next == std::string_view("import") ? m_program.import(test::k_bank_accounts) : run("forget user ada --yes");
    EXPECT_EQ(run("usage --by user"), users) << next;
    EXPECT_THAT(refusal("undo"), HasSubstr("can no longer be undone"));
  }
}

// Older releases of Slurm give only the uid, which a job then links to the login.
TEST(Erasure, ItCoversTheUidInTheLimitsOfAQos) {
  Program tresor;
  tresor.set("TRESOR_NOW", "2025-03-10T12:00:00");
  const Program::Words import{"import", "--as-of", "2025-03-10T12:00:00",
                              tresor.scratch().write("jobs.txt",
                                                     "JobID|User|UID|State|Submit|Start|End|AllocTRES\n"
                                                     "1|ada|7654321|COMPLETED|2025-03-01T00:00:00|2025-03-01T00:00:00|"
                                                     "2025-03-01T01:00:00|cpu=1\n"),
                              tresor.scratch().write("limits.txt", R"(Current Association Manager state

QOS Records

QOS=normal(1)
    UsageRaw=0.000000
    GrpTRESMins=cpu=6000(5400)
    GrpTRESRunMins=cpu=N(0)
    User Limits
      7654321
        MaxJobsPU=4(1)
      grace(8765432)
        MaxJobsPU=4(0)
      9876543
        MaxJobsPU=4(0)
)")};
  const auto has_uid = [&](const char* uid) { return read_file(tresor.store() / "catalogue.sqlite").contains(uid); };
  tresor.output(import);
  ASSERT_TRUE(has_uid("7654321") && has_uid("8765432"));
  tresor.output({"forget", "user", "ada", "--yes"});
  tresor.output({"forget", "user", "grace", "--yes"});
  EXPECT_FALSE(has_uid("7654321") || has_uid("8765432"));
  tresor.output(import);
  EXPECT_FALSE(has_uid("7654321") || has_uid("8765432"));
  EXPECT_TRUE(has_uid("9876543"));
}

TEST_F(ErasureOfAda, WithoutATerminalItNeedsConsent) {
  const ProcessResult result = m_program.run({"forget", "user", "ada"}, "yes\n");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.errors, HasSubstr("This replaces ada (1 job) with a pseudonym"));
  EXPECT_THAT(run("jobs"), HasSubstr("ada"));
}

} // namespace tresor::erasure_test
