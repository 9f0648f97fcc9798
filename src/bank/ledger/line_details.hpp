// The names of the details in which lines are stored. Erasing a person treats each name in its own way; see
// store/erasure/journal_erasure.cpp. One with a space is never that of an attribute, whose values are details too.
#pragma once

namespace tresor::bank::detail_name {

constexpr const char* k_user = "user";
constexpr const char* k_payer = "payer";
constexpr const char* k_reference = "reference";
constexpr const char* k_address = "address";
constexpr const char* k_issuer = "issuer";
constexpr const char* k_footer = "footer";
constexpr const char* k_grant_id = "grant id";
constexpr const char* k_next_grant = "next grant";
constexpr const char* k_zone = "time zone";
constexpr const char* k_lacks_jobs = "lacks jobs";
constexpr const char* k_month = "usage month";
constexpr const char* k_date = "issue date";
constexpr const char* k_number = "invoice number";
constexpr const char* k_net = "net hundredths";
constexpr const char* k_tax = "tax hundredths";
constexpr const char* k_problem = "accepted problem";

} // namespace tresor::bank::detail_name
