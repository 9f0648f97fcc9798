#include "bank/invoices/job_changes.hpp"

#include "store/catalogue/checksum.hpp"

#include <fmt/format.h>

namespace tresor::bank {

// The submit time is left out: a source that only adds it changes nothing that a payer needs to be told.
void JobChecksum::add(const JobPart& part) {
  const uint64_t hash =
      store::checksum_of(fmt::format("{}\t{}\t{}\t{}", part.job, part.cluster, part.use.resource, part.use.price));
  m_sum += static_cast<__uint128_t>(part.use.quantity) * hash;
}

void JobChanges::add(const JobPart& part) {
  auto& [last_user, usage] = m_jobs[{part.submit, std::string(part.job), std::string(part.cluster)}];
  last_user = part.user;
  usage.add(part.use);
}

void JobChanges::append_to(std::string& text, std::string_view month) const {
  for (const auto& [key, change] : m_jobs) {
    const auto& [submit, job, cluster] = key;
    for (const PricedQuantity& use : change.second.items()) {
      append_job_part(
          text, {.job = job, .submit = submit, .user = change.first, .cluster = cluster, .month = month, .use = use});
    }
  }
}

} // namespace tresor::bank
