#include "base/external_command.hpp"

#include "base/process.hpp"
#include "base/text.hpp"

#include <cstdlib>

#include <unistd.h>

namespace tresor {
namespace {

// The drop-ins name tresor in their help and in their refusal. Asking also sees through sudo, ssh and env -i.
bool runs_tresor(const Path& program) {
  std::error_code ignored;
  if (std::filesystem::equivalent(program, "/proc/self/exe", ignored)) {
    return true;
  }
  const ProcessResult help = run_process({.words = {program, "--help"}, .environment = {{k_called_by_tresor, "1"}}});
  const std::string said = help.output + "\n" + help.errors;
  // A whole word, since a path in a message may hold the name too.
  return said.contains(k_called_by_tresor) || std::ranges::any_of(words(said), [](std::string_view word) {
           return word == "tresor" || word == "tresor:" || word == "tresor's";
         });
}

} // namespace

std::vector<Path> programs_on_path(const std::string& name) {
  std::vector<Path> programs;
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    Path program = Path(folder.empty() ? "." : folder) / name;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(program, ignored) && ::access(program.c_str(), X_OK) == 0) {
      programs.push_back(std::move(program));
    }
  }
  return programs;
}

std::optional<std::string> find_external_command(const std::string& name) {
  for (const Path& program : programs_on_path(name)) {
    if (!runs_tresor(program)) {
      return program;
    }
  }
  return std::nullopt;
}

} // namespace tresor
