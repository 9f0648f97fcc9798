#include "base/file.hpp"
#include "support/program.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::HasSubstr;
using testing::Not;

void expect_refusal(const Program& tresor, const Program::Words& arguments, int exit_code, const std::string& message) {
  const ProcessResult result = tresor.run(arguments);
  EXPECT_EQ(result.exit_code, exit_code);
  EXPECT_THAT(result.errors, HasSubstr(message));
  EXPECT_THAT(result.errors, Not(HasSubstr("hunter2")));
}

void install(const Program& tresor, const std::string& name, const std::string& script) {
  std::filesystem::permissions(tresor.scratch().write(name, "#!/bin/sh\n" + script), std::filesystem::perms::owner_all);
}

TEST(Sync, RefusesWrongCalls) {
  const Program tresor;
  expect_refusal(tresor, {"sync"}, 2, "say where to read from");
  expect_refusal(tresor, {"sync", "--database", "mysql://ada:hunter2@localhost/db"}, 2, "takes no password");
  expect_refusal(tresor, {"sync", "--database", "mysql://localhost/db"}, 2, "names no user");
  expect_refusal(tresor, {"sync", "--sacct", "--socket", "s"}, 2, "--socket needs --database");
  expect_refusal(tresor, {"sync", "--sacct", "--since", "soon"}, 2, "--since needs");
}

TEST(Sync, NamesTheServerThatItCannotReach) {
  Program tresor;
  tresor.set("TRESOR_DB_PASSWORD", "hunter2");
  const std::string socket = tresor.scratch().path() / "none";
  expect_refusal(tresor, {"sync", "--database", "mysql://ada@localhost", "--socket", socket}, 1,
                 "cannot connect to the database " + socket + ":slurm_acct_db");
}

TEST(Sync, CommitsNothingOfAFailedSacct) {
  Program tresor;
  tresor.set("PATH", tresor.scratch().path());
  tresor.set("TRESOR_NOW", "2025-01-02T00:00:00");
  install(tresor, "sacctmgr", R"(case "$*" in *"show cluster"*) echo c;; esac)");
  const auto sacct = [&](std::string_view rows, std::string_view ending) {
    install(tresor, "sacct",
            fmt::format("[ $1 = --version ] && echo slurm 22.05.8 && exit\n"
                        "printf 'JobID|JobIDRaw|Cluster|State|Submit|Start|End|AllocTRES\\n{}'\n{}\n",
                        rows, ending));
  };
  const Program::Words sync{"sync", "--sacct", "--since", "2025-01-01"};
  const auto cpu_seconds = [&] { return tresor.rows({"usage"}).at(0).at("cpu_seconds"); };
  sacct("1|1|c|RUNNING|1735775900|1735775900|Unknown|cpu=2\\n", "");
  tresor.output(sync);
  EXPECT_EQ(cpu_seconds(), "200");

  constexpr std::string_view k_ended = "1|1|c|COMPLETED|1735775900|1735775900|1735776050|cpu=2\\n";
  tresor.set("TRESOR_NOW", "2025-01-02T01:00:00");
  sacct(k_ended, "kill -9 $$");
  expect_refusal(tresor, sync, 1, "sacct was killed by signal 9");
  sacct(k_ended, "echo 'sacct: error: Problem talking to the database' >&2");
  expect_refusal(tresor, sync, 1, "Problem talking to the database");
  EXPECT_EQ(cpu_seconds(), "200");

  sacct(k_ended, "");
  tresor.output(sync);
  EXPECT_EQ(cpu_seconds(), "300");
}

TEST(Sync, RefusesToAskItsOwnDropIn) {
  Program tresor;
  std::filesystem::create_symlink(tresor.command({}).words.front(), tresor.scratch().path() / "sacct");
  tresor.set("PATH", tresor.scratch().path());
  expect_refusal(tresor, {"sync", "--sacct"}, 1, "is tresor itself");

  std::filesystem::remove(tresor.scratch().path() / "sacct");
  install(tresor, "sacct", fmt::format("exec /usr/bin/env -i {} sacct \"$@\"\n", tresor.command({}).words.front()));
  expect_refusal(tresor, {"sync", "--sacct"}, 1, "is tresor itself");
}

TEST(Sync, LooksPastItsDropInAndLogsEachStep) {
  Program tresor;
  const Path links = tresor.scratch().path() / "links";
  std::filesystem::create_directory(links);
  std::filesystem::create_symlink(tresor.command({}).words.front(), links / "sacct");
  tresor.set("PATH", fmt::format("{}:{}", links.string(), tresor.scratch().path().string()));
  install(tresor, "sacctmgr", R"(case "$*" in *"show cluster"*) echo c;; esac)");
  install(tresor, "sacct", "[ $1 = --version ] && echo slurm 22.05.8 || echo 'JobID|State'");
  EXPECT_EQ(tresor.run({"sync", "--sacct"}).errors, "");
  const ProcessResult result = tresor.run({"sync", "--sacct", "--verbose"});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.errors, testing::ContainsRegex("[0-9:.]{12} Running [^\n]*sacctmgr -P show tres"));
  EXPECT_THAT(result.errors, HasSubstr("Committing"));
}

} // namespace
} // namespace tresor::test
