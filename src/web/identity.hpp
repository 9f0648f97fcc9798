#pragma once

#include "web/http.hpp"
#include "web/serve_settings.hpp"

namespace tresor::web {

// Who asks, as far as the request proves it.
struct Identity {
  std::string user;      // "" for the holder of the token.
  bool is_admin = false; // By the token or the settings. Slurm's own administrators are found later, in the store.
};

// Throws HttpError 401 without valid credentials.
Identity identify(const Request& request, const ServeSettings& settings);

} // namespace tresor::web
