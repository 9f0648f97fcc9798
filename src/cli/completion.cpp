#include "cli/completion.hpp"

#include "base/text.hpp"
#include "cli/parser.hpp"
#include "output/escape.hpp"

#include <fmt/ranges.h>

namespace tresor::cli {
namespace {

constexpr auto k_bash = R"sh(# bash completion for tresor
_tresor() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} command='' members options word i
    # bash makes three words of --format=json.
    [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
    [[ $current == = ]] && current=''
    _tresor_describe
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${{COMP_WORDS[i]}}
        if [[ -z $options && " $members " == *" $word "* && ${{COMP_WORDS[i - 1]}} != --store ]]; then
            command=${{command:+$command }}$word
            _tresor_describe
        fi
    done
    local offers=$members
    [[ $current == -* ]] && offers="$options --help"
    case "$command $previous" in
{choices}    *" --store") offers='' ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
}}

_tresor_describe() {{
    case $command in
{commands}    esac
}}

complete -o default -F _tresor tresor
)sh";

constexpr auto k_zsh = R"sh(#compdef tresor
_tresor_in() {{
    local -a members
    case $1 in
{commands}    *) _files; return ;;
    esac
    if [[ $words[2] == --store ]] && ((CURRENT == 3)); then
        _files -/
    elif ((CURRENT == 2)); then
        _describe command members
    else
        local command=${{1:+$1 }}$words[2] skipped=1
        [[ $words[2] == --store ]] && command=$1 skipped=2
        shift $skipped words
        ((CURRENT -= skipped))
        _tresor_in "$command"
    fi
}}

_tresor_in ''
)sh";

bool is_positional(const commands::Option& option) {
  return option.shape == commands::Option::Shape::word || option.shape == commands::Option::Shape::words;
}

// Quotes text as one word on one line.
std::string shell_word(std::string_view text) {
  return fmt::format("'{}'", output::escape_characters(text, {{'\'', R"('\'')"}, {'\n', " "}}));
}

std::string bash_case(std::span<const commands::Command> commands, const commands::Command* command) {
  const std::string_view name = command != nullptr ? command->name : std::string_view();
  std::vector<std::string> names;
  for (const auto& member : commands_in_group(commands, name)) {
    names.emplace_back(member.first);
  }
  std::vector<std::string> options;
  for (const commands::Option& option :
       names.empty() ? command_line_options(*command) : std::vector<commands::Option>()) {
    if (!is_positional(option)) {
      options.push_back("--" + option.name);
    } else {
      names.insert(names.end(), option.choices.begin(), option.choices.end());
    }
  }
  return fmt::format("    '{}') members='{}' options='{}' ;;\n", name, fmt::join(names, " "), fmt::join(options, " "));
}

// What zsh offers for the option's value.
std::string zsh_completer(const commands::Option& option) {
  if (!option.choices.empty()) {
    return fmt::format("({})", fmt::join(option.choices, " "));
  }
  // A positional argument must offer something, or zsh does not offer the options either.
  return is_positional(option) || option.is_local || option.placeholder == "DIR" ? "_files" : " ";
}

std::string zsh_argument(const commands::Option& option) {
  using enum commands::Option::Shape;
  const bool may_repeat = option.shape == list || option.shape == repeated || option.shape == words;
  const std::string argument = fmt::format(":{}:{}", option.name, zsh_completer(option));
  if (is_positional(option)) {
    return shell_word((may_repeat ? "*" : "") + argument);
  }
  return shell_word(fmt::format("{}--{}{}[", may_repeat ? "*" : "", option.name, option.shape == flag ? "" : "=")) +
         shell_word(output::escape_characters(option.help, {{'[', "\\["}, {']', "\\]"}, {'\\', "\\\\"}})) +
         shell_word("]" + (option.shape == flag ? "" : argument));
}

std::string zsh_case(std::span<const commands::Command> commands, const commands::Command* command) {
  const std::string_view name = command != nullptr ? command->name : std::string_view();
  std::vector<std::string> parts;
  for (const auto& [word, member] : commands_in_group(commands, name)) {
    parts.push_back(shell_word(fmt::format("{}:{}", word, member->summary)));
  }
  if (!parts.empty()) {
    return fmt::format("    '{}') members=(\n        {}) ;;\n", name, fmt::join(parts, "\n        "));
  }
  for (const commands::Option& option : command_line_options(*command)) {
    parts.push_back(zsh_argument(option));
  }
  return fmt::format("    '{}') _arguments --help \\\n        {}\n        return ;;\n", name,
                     fmt::join(parts, " \\\n        "));
}

} // namespace

std::string bash_completion(std::span<const commands::Command> commands) {
  std::string cases = bash_case(commands, nullptr);
  std::string choices;
  for (const commands::Command& command : commands) {
    cases += bash_case(commands, &command);
    for (const commands::Option& option : command_line_options(command)) {
      if (!option.choices.empty() && !is_positional(option)) {
        choices +=
            fmt::format("    '{} --{}') offers='{}' ;;\n", command.name, option.name, fmt::join(option.choices, " "));
      }
    }
  }
  return fmt::format(k_bash, fmt::arg("commands", cases), fmt::arg("choices", choices));
}

std::string zsh_completion(std::span<const commands::Command> commands) {
  std::string cases = zsh_case(commands, nullptr);
  for (const commands::Command& command : commands) {
    cases += zsh_case(commands, &command);
  }
  return fmt::format(k_zsh, fmt::arg("commands", cases));
}

} // namespace tresor::cli
