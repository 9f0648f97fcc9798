#include "doctor/reconcile/differences.hpp"

#include <algorithm>

namespace tresor::doctor::reconcile {
namespace {

// clang-format off
constexpr std::array<CauseText, k_cause_count> k_causes{{
  {"suspension", "Slurm charges suspended jobs: sreport for all but CPUs, the counters for everything."},
  {"association", "Slurm charges a job's association, and these jobs have none, or one under another account."},
  {"not_tracked", "tresor recovered what Slurm did not record. `tresor doctor` says how to track it."},
  {"never_eligible", "sreport leaves out jobs that ran without an eligible time."},
  {"suspect_records", "sreport believes records that tresor counts only in part. `tresor jobs --suspect` lists them."},
  {"unused_reservation", "sreport shares a reservation's unused time among those allowed into it."},
  {"not_rolled_up", "sreport has whole hours only, and none before its oldest totals or since its last rollup."},
  {"purged_jobs", "Slurm has totals from before the first job in the store."},
  {"first_job_bug", "SchedMD bug 8958, up to Slurm 19.05.6 and in 20.02.0 to 20.02.2: each hour an association kept only the TRES of its first job. Upgrade Slurm, then redo those hours with `sacctmgr rollup START END`, which needs their jobs in slurmdbd."},
  {"listed_twice", "From Slurm 23.11 to 24.11, sreport lists a user's partition associations and also includes them in the plain one."},
  {"rounding", "sreport rounds to its unit, and the counters show whole minutes."},
  {"reset", "PriorityUsageResetPeriod has zeroed the counters since."},
  {"not_counted", "Only PriorityType=priority/multifactor keeps counters."},
  {"partition_qos", "A partition's QOS is also charged for jobs that run under another."},
  {"usage_factor", "The counters are multiplied by the UsageFactor of the job's QOS."},
  {"decay", "The counters decay with PriorityDecayHalfLife. NoDecay spares only a QOS's own."},
  {"job_tails", "Without AccountingStorageEnforce=limits, a job's last PriorityCalcPeriod is not charged."},
  {"freshness", "Running jobs are charged once in each PriorityCalcPeriod."},
}};
// clang-format on

} // namespace

const CauseText& text_of(Cause cause) {
  return k_causes[static_cast<size_t>(cause)];
}

int64_t Difference::unexplained() const {
  int64_t rest = slurm - jobs;
  for (const CauseAmount& cause : causes) {
    rest -= cause.seconds;
  }
  return rest;
}

void Difference::absorb(Cause cause, int64_t least, int64_t most) {
  share(cause).seconds += std::clamp(unexplained(), least, most);
}

std::vector<Difference>& Differences::lines_of(std::string_view subject) {
  const auto found = m_lines.find(subject);
  return found != m_lines.end() ? found->second : m_lines.try_emplace(std::string(subject), m_tres_count).first->second;
}

void Differences::add_jobs(std::string_view subject, const Amounts& amounts) {
  std::vector<Difference>& lines = lines_of(subject);
  for (size_t tres = 0; tres < amounts.size(); ++tres) {
    lines[tres].jobs += amounts[tres];
  }
}

void Differences::add_cause(std::string_view subject, Cause cause, const Amounts& amounts, std::string_view contributor,
                            int64_t sign) {
  std::vector<Difference>& lines = lines_of(subject);
  for (size_t tres = 0; tres < amounts.size(); ++tres) {
    CauseAmount& share = lines[tres].share(cause);
    share.seconds += sign * amounts[tres];
    if (amounts[tres] != 0 && !contributor.empty()) {
      ++share.contributor_count;
      share.largest.emplace_back(std::string(contributor), sign * amounts[tres]);
      if (share.largest.size() / 4 > m_most_named) {
        keep_largest(share);
      }
    }
  }
}

bool Differences::has_unexplained() const {
  return std::ranges::any_of(m_lines, [](const auto& entry) {
    return std::ranges::any_of(entry.second, [](const Difference& line) { return line.unexplained() != 0; });
  });
}

bool Differences::has_shortfall_beside_cpus(int64_t slack) const {
  return std::ranges::any_of(m_lines, [&](const auto& entry) {
    return std::any_of(entry.second.begin() + 1, entry.second.end(),
                       [&](const Difference& line) { return line.unexplained() < -slack; });
  });
}

void Differences::keep_largest(CauseAmount& share) const {
  std::ranges::sort(share.largest, {}, [](const CauseAmount::Contributor& contributor) {
    return std::pair<int64_t, std::string_view>(-std::abs(contributor.seconds), contributor.name);
  });
  share.largest.resize(std::min(share.largest.size(), m_most_named));
}

void Differences::add_subtrees(const usage::AccountTree& tree) {
  regroup([&](const std::string& account) { return account.empty() ? std::vector{account} : tree.path(account); });
}

void Differences::regroup(const std::function<std::vector<std::string>(const std::string& subject)>& groups_of) {
  const Lines own = std::exchange(m_lines, {});
  for (const auto& [subject, parts] : own) {
    for (const std::string& group : groups_of(subject)) {
      std::vector<Difference>& sums = lines_of(group);
      for (size_t tres = 0; tres < m_tres_count; ++tres) {
        sums[tres].jobs += parts[tres].jobs;
        sums[tres].slurm += parts[tres].slurm;
        sums[tres].remark = sums[tres].remark.empty() ? parts[tres].remark : sums[tres].remark;
        for (size_t cause = 0; cause < k_cause_count; ++cause) {
          CauseAmount& sum = sums[tres].causes[cause];
          sum.seconds += parts[tres].causes[cause].seconds;
          sum.contributor_count += parts[tres].causes[cause].contributor_count;
          sum.largest.append_range(parts[tres].causes[cause].largest);
          keep_largest(sum);
        }
      }
    }
  }
}

} // namespace tresor::doctor::reconcile
