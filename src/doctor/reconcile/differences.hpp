// Sets tresor's totals beside Slurm's, with the causes of the difference.
#pragma once

#include "usage/accounts/account_tree.hpp"
#include "usage/slurm_rules/tres_set.hpp"

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tresor::doctor::reconcile {

using usage::slurm_rules::Amounts;

enum class Cause {
  suspension,
  association,
  not_tracked,
  never_eligible,
  suspect_records,
  unused_reservation,
  not_rolled_up,
  purged_jobs,
  first_job_bug,
  listed_twice,
  rounding,
  reset,
  not_counted,
  partition_qos,
  usage_factor,
  decay,
  job_tails,
  freshness,
};
constexpr size_t k_cause_count = static_cast<size_t>(Cause::freshness) + 1;

struct CauseText {
  std::string_view key;
  std::string_view explanation;
};
const CauseText& text_of(Cause cause);

// What one cause adds to Slurm's figure.
struct CauseAmount {
  struct Contributor {
    std::string name; // A job, a user or a reservation.
    int64_t seconds = 0;
  };

  int64_t seconds = 0;
  int64_t contributor_count = 0;
  std::vector<Contributor> largest; // At least as many as are to be named, in no order.
};

// One TRES of one account, user or QOS.
struct Difference {
  int64_t jobs = 0;
  int64_t slurm = 0;
  std::array<CauseAmount, k_cause_count> causes;
  std::string remark; // On what is unexplained.

  CauseAmount& share(Cause cause) { return causes[static_cast<size_t>(cause)]; }
  int64_t unexplained() const;

  // For a cause whose size is only bounded: lets it take as much of what is unexplained as the bounds allow.
  void absorb(Cause cause, int64_t least, int64_t most);
};

class Differences {
public:
  using Lines = std::map<std::string, std::vector<Difference>, std::less<>>;

  Differences(size_t tres_count, size_t most_named) : m_tres_count(tres_count), m_most_named(most_named) {}

  Lines& lines() { return m_lines; }
  std::vector<Difference>& lines_of(std::string_view subject);

  void add_jobs(std::string_view subject, const Amounts& amounts);
  void add_cause(std::string_view subject, Cause cause, const Amounts& amounts, std::string_view contributor,
                 int64_t sign = 1);

  bool has_unexplained() const;
  bool has_shortfall_beside_cpus(int64_t slack) const;

  // Replaces each subject by those that it counts under, which may be none, and sums their lines.
  void regroup(const std::function<std::vector<std::string>(const std::string& subject)>& groups_of);

  // Makes each account include those below it.
  void add_subtrees(const usage::AccountTree& tree);

  // Sorts the contributors, the largest first, and keeps those that are to be named.
  void keep_largest(CauseAmount& share) const;

private:
  size_t m_tres_count;
  size_t m_most_named;
  Lines m_lines;
};

} // namespace tresor::doctor::reconcile
