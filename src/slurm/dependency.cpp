#include "slurm/dependency.hpp"

#include "base/text.hpp"
#include "slurm/option_words.hpp"

namespace tresor::slurm {
namespace {

void add_dependency_term(Dependency& dependency, std::string_view term) {
  term = term.substr(0, term.find('('));
  dependency.is_singleton |= term == "singleton";
  if (term.starts_with("after")) {
    take_until(term, ':');
  }
  while (!term.empty()) {
    const std::string_view id = take_until(term, ':');
    const std::optional<int64_t> number = parse_int(id.substr(0, id.find_first_of("_+")));
    if (number <= 0) {
      return;
    }
    dependency.jobs.push_back(*number);
  }
}

// The quotes around the command are lost. sbatch takes no script beside it, so its own options reach to the end of the
// line. Many programs have a -d, so only the long option counts there.
std::optional<std::string_view> dependency_after_wrap(Words rest) {
  std::optional<std::string_view> dependency;
  while (!rest.empty()) {
    if (!is_option(rest.front())) {
      take_word(rest);
      dependency.reset();
    } else if (const ParsedOption given = take_options(rest, Program::sbatch).back();
               given.is("dependency") && given.written.starts_with("--") &&
               (given.value.starts_with("after") || given.value.starts_with("singleton"))) {
      dependency = given.value;
    }
  }
  return dependency;
}

} // namespace

Dependency parse_dependency(std::string_view text) {
  Dependency dependency;
  while (!text.empty()) {
    for (const std::string_view term : split(take_until(text, ','), '?')) {
      add_dependency_term(dependency, term);
    }
  }
  return dependency;
}

std::string_view dependency_option(std::string_view submit_line, std::string_view job_name) {
  const std::vector<std::string_view> found = words_of_line(submit_line, job_name);
  Words rest = found;
  const std::optional<Program> program = program_of(take_word(rest));
  std::string_view dependency;
  while (program && !rest.empty() && (is_option(rest.front()) || rest.front() == k_next_component)) {
    if (rest.front() == k_next_component) {
      take_word(rest);
      continue;
    }
    for (const ParsedOption& given : take_options(rest, *program)) {
      if (given.is("wrap")) {
        return dependency_after_wrap(rest).value_or(dependency);
      }
      dependency = given.is("dependency") ? given.value : dependency;
    }
  }
  return dependency;
}

} // namespace tresor::slurm
