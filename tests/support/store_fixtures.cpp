#include "support/store_fixtures.hpp"

#include <fmt/format.h>

namespace tresor::test {

std::string history(int first, int count, std::string_view state) {
  std::string text = "JobID|User|Account|State|Submit|Start|End|Elapsed|AllocTRES\n";
  for (int id = first; id < first + count; ++id) {
    for (const auto* step : {"", ".0"}) {
      text += fmt::format("{}{}|ada|optics|{}|2025-03-01T08:00:00|2025-03-01T08:00:00|{}|01:00:00|cpu=1\n", id, step,
                          state, state == "RUNNING" ? "Unknown" : "2025-03-01T09:00:00");
    }
  }
  return text;
}

void replace_folder(const Path& from, const Path& to) {
  std::filesystem::remove_all(to);
  if (std::filesystem::exists(from)) {
    std::filesystem::copy(from, to, std::filesystem::copy_options::recursive);
  }
}

Path data_file(const Path& store, std::string_view ending) {
  for (const auto& entry : std::filesystem::directory_iterator(store / "data")) {
    if (entry.path().string().ends_with(ending)) {
      return entry.path();
    }
  }
  return {};
}

CommandLine on_shared_mount(const Program& tresor, const Program::Words& arguments,
                            const std::map<std::string, std::string>& variables) {
  CommandLine line = tresor.command(arguments);
  line.environment.emplace_back("LD_PRELOAD", Path(line.words[0]).parent_path() / "shared-mount.so");
  line.environment.insert(line.environment.end(), variables.begin(), variables.end());
  return line;
}

} // namespace tresor::test
