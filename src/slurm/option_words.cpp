#include "slurm/option_words.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace tresor::slurm {

bool is_option(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word != "--";
}

std::string_view take_word(Words& rest) {
  if (rest.empty()) {
    return {};
  }
  const std::string_view word = rest.front();
  rest = rest.subspan(1);
  return word;
}

std::vector<ParsedOption> take_options(Words& rest, Program program) {
  const std::string_view word = take_word(rest);
  const auto needs_value = [](const Option* option) { return option && option->value >= OptionValue::word; };
  if (word.starts_with("--")) {
    const auto [name, value] = split_once(word.substr(2), '=');
    const Option* option = find_option(name, program);
    return {{option, needs_value(option) && !word.contains('=') ? take_word(rest) : value, word}};
  }
  std::vector<ParsedOption> given;
  for (size_t at = 1; at < word.size(); ++at) {
    const Option* option = find_option(word[at], program);
    if (option == nullptr || option->value != OptionValue::none) {
      const std::string_view attached = word.substr(at + 1);
      given.push_back({option, needs_value(option) && attached.empty() ? take_word(rest) : attached, word});
      break;
    }
    given.push_back({option, {}, word});
  }
  return given;
}

std::vector<std::string_view> words_of_line(std::string_view line, std::string_view job_name) {
  // Slurm stores a double quote in a name as a backtick.
  const auto is_same = [](char typed, char stored) { return typed == stored || (typed == '"' && stored == '`'); };
  if (job_name.find_first_of(" \t\n") != std::string_view::npos) {
    for (const std::string_view option : {" -J ", " --job-name=", " --job-name ", " -J"}) {
      const size_t at = line.find(option);
      const std::string_view rest = at == std::string_view::npos ? "" : line.substr(at + option.size());
      if (std::ranges::equal(rest.substr(0, job_name.size()), job_name, is_same)) {
        std::vector<std::string_view> found = words(line.substr(0, at));
        found.insert(found.end(), {"-J", job_name});
        found.append_range(words(rest.substr(job_name.size())));
        return found;
      }
    }
  }
  return words(line);
}

std::optional<Program> program_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name == "sbatch" || name == "srun") {
    return name == "sbatch" ? Program::sbatch : Program::srun;
  }
  return name == "salloc" ? std::optional(Program::salloc) : std::nullopt;
}

} // namespace tresor::slurm
