// sreport's reports. Each takes the words after the report's name.
#pragma once

#include "compat/sreport/session.hpp"

#include <span>

namespace tresor::compat::sreport {

using Words = std::span<const std::string>;

void cluster_utilization(Session& session, Words words);
void account_utilization_by_user(Session& session, Words words);
void account_utilization_by_qos(Session& session, Words words);
void user_utilization_by_account(Session& session, Words words);
void user_utilization_by_wckey(Session& session, Words words);
void wckey_utilization_by_user(Session& session, Words words);
void top_usage(Session& session, Words words);
void sizes_by_account(Session& session, Words words);
void sizes_by_wckey(Session& session, Words words);
void sizes_by_account_and_wckey(Session& session, Words words);
void reservation_utilization(Session& session, Words words);

} // namespace tresor::compat::sreport
