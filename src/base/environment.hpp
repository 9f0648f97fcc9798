#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tresor {

// A caller's environment variables. A command reads these and not getenv(), so that a server can run it for a client.
class Environment {
public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  Environment() = default;
  explicit Environment(Variables variables) : m_variables(std::move(variables)) {}

  static Environment of_process();

  // Nothing if the variable is not set.
  std::optional<std::string> get(std::string_view name) const;

  // Nothing if it is not set or is empty.
  std::optional<std::string> non_empty(std::string_view name) const;

private:
  Variables m_variables;
};

} // namespace tresor
