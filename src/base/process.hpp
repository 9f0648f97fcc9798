#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/file.hpp"

namespace tresor {

// A program and its arguments. No shell ever sees them.
struct CommandLine {
  std::vector<std::string> words;

  // Changes to this process's environment; nothing removes a variable.
  std::vector<std::pair<std::string, std::optional<std::string>>> environment;
  std::string input;
};

struct ProcessResult {
  int exit_code = 0; // 128 plus the signal, if one ended it.
  std::string output;
  std::string errors;
};

// A running program whose output is read as it comes. Destroying it before wait() kills it.
class Process {
public:
  // Searches PATH. Throws Error if the program cannot be started.
  explicit Process(const CommandLine& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int id() const { return m_id; }

  // Returns 0 at the end of the output.
  size_t read(char* buffer, size_t size) const;

  // The result holds the output that was not read.
  ProcessResult wait();

private:
  int m_id = -1;
  int m_output = -1;
  File m_errors;
};

ProcessResult run_process(const CommandLine& command);

// Throws an Error that quotes the command and its complaint, unless it exits with 0.
std::string output_of(const CommandLine& command);

// As a person would type it into a shell.
std::string shell_text(const std::vector<std::string>& words);

} // namespace tresor
