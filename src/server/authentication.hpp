#pragma once

#include "server/http/http.hpp"
#include "server/settings.hpp"

namespace tresor::server {

// Throws HttpError 401 without valid credentials.
access::Caller authenticate(const Request& request, const ServeSettings& settings);

} // namespace tresor::server
