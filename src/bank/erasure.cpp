#include "bank/erasure.hpp"

#include "bank/invoices/invoice.hpp"
#include "bank/invoices/recorded_charges.hpp"
#include "bank/ledger/statement.hpp"

namespace tresor::bank {

void erase_from_statement(store::StoredStatement& stored, const model::Erasures& erasures) {
  if (is_recorded_charges(stored)) {
    return; // They name no user.
  }
  const auto user_after = [&, clock = now()](std::string_view user, Instant submit) {
    // A time past the clock is wrong, and must not keep the name.
    const model::ErasedName* name = erasures.find(user, submit > clock ? k_min_time : submit);
    return name != nullptr ? std::string_view(*name->pseudonym) : user;
  };
  std::string erased;
  if (invoice_number_of(stored)) {
    for (JobPart& part : decode_job_parts(stored.jobs)) {
      part.user = user_after(part.user, part.submit);
      append_job_part(erased, part);
    }
  } else {
    decode_job_rows(stored.jobs, [&](const JobSpending& row) {
      JobSpending renamed = row;
      renamed.user = user_after(row.user, row.submit);
      append_job_row(erased, renamed);
    });
  }
  stored.jobs = std::move(erased);
}

} // namespace tresor::bank
