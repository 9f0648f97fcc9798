#pragma once

#include "base/process.hpp"

#include <map>
#include <string>
#include <vector>

namespace tresor::test {

// A folder that is removed with this object.
class ScratchDirectory {
public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const Path& path() const { return m_path; }

  // Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;

private:
  Path m_path;
};

// A row of a JSON report. Strings are unescaped; other values are as written, such as 42, true or null.
using JsonRow = std::map<std::string, std::string>;
std::vector<JsonRow> parse_rows(const std::string& json);

// The value of one key in each row.
std::vector<std::string> column(const std::vector<JsonRow>& rows, const std::string& key);

// A file of the project, from its root.
std::string project_file(const std::string& path);

// The built binary, with a store of its own, in the zone UTC unless TZ is set.
class Program {
public:
  using Words = std::vector<std::string>;

  Program();

  const ScratchDirectory& scratch() const { return m_scratch; }
  Path store() const { return m_scratch.path() / "store"; }
  void set(const std::string& variable, const std::string& value);

  CommandLine command(const Words& arguments) const;
  ProcessResult run(const Words& arguments, const std::string& input = "") const;

  // With a pipe for its output whose reader has left.
  ProcessResult run_unread(const Words& arguments) const;

  // These throw, and so fail the test, unless the exit code is 0.
  std::string output(const Words& arguments) const;
  std::vector<JsonRow> rows(Words arguments) const;

  // Imports the text and returns what the import said.
  std::string import(const std::string& text, Words options = {}) const;

private:
  ScratchDirectory m_scratch;
  std::vector<std::pair<std::string, std::optional<std::string>>> m_environment;
};

} // namespace tresor::test
