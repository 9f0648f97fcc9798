#pragma once

#include "commands/run_report.hpp"

namespace tresor::server {

// In Prometheus's text format. Throws HttpError 403 unless the visitor is an admin.
std::string metrics_text(access::Context& context, const std::map<int, int64_t>& responses_by_status);

} // namespace tresor::server
