#pragma once

#include "web/http.hpp"
#include "web/serve_settings.hpp"

namespace tresor::web {

// Throws HttpError 401 without valid credentials.
Caller identify(const Request& request, const ServeSettings& settings);

} // namespace tresor::web
