#include "sources/terminal_text.hpp"

#include "base/text.hpp"
#include "slurm/job_id.hpp"

#include <algorithm>
#include <optional>

namespace tresor::sources {
namespace {

// The command after a prompt, which may be empty. Nothing if the line starts with no prompt.
std::optional<std::string_view> command_after_prompt(std::string_view line) {
  line = trim(line);
  if (line.starts_with('(') && line.contains(") ")) {
    line.remove_prefix(line.find(") ") + 2); // The name of a conda or Python environment.
  }
  const size_t sign = line.find_first_of("$#%>");
  if (sign == std::string_view::npos || (sign + 1 < line.size() && line[sign + 1] != ' ')) {
    return std::nullopt;
  }
  const std::string_view before = trim(line.substr(0, sign));
  const bool names_user_and_host = before.contains('@') && words(before).size() <= 2 &&
                                   before.find_first_of("|=,;\t\"{}") == std::string_view::npos &&
                                   std::ranges::count(before, ':') <= 1;
  const bool names_shell = before.starts_with("bash-") || before.starts_with("-bash-") || before.starts_with("sh-");
  if (names_user_and_host || names_shell || (before.empty() && line[sign] == '$')) {
    return trim(line.substr(sign + 1));
  }
  return std::nullopt;
}

// A line of the shell's `time`, such as "real	0m1.204s".
bool is_timing(std::string_view line) {
  const std::vector<std::string_view> parts = words(line);
  return parts.size() == 2 && (parts[0] == "real" || parts[0] == "user" || parts[0] == "sys") &&
         parts[1].contains('m') && parts[1].ends_with('s') && parse_int(split_once(parts[1], 'm').first);
}

bool ends_session(std::string_view line) {
  const std::optional<std::string_view> command = command_after_prompt(line);
  if (command) {
    return command->empty() || command == "exit" || command == "logout";
  }
  const bool is_from_ssh = line.starts_with("Connection to ") || line.starts_with("Shared connection to ");
  return (is_from_ssh && line.ends_with(" closed.")) || line == "logout" || line == "exit" || line == "```" ||
         line.starts_with("Script done on ") || is_timing(line);
}

} // namespace

bool is_prompt(std::string_view line) {
  return command_after_prompt(line).has_value();
}

bool is_prose(std::string_view line) {
  constexpr ptrdiff_t k_most_separators = 2;
  line = trim(line);
  if (is_prompt(line)) {
    return true;
  }
  const auto has_many = [&](char separator) { return std::ranges::count(line, separator) > k_most_separators; };
  const std::string_view first_word = line.substr(0, line.find_first_of(" \t,;"));
  const bool has_key_and_value = std::ranges::any_of(
      words(line), [](std::string_view word) { return word.contains('=') && !word.starts_with('='); });
  return !line.contains('|') && !std::ranges::any_of(std::string_view(",;\t"), has_many) && !has_key_and_value &&
         !line.starts_with('"') && !slurm::parse_job_id(first_word);
}

size_t length_without_session_end(std::string_view text) {
  size_t length = text.size();
  for (std::string_view rest = text; rest.contains('\n');) {
    const size_t start = rest.rfind('\n') + 1;
    const std::string_view line = trim(rest.substr(start));
    if (!line.empty() && !ends_session(line)) {
      break;
    }
    length = line.empty() ? length : start;
    rest = rest.substr(0, start - 1);
  }
  return length;
}

} // namespace tresor::sources
