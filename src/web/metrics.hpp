#pragma once

#include "web/access.hpp"

namespace tresor::web {

// In Prometheus's text format. Throws HttpError 403 unless the visitor is an admin.
std::string metrics_text(Visit& visit, const std::map<int, int64_t>& responses_by_status);

} // namespace tresor::web
