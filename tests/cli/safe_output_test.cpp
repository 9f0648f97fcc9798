// What leaves the program: whole, in the format that was asked for, and without other people's names.
#include "base/external_command.hpp"
#include "base/text.hpp"
#include "cli/server.hpp"

#include <gmock/gmock.h>

namespace tresor::test::safe_output {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::StartsWith;

constexpr auto k_one_job = "JobID|User|Account|State|Start|End|AllocTRES\n"
                           "1|ada|chem|COMPLETED|2025-01-02T10:00:00|2025-01-02T11:00:00|cpu=1,node=1\n";
constexpr auto k_token = "the-administrators-token";
const std::string k_bearer = fmt::format("Authorization: Bearer {}\r\n", k_token);

TEST(WholeReports, EfficiencyListsEveryJob) {
  constexpr int k_jobs = 100'500;
  std::string jobs = "JobID|State|Start|End|AllocCPUS|TotalCPU\n";
  for (int id = 1; id <= k_jobs; ++id) {
    jobs += fmt::format("{0}|COMPLETED|2025-01-02T10:00:00|2025-01-02T11:00:00|{0}|00:01\n", id);
  }
  Program program;
  program.set("TRESOR_TOKEN", k_token);
  program.import(jobs);

  const std::string csv = program.output({"efficiency", "--format", "csv"});
  const std::vector<std::string_view> lines = split(trim(csv), '\n');
  ASSERT_EQ(lines.size(), k_jobs + 1);
  for (int place = 1; place <= k_jobs; ++place) {
    ASSERT_EQ(parse_int(split_once(lines[place], ',').first), k_jobs + 1 - place);
  }
  const Server server(program);
  EXPECT_THAT(column(server.get("/api/v1/efficiency?offset=100498&limit=5", k_bearer).rows(), "job_id"),
              ElementsAre("2", "1"));
}

TEST(WholeReports, ARangeDoesNotCutALongAnswer) {
  std::string jobs = "JobID|JobName|State\n";
  for (int id = 1; id <= 600; ++id) {
    jobs += fmt::format("{}|{}|COMPLETED\n", id, std::string(2500, 'n'));
  }
  Program program;
  program.set("TRESOR_TOKEN", k_token);
  program.import(jobs);
  const Server server(program);
  EXPECT_EQ(server.get("/api/v1/jobs?fields=name", k_bearer + "Range: bytes=0-99\r\n").rows().size(), 600);
}

TEST(RepeatedOptions, ASecondValueIsAWrongCall) {
  const Program program;
  program.import(k_one_job);
  for (const Program::Words& words :
       std::vector<Program::Words>{{"usage", "--period", "2024", "--period", "2025"},
                                   {"usage", "--format", "csv", "--format=json"},
                                   {"report", "-o", "a.html", "--output", "b.html"},
                                   {"bank", "open", "both", "--qos", "low", "--qos", "high"},
                                   {"--store", "one", "usage", "--store", "other"},
                                   {"--store", "one", "--store=other", "usage"}}) {
    const ProcessResult result = program.run(words);
    EXPECT_EQ(result.exit_code, 2) << shell_text(words);
    EXPECT_THAT(result.errors, HasSubstr("more than once")) << shell_text(words);
  }
  EXPECT_THAT(program.run({"sbank", "deposit", "-a", "chem", "-t", "5", "-t", "50"}).errors,
              HasSubstr("more than once"));
  EXPECT_THAT(column(program.rows({"usage", "--user", "bob", "--user", "ada"}), "jobs"), ElementsAre("1"));
}

TEST(ServerSecrets, WeakOrMissingOnesAreRefused) {
  const auto refusal = [](const std::string& token, const std::string& secret) {
    Program program;
    program.set("TRESOR_SETTINGS", program.scratch().write("settings.toml", "[serve]\nuser_header = 'X-Remote-User'\n"
                                                                            "trusted_proxies = ['127.0.0.1']\n"));
    program.set("TRESOR_TOKEN", token);
    program.set("TRESOR_PROXY_SECRET", secret);
    try {
      return "started: " + Server(program).greeting();
    } catch (const std::exception& error) {
      return std::string(error.what());
    }
  };
  const std::string strong = "0123456789abcde%66";
  EXPECT_THAT(refusal(k_token, strong), StartsWith("started"));
  EXPECT_THAT(refusal(k_token, ""), HasSubstr("user_header needs TRESOR_PROXY_SECRET"));
  EXPECT_THAT(refusal("x", strong), HasSubstr("TRESOR_TOKEN is easy to guess"));
  for (const char* weak : {"123456789012345", "the value of TRESOR_PROXY_SECRET"}) {
    EXPECT_THAT(refusal(k_token, weak), HasSubstr("TRESOR_PROXY_SECRET is easy to guess"));
  }
}

TEST(ServerSecrets, HeadersCountAsTheyWereSent) {
  Program program;
  program.set("TRESOR_SETTINGS", program.scratch().write("settings.toml", "[serve]\nuser_header = 'X-Remote-User'\n"
                                                                          "trusted_proxies = ['127.0.0.1']\n"
                                                                          "admins = ['root']\n"));
  program.set("TRESOR_TOKEN", k_token);
  program.set("TRESOR_PROXY_SECRET", "0123456789abcde%66");
  const Server server(program);
  const auto session = [&](std::string_view user, std::string_view secret = "0123456789abcde%66") {
    return server.get("/api/v1/session",
                      fmt::format("X-Remote-User: {}\r\nX-Tresor-Proxy-Secret: {}\r\n", user, secret));
  };
  EXPECT_THAT(session("root").body, StartsWith(R"({"user":"root","role":"admin")"));
  for (const char* user : {"%72oot", "%u0072oot", "root%20", "root%00"}) {
    EXPECT_THAT(session(user).body, StartsWith(fmt::format(R"({{"user":"{}","role":"user")", user)));
  }
  EXPECT_EQ(session("root", "0123456789abcdef").status, 401);
}

TEST(HealthCheck, FailsWhileAPartOfTheStoreIsMissing) {
  Program program;
  const Server server(program);
  EXPECT_EQ(server.get("/healthz", "").status, 200);
  program.import(k_one_job);
  EXPECT_EQ(server.get("/healthz", "").status, 200);

  std::vector<Path> parts{program.store()};
  for (const auto& entry : std::filesystem::directory_iterator(program.store() / "data")) {
    if (entry.path().extension() == ".parquet") {
      parts.push_back(entry.path());
    }
  }
  ASSERT_GT(parts.size(), 1);
  for (const Path& part : parts) {
    std::filesystem::rename(part, program.scratch().path() / "away");
    EXPECT_EQ(server.get("/healthz", "").status, 503) << part;
    std::filesystem::rename(program.scratch().path() / "away", part);
    EXPECT_EQ(server.get("/healthz", "").status, 200) << part;
  }
}

TEST(ReportFile, HasTheFormatThatItsNameSays) {
  Program program;
  program.import(k_one_job);
  const Path folder = program.scratch().path() / "reports #1 at 100%25";
  std::filesystem::create_directory(folder);
  for (const char* name : {"a.xls", "a.csv", "a.html.gz"}) {
    EXPECT_EQ(program.run({"report", "-o", folder / name}).exit_code, 2) << name;
  }
  program.set("TRESOR_CHROMIUM", "true");
  EXPECT_THAT(program.run({"report", "-o", folder / "a.pdf"}).errors, HasSubstr("printed no PDF"));
  Program without_browser;
  without_browser.set("PATH", folder);
  EXPECT_THAT(without_browser.run({"report", "-o", folder / "a.PDF"}).errors, HasSubstr("a PDF needs Chromium"));
  EXPECT_TRUE(std::filesystem::is_empty(folder));

  if (programs_on_path("chromium").empty()) {
    GTEST_SKIP() << "printing needs chromium";
  }
  program.set("TRESOR_CHROMIUM", "");
  program.output({"report", "--title", "Catalysis", "-o", folder / "a.pdf"});
  EXPECT_THAT(read_file(folder / "a.pdf"), AllOf(StartsWith("%PDF-"), HasSubstr("/Title (Catalysis)")));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

TEST(ReportFile, DoesNotWaitForWhatChromiumLeavesRunning) {
  Program program;
  program.import(k_one_job);
  // The child lives until the scratch folder is removed.
  const std::string browser =
      program.scratch().write("browser", "#!/bin/sh\nwhile [ -e \"$0\" ]; do sleep 0.1; done &\nexit 124\n");
  std::filesystem::permissions(browser, std::filesystem::perms::owner_all);
  program.set("TRESOR_CHROMIUM", browser);
  EXPECT_THAT(program.run({"report", "-o", program.scratch().path() / "a.pdf"}).errors, HasSubstr("exit code 124"));
}

TEST(ReportFile, OnOneAccountNamesNoOther) {
  const Program program;
  program.output({"import", "--tz", "Europe/Berlin", project_file("examples/mysqldump.sql.gz"),
                  project_file("examples/slurm.conf")});
  EXPECT_THAT(program.output({"report"}), HasSubstr("GrpTRESMins of account chem01, eart01"));
  for (const auto& [filter, value] : {std::pair{"--account", "chem01"}, {"--user", "zoe"}}) {
    const std::string page = program.output({"report", filter, value});
    EXPECT_THAT(page, AllOf(HasSubstr("tresor doctor"), Not(HasSubstr("eart01")), Not(HasSubstr("flui01"))));
  }
}

} // namespace
} // namespace tresor::test::safe_output
