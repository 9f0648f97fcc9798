// A store and its copies are their owner's alone until sharing is asked for, and no mode is ever widened.

#include "base/file_permissions.hpp"
#include "support/store_fixtures.hpp"

#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tresor::file_permissions_test {

namespace fs = std::filesystem;
using test::history;
using test::Program;
using testing::ElementsAre;

void run_with_umask(const Program& tresor, const std::string& mask, const Program::Words& arguments) {
  CommandLine line = tresor.command(arguments);
  line.words.insert(line.words.begin(), {"/bin/sh", "-c", R"(umask "$0"; exec "$@")", mask});
  output_of(line);
}

// Writes every kind of file that a store has.
void fill(const Program& tresor, const std::string& mask, int first_job) {
  const std::string text = history(first_job, 5) + "999|half a row\n" + history(first_job + 5, 5);
  run_with_umask(tresor, mask, {"import", "--skip-bad-rows", tresor.scratch().write("jobs", text)});
  run_with_umask(tresor, mask, {"bank", "open", fmt::format("p{}", first_job), "--qos", fmt::format("q{}", first_job)});
}

std::vector<FilePermissions> permissions_under(const Path& root) {
  std::vector<FilePermissions> found{FilePermissions::of(root).value()};
  if (fs::is_directory(root)) {
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      found.push_back(FilePermissions::of(entry.path()).value());
    }
  }
  return found;
}

std::set<std::string> modes_under(const Path& root) {
  std::set<std::string> modes;
  for (const FilePermissions& permissions : permissions_under(root)) {
    modes.insert(fmt::format("{:o}", permissions.mode));
  }
  return modes;
}

Path prepared(const Path& folder, mode_t mode) {
  fs::create_directory(folder);
  ::chmod(folder.c_str(), mode);
  return folder;
}

TEST(StoreModes, ANewStoreIsPrivateAlsoInAFolderFromMkdir) {
  for (const bool has_folder : {false, true}) {
    const Program tresor;
    if (has_folder) {
      prepared(tresor.store(), 0755);
    }
    fill(tresor, "022", 1);
    fill(tresor, "000", 100);
    EXPECT_THAT(modes_under(tresor.store()), ElementsAre("600", "700"));
  }
}

TEST(StoreModes, AFolderWithOtherFilesKeepsItsModeAndShowsNothing) {
  const Program tresor;
  write_file(prepared(tresor.store(), 0755) / "notes", "");
  fill(tresor, "022", 1);
  EXPECT_THAT(modes_under(tresor.store()), ElementsAre("600", "700", "755"));
  EXPECT_THAT(modes_under(tresor.store() / "data"), ElementsAre("600", "700"));
}

TEST(StoreModes, AFolderThatWasPreparedForAGroupIsSharedWithIt) {
  const Program tresor;
  prepared(tresor.store(), 0750);
  fill(tresor, "022", 1);
  fill(tresor, "077", 100);
  EXPECT_THAT(modes_under(tresor.store()), ElementsAre("640", "750"));
}

TEST(StoreModes, SystemdCanShareANewStoreWithEveryone) {
  Program tresor;
  tresor.set("STATE_DIRECTORY", prepared(tresor.store(), 0755));
  fill(tresor, "022", 1);
  EXPECT_THAT(modes_under(tresor.store()), ElementsAre("644", "755"));
}

TEST(StoreModes, ReadersThatChmodAddedStay) {
  const Program tresor;
  fill(tresor, "022", 1);
  output_of({{"chmod", "-R", "go+rX", tresor.store()}});
  fill(tresor, "077", 100);
  EXPECT_THAT(modes_under(tresor.store()), ElementsAre("644", "755"));
}

TEST(StoreModes, WhatRootWritesBelongsToTheStoresOwner) {
  if (::geteuid() != 0) {
    GTEST_SKIP() << "needs root";
  }
  const Program tresor;
  tresor.import(history(500, 1));
  output_of({{"chown", "-R", "4001:4002", tresor.store()}});
  fill(tresor, "022", 1);
  for (const FilePermissions& permissions : permissions_under(tresor.store())) {
    EXPECT_EQ(permissions.owner, 4001U);
    EXPECT_EQ(permissions.group, 4002U);
  }
}

TEST(StoreModes, AReaderWhoWritesIsToldWhoMay) {
  if (::geteuid() != 0) {
    GTEST_SKIP() << "needs root";
  }
  const Program tresor;
  prepared(tresor.store(), 0750);
  tresor.import(history(500, 1));
  output_of({{"chown", "-R", "4001", tresor.store()}});
  CommandLine line = tresor.command({"org", "set", "account", "optics", "faculty=Science"});
  line.words.insert(line.words.begin(), {"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"});
  EXPECT_THAT(run_process(line).errors, testing::HasSubstr("Run this as root or as its owner"));
}

TEST(CopyModes, BackupsAndExportsArePrivateUnlessTheirFolderWasPreparedForAGroup) {
  const Program tresor;
  fill(tresor, "022", 1);
  output_of({{"chmod", "-R", "go+rX", tresor.store()}});
  for (const std::string command : {"backup", "export"}) {
    const auto copy_into = [&](const Path& folder) {
      run_with_umask(tresor, "022", {command, folder});
      return modes_under(folder);
    };
    const Path parent = prepared(tresor.scratch().path() / command, 0700);
    EXPECT_THAT(copy_into(parent / "new"), ElementsAre("600", "700"));
    EXPECT_THAT(copy_into(prepared(parent / "closed", 0700)), ElementsAre("600", "700"));
    EXPECT_THAT(copy_into(prepared(parent / "plain", 0755)), ElementsAre("600", "700"));
    EXPECT_THAT(copy_into(prepared(parent / "group", 0750)), ElementsAre("640", "750"));
  }
}

TEST(CopyModes, AReportIsPrivateOrKeepsTheModeOfTheFileThatItReplaces) {
  const Program tresor;
  tresor.import(history(1, 1));
  const Path folder = prepared(tresor.scratch().path() / "reports", 0700);
  const Program::Words report{"report", "--period", "2025-03", "--jobs", "-o", folder / "march.html"};
  run_with_umask(tresor, "022", report);
  run_with_umask(tresor, "022", report);
  EXPECT_THAT(modes_under(folder), ElementsAre("600", "700"));
  output_of({{"chmod", "-R", "g+rX", folder}});
  run_with_umask(tresor, "022", report);
  EXPECT_THAT(modes_under(folder), ElementsAre("640", "750"));
}

} // namespace tresor::file_permissions_test
