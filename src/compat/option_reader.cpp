#include "compat/option_reader.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace tresor::compat {

BadOption::BadOption(Cause cause, std::string_view written, std::string_view message)
    : CallError("{}", printable(message)), m_cause(cause), m_written(std::make_shared<std::string>(written)) {}

OptionReader::OptionReader(std::vector<OptionSyntax> options, std::span<const std::string> arguments,
                           const Environment& environment)
    : m_options(std::move(options)), m_arguments(arguments),
      m_stops_at_operand(environment.get("POSIXLY_CORRECT").has_value()) {}

std::string_view OptionReader::take_argument() {
  const std::string_view argument = m_arguments.front();
  m_arguments = m_arguments.subspan(1);
  return argument;
}

std::optional<GivenOption> OptionReader::next() {
  while (m_letters.empty() && !m_arguments.empty()) {
    const std::string_view word = take_argument();
    const bool is_operand = word.size() < 2 || !word.starts_with('-');
    if (is_operand) {
      m_operands.emplace_back(word);
    }
    if (word == "--" || (is_operand && m_stops_at_operand)) {
      m_operands.append_range(std::exchange(m_arguments, {}));
    } else if (word.starts_with("--")) {
      return read_long_option(word);
    } else if (!is_operand) {
      m_letters = word.substr(1);
    }
  }
  return m_letters.empty() ? std::nullopt : std::optional(read_letter());
}

GivenOption OptionReader::read_letter() {
  const char letter = m_letters.front();
  m_letters.remove_prefix(1);
  const std::string written{'-', letter};
  const auto option = std::ranges::find(m_options, letter, &OptionSyntax::letter);
  if (option == m_options.end() || letter == 0) {
    throw BadOption(BadOption::Cause::not_recognised, written, fmt::format("invalid option -- '{}'", letter));
  }
  const auto index = static_cast<size_t>(option - m_options.begin());
  if (option->value != OptionValue::required) {
    return {.index = index};
  }
  if (m_letters.empty() && m_arguments.empty()) {
    throw BadOption(BadOption::Cause::lacks_value, written, fmt::format("option requires an argument -- '{}'", letter));
  }
  return {.index = index, .value = m_letters.empty() ? take_argument() : std::exchange(m_letters, {})};
}

size_t OptionReader::index_of_name(std::string_view name, std::string_view word) const {
  std::vector<size_t> matches;
  for (size_t index = 0; index < m_options.size(); ++index) {
    const std::string_view known = m_options[index].name;
    if (!known.empty() && known == name) {
      return index;
    }
    if (!known.empty() && known.starts_with(name)) {
      matches.push_back(index);
    }
  }
  if (matches.empty()) {
    throw BadOption(BadOption::Cause::not_recognised, word, fmt::format("unrecognized option '{}'", word));
  }
  const auto meaning = [&](size_t index) { return m_options[index].alias_of.value_or(index); };
  std::string others;
  for (const size_t index : matches) {
    if (meaning(index) != meaning(matches.front())) {
      others += fmt::format(" '--{}'", m_options[index].name);
    }
  }
  if (!others.empty()) {
    throw BadOption(BadOption::Cause::not_recognised, word,
                    fmt::format("option '{}' is ambiguous; possibilities: '--{}'{}", word,
                                m_options[matches.front()].name, others));
  }
  return matches.front();
}

GivenOption OptionReader::read_long_option(std::string_view word) {
  const auto [name, value] = split_once(word.substr(2), '=');
  const size_t index = index_of_name(name, word);
  const OptionSyntax& option = m_options[index];
  const bool has_value = word.contains('=');
  if (has_value && option.value == OptionValue::none) {
    throw BadOption(BadOption::Cause::not_recognised, word,
                    fmt::format("option '--{}' doesn't allow an argument", option.name));
  }
  if (has_value || option.value != OptionValue::required) {
    return {.index = index, .value = value};
  }
  if (m_arguments.empty()) {
    throw BadOption(BadOption::Cause::lacks_value, word,
                    fmt::format("option '--{}' requires an argument", option.name));
  }
  return {.index = index, .value = take_argument()};
}

} // namespace tresor::compat
