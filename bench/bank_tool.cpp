// Posts in one entry what would take the benchmarks thousands of commands:
//   bench-bank-tool grants STORE PROJECT COUNT   grants with dates of their own, all in 2025
//   bench-bank-tool refunds STORE EVERY          a refund of one job in EVERY

#include "bank/postings/posting.hpp"
#include "base/text.hpp"

#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>

namespace {

using namespace tresor;

constexpr Instant k_year_start = 1735689600;

bank::Posting grants(const bank::Bank& bank, const std::string& project, int64_t count) {
  bank::Posting posting;
  for (int64_t index = 0; index < count; ++index) {
    const Instant from = k_year_start + index * (300 * k_day / count);
    posting.lines.emplace_back(bank::GrantLine{.project = project,
                                               .resource = "cpu",
                                               .grant = bank.ledger().grant_count() + index + 1,
                                               .seconds = 100 * k_hour,
                                               .valid = {.from = from, .to = from + 200 * k_day + 1}});
  }
  return posting;
}

bank::Posting refunds(const bank::Bank& bank, int64_t every) {
  bank::Posting posting;
  for (const store::Cluster& cluster : bank.clusters()) {
    bank.site().snapshot.scan(cluster, {.columns = bank::refund_columns()},
                              [&](const model::Job& job, std::span<const model::Step>) {
                                if (job.id.value_or(1) % every == 0) {
                                  posting.lines.emplace_back(bank::refund_line(cluster.name, job));
                                }
                                return true;
                              });
  }
  return posting;
}

int run(const std::vector<std::string>& words) {
  const bool is_grants = words.size() == 4 && words[0] == "grants";
  const bool is_refunds = words.size() == 3 && words[0] == "refunds";
  const int64_t number = is_grants || is_refunds ? parse_int(words.back()).value_or(0) : 0;
  if (number < 1) {
    fmt::println(stderr, "usage: bench-bank-tool grants STORE PROJECT COUNT | refunds STORE EVERY");
    return 2;
  }
  const store::Snapshot snapshot(words[1]);
  bank::post(
      words[1], &snapshot, Settings(), {.command = is_grants ? "deposit" : "refund"},
      [&](const bank::Bank& bank) { return is_grants ? grants(bank, words[2], number) : refunds(bank, number); });
  return 0;
}

} // namespace

// Like tresor, it ends without taking DuckDB down.
int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape)
  std::quick_exit(run({argv + 1, argv + argc}));
}
