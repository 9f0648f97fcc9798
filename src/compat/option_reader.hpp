// Reads a command line as Slurm's commands do, by the rules of GNU getopt_long: letters may be grouped, long names may
// be abbreviated, and options may follow operands. It has no global state, so several commands can run at once.
#pragma once

#include "base/environment.hpp"
#include "base/error.hpp"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tresor::compat {

// An optional value can only be given as --name=value.
enum class OptionValue { none, required, optional };

struct OptionSyntax {
  std::string_view name; // "" if it has only a letter.
  char letter = 0;
  OptionValue value = OptionValue::none;

  // The place in the list of the option that this is another spelling of. Their common prefix is not ambiguous.
  std::optional<size_t> alias_of;
};

struct GivenOption {
  size_t index = 0; // In the list of options.
  std::string_view value;
};

// Its message is that of getopt_long.
class BadOption : public CallError {
public:
  enum class Cause { not_recognised, lacks_value };

  BadOption(Cause cause, std::string_view written, std::string_view message);

  Cause cause() const { return m_cause; }
  const std::string& written() const { return *m_written; } // Such as -x or --name.

private:
  Cause m_cause;
  std::shared_ptr<const std::string> m_written; // Copying an exception must not throw.
};

class OptionReader {
public:
  // The arguments follow the program's name, and must outlive the reader. With POSIXLY_CORRECT in the environment, the
  // first operand ends the options.
  OptionReader(std::vector<OptionSyntax> options, std::span<const std::string> arguments,
               const Environment& environment);

  // Nothing after the last option. Throws BadOption.
  std::optional<GivenOption> next();

  // The arguments that are no options. They are complete once next() has given nothing.
  const std::vector<std::string>& operands() const { return m_operands; }

private:
  std::string_view take_argument();
  GivenOption read_letter();
  GivenOption read_long_option(std::string_view word);
  size_t index_of_name(std::string_view name, std::string_view word) const;

  std::vector<OptionSyntax> m_options;
  std::span<const std::string> m_arguments; // Those not read yet.
  std::string_view m_letters;               // The rest of a group such as -aXP.
  std::vector<std::string> m_operands;
  bool m_stops_at_operand;
};

} // namespace tresor::compat
