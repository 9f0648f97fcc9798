#include "base/environment.hpp"

#include "base/text.hpp"

#include <unistd.h>

namespace tresor {

Environment Environment::of_process() {
  Variables variables;
  for (char** entry = ::environ; *entry != nullptr; ++entry) {
    const auto [name, value] = split_once(*entry, '=');
    variables.emplace(name, value);
  }
  return Environment(std::move(variables));
}

std::optional<std::string> Environment::get(std::string_view name) const {
  const auto found = m_variables.find(name);
  return found != m_variables.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::string> Environment::non_empty(std::string_view name) const {
  std::optional<std::string> value = get(name);
  return value != "" ? value : std::nullopt;
}

} // namespace tresor
