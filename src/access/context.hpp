#pragma once

#include "access/permissions.hpp"
#include "base/environment.hpp"
#include "output/console.hpp"
#include "usage/query/selection.hpp"

#include <memory>

namespace tresor::access {

class RemoteClient;

struct StoreLocation {
  Path directory;
  std::optional<Path> settings_file; // In place of tresor.toml in the store.

  // Without a directory: TRESOR_STORE, else the XDG data folder. TRESOR_SETTINGS names the settings file. A server
  // passes its own environment here, never a client's.
  static StoreLocation find(const std::optional<std::string>& directory, const Environment& environment);
};

// All that a command or a drop-in gets besides its arguments: its caller, environment and console, and the store as
// that caller may see it. The store and the settings are opened on first use.
class Context {
public:
  Context(StoreLocation store, Caller caller, Environment environment, output::Console& console);

  const Caller& caller() const { return m_caller; }
  const Environment& environment() const { return m_environment; }
  output::Console& console() const { return *m_console; }

  // Null unless the caller asks through the server's client. Their files and programs are then on its machine.
  RemoteClient* client() const { return m_client; }
  void set_client(RemoteClient& client) { m_client = &client; }

  // For the drop-ins: snapshot() hides jobs only where Slurm's PrivateData does. Call it before the store is opened.
  void follow_private_data() { m_follows_private_data = true; }

  // The caller's time zone: TZ, else this machine's.
  const Zone& local_zone() const { return Zone::from_tz_variable(m_environment.get("TZ")); }

  const Permissions& permissions();
  bool is_admin() { return permissions().role() == Role::admin; }

  // Throws AccessDenied to anyone else. `what` completes "only administrators may ask for".
  void require_admin(std::string_view what);

  // False before the first import.
  bool has_snapshot() const { return m_snapshot || store::Snapshot::exists(m_store.directory); }

  // Without the jobs that the caller may not see.
  const store::Snapshot& snapshot();
  const Settings& settings();

  // The prices of nodes are for administrators only.
  usage::Site site();

  // The files hold everything, so these throw AccessDenied to anyone but an administrator.
  const StoreLocation& store_location();
  const Path& store_directory() { return store_location().directory; }

  // The same with nothing hidden, for code that filters the result itself.
  Context unrestricted() const;

private:
  StoreLocation m_store;
  Caller m_caller;
  Environment m_environment;
  output::Console* m_console;
  RemoteClient* m_client = nullptr;
  bool m_follows_private_data = false;
  std::unique_ptr<store::Snapshot> m_snapshot;
  std::optional<Permissions> m_permissions;
  std::optional<Settings> m_settings;
};

} // namespace tresor::access
