#include "commands/removal/closed_months.hpp"

#include "bank/ledger/lines.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "store/maintenance/usage_change.hpp"

#include <numeric>
#include <set>

namespace tresor::commands {

void refuse_loss_in_closed_months(const store::Journal& journal, int64_t since_entry, const store::Snapshot& before,
                                  const store::Snapshot& after, std::string_view refusal) {
  std::set<Instant> edges;
  bool is_published_since = false;
  for (const store::JournalEntry& entry : journal.entries()) {
    for (const bank::Line& line : bank::lines_of_bank(entry)) {
      const auto* closing = std::get_if<bank::CloseLine>(&line);
      if (closing != nullptr) {
        edges.insert({closing->period.from, closing->period.to});
      }
      // Either holds the corrections of all earlier months.
      is_published_since |=
          entry.number > since_entry && (closing != nullptr || std::holds_alternative<bank::InvoiceLine>(line));
    }
  }
  if (!is_published_since || edges.empty()) {
    return;
  }
  for (const store::UsageChange& change :
       store::compare_usage(before, after, std::vector(edges.begin(), edges.end()))) {
    if (change.removes_usage()) {
      const Instant middle = std::midpoint(change.period.from, change.period.to);
      throw Error("{}, because account {} would lose usage on {} in {}, and that month is closed. To credit jobs, use "
                  "'tresor bank refund'",
                  refusal, in_quotes(change.account), printable(change.cluster),
                  Zone::local().date(middle).substr(0, 7));
    }
  }
}

} // namespace tresor::commands
