#include "server/health_check.hpp"

#include "base/text.hpp"
#include "store/journal/journal.hpp"
#include "store/maintenance/maintenance.hpp"

namespace tresor::server {

HealthCheck::HealthCheck(access::StoreLocation store) : m_store(std::move(store)) {
  find_problem();
}

std::optional<std::string> HealthCheck::find_problem() try {
  access::Context context(m_store, {.is_admin = true}, {}, output::standard_console());
  context.settings();
  const store::Journal journal(m_store.directory);
  if (!context.has_snapshot()) {
    if (m_has_had_data) {
      return fmt::format("the store {} has gone", printable(m_store.directory.string()));
    }
    return std::nullopt;
  }
  m_has_had_data = true;
  const std::vector<std::string> problems = store::check_files_present(context.snapshot());
  return problems.empty() ? std::nullopt : std::optional(problems.front());
} catch (const Error& error) {
  return error.what();
}

} // namespace tresor::server
