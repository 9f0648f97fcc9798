#include "access/context.hpp"

#include "access/private_data.hpp"
#include "base/text.hpp"
#include "org/organisation.hpp"
#include "org/proposal.hpp"
#include "store/catalogue/layout.hpp"

namespace tresor::access {
namespace {

Path default_store(const Environment& environment) {
  if (const auto named = environment.non_empty("TRESOR_STORE")) {
    return *named;
  }
  const std::string home = environment.non_empty("HOME").value_or(".");
  const Path usual = Path(environment.non_empty("XDG_DATA_HOME").value_or(home + "/.local/share")) / "tresor";
  // The service user's home is the store, and sudo drops TRESOR_STORE. A second store there would go unnoticed.
  std::error_code ignored;
  const bool is_home_the_store = environment.non_empty("HOME") && !std::filesystem::exists(usual, ignored) &&
                                 std::filesystem::exists(store::layout::catalogue(home), ignored);
  return is_home_the_store ? Path(home) : usual;
}

} // namespace

StoreLocation StoreLocation::find(const std::optional<std::string>& directory, const Environment& environment) {
  return {.directory = directory ? Path(*directory) : default_store(environment),
          .settings_file = environment.non_empty("TRESOR_SETTINGS")};
}

Context::Context(StoreLocation store, Caller caller, Environment environment, output::Console& console)
    : m_store(std::move(store)), m_caller(std::move(caller)), m_environment(std::move(environment)),
      m_console(&console) {}

const Permissions& Context::permissions() {
  if (!m_permissions && !m_caller.is_admin && has_snapshot()) {
    snapshot();
  }
  if (!m_permissions) {
    m_permissions.emplace(m_caller, nullptr);
  }
  return *m_permissions;
}

void Context::require_admin(std::string_view what) {
  if (!is_admin()) {
    throw AccessDenied("only administrators may ask for {}", what);
  }
}

const store::Snapshot& Context::snapshot() {
  if (m_snapshot) {
    return *m_snapshot;
  }
  auto opened = std::make_unique<store::Snapshot>(m_store.directory);
  if (!m_permissions) {
    m_permissions.emplace(m_caller, opened.get());
  }
  if (m_permissions->role() != Role::admin) {
    for (const store::Cluster& cluster : opened->clusters()) {
      if (!m_follows_private_data || private_data_of(opened->facts(cluster), settings()).jobs) {
        opened->restrict_to(cluster, m_permissions->visible_jobs(cluster));
      }
    }
  }
  m_snapshot = std::move(opened);
  return *m_snapshot;
}

const Settings& Context::settings() {
  if (!m_settings) {
    const std::optional<Path>& named = m_store.settings_file;
    m_settings = named ? Settings::parse(read_file(*named), printable(named->string()))
                       : Settings::load(store::layout::settings(m_store.directory));
    m_settings->allow_only({"stale_after_minutes", "fiscal_year_starts", "advice", "bank", "classes", "compat",
                            "energy", "fields", "notify", "prometheus", "serve"});
  }
  return *m_settings;
}

usage::Site Context::site() {
  const store::Snapshot& jobs = snapshot();
  return {.snapshot = jobs,
          .settings = settings(),
          .organisation = std::make_shared<const org::Organisation>(jobs, is_admin() ? "" : org::k_hourly_cost)};
}

const StoreLocation& Context::store_location() {
  require_admin("the store's files");
  return m_store;
}

Context Context::unrestricted() const {
  Caller caller = m_caller;
  caller.is_admin = true;
  return {m_store, std::move(caller), m_environment, *m_console};
}

} // namespace tresor::access
