#include "bank/pricing/data_quality.hpp"

#include "bank/pricing/tariff.hpp"
#include "base/text.hpp"
#include "usage/quality/coverage.hpp"
#include "usage/quality/suspects.hpp"

#include <set>

namespace tresor::bank {
namespace {

// The part of the window in which any of the budgets is charged on the cluster. It may be empty.
Window charged_window(std::span<const Budget* const> budgets, const store::Cluster& cluster, Window window) {
  Window charged{.from = k_max_time, .to = k_min_time};
  for (const Budget* budget : budgets) {
    if (budget->project->covers(cluster.name)) {
      charged = {.from = std::min(charged.from, budget->start), .to = std::max(charged.to, budget->project->active.to)};
    }
  }
  return window.clipped_to(charged);
}

// Names each cluster, or "" for all, that a budget is charged on in the window and of which the store has no jobs.
std::set<std::string> places_without_jobs(const Bank& bank, std::span<const Budget* const> budgets, Window window) {
  std::set<std::string> places;
  for (const Budget* budget : budgets) {
    const bool is_charged = window.clipped_to({.from = budget->start, .to = bank.now()}).seconds() > 0;
    if (is_charged && last_seen(bank, *budget->project) == k_min_time) {
      places.insert(budget->project->cluster);
    }
  }
  return places;
}

std::string no_jobs_text(const std::string& cluster) {
  return fmt::format("The store holds no jobs{}", cluster.empty() ? "" : " of the cluster " + printable(cluster));
}

// A project with a payer is charged without a grant, and a report's window can start later than any.
bool has_grant_from(std::span<const Budget* const> budgets, Instant start) {
  return std::ranges::any_of(budgets, [&](const Budget* budget) {
    return std::ranges::any_of(budget->grants, [&](const Grant& grant) { return grant.valid.from == start; });
  });
}

void add_coverage_notes(const Bank& bank, const store::Cluster& cluster, std::span<const Budget* const> budgets,
                        Window charged, std::set<std::string>& notes) {
  const std::vector<Window> gaps = missing_spans(bank, cluster, charged, RecentTime::is_ignored);
  if (!gaps.empty()) {
    notes.insert("Charges are lower bounds, and less may remain than is shown. " +
                 usage::what_to_import(cluster, gaps));
  }
  if (missing_spans(bank, cluster, charged, RecentTime::may_be_fresh).size() > gaps.size()) {
    notes.insert(fmt::format("The jobs of {} are known up to {}, so charges after that are lower bounds.",
                             printable(cluster.name), moment_text(covered_until(bank, cluster), bank.zone())));
  }
  // Holidays or maintenance can explain a shorter time without jobs.
  constexpr int64_t k_longest_pause = 14 * k_day;
  const store::ClusterContents held = bank.site().snapshot.contents(cluster);
  if (gaps.empty() && charged.from != k_min_time && charged.from < held.period.from - k_longest_pause) {
    notes.insert(fmt::format("{} on {}, but no job of {} before {} is known or charged.",
                             has_grant_from(budgets, charged.from) ? "A grant starts" : "Charging starts",
                             bank.zone().date(charged.from), printable(cluster.name),
                             bank.zone().date(held.period.from)));
  }
}

// Only those that the budgets would pay for, since a member of their projects may learn of no others.
int64_t count_undated_jobs(const Bank& bank, const store::Cluster& cluster, std::span<const Budget* const> budgets) {
  if (bank.site().snapshot.contents(cluster).undated_jobs == 0) {
    return 0;
  }
  const Tariff tariff(bank, cluster, budgets, {});
  int64_t jobs = 0;
  bank.site().snapshot.aggregate(cluster, {.condition = store::negated(store::is_set(&model::Job::run_start))},
                                 tariff.columns(), std::array{k_min_time, k_max_time},
                                 [&](const model::Job& group, size_t /*period*/, const model::UsageTotals& totals) {
                                   jobs += is_charged(tariff, budgets, group, Window()) ? totals.present.all : 0;
                                 });
  return jobs;
}

// Counts each job once, however many of the budgets pay for it.
void add_suspects(const Bank& bank, const store::Cluster& cluster, std::span<const Budget* const> budgets,
                  Window window, usage::SuspectCounts& counts) {
  const Tariff tariff(bank, cluster, budgets, {});
  const store::Condition affects_usage =
      usage::is_suspect({model::SuspectPart::run_time, model::SuspectPart::allocation, model::SuspectPart::dates});
  const store::JobQuery query{
      .filter = {.condition = affects_usage},
      .columns = joined({tariff.columns(), {&model::Job::suspect, &model::Job::run_start, &model::Job::run_end}})};
  bank.site().snapshot.scan(cluster, query, [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
    // A job without plausible dates may belong to any period.
    const Window run = job.run_start && job.run_end
                           ? Window{.from = *job.run_start, .to = std::max(*job.run_end, *job.run_start + 1)}
                           : Window();
    if (is_charged(tariff, budgets, job, run.clipped_to(window))) {
      ++counts[std::string(*job.suspect)];
    }
    return true;
  });
}

} // namespace

bool has_job_source(const store::Cluster& cluster) {
  return cluster.as_of > 0;
}

Instant covered_until(const Bank& bank, const store::Cluster& cluster) {
  const std::vector<Window>& gaps = bank.gaps(cluster);
  return gaps.empty() || gaps.back().to != k_max_time ? k_max_time : gaps.back().from;
}

Instant last_seen(const Bank& bank, const Project& project) {
  Instant latest = k_min_time;
  for (const store::Cluster& cluster : bank.clusters()) {
    if (project.covers(cluster.name) && has_job_source(cluster)) {
      latest = std::max(latest, cluster.as_of);
    }
  }
  return latest;
}

std::vector<Window> missing_spans(const Bank& bank, const store::Cluster& cluster, Window window, RecentTime recent) {
  std::vector<Window> missing;
  for (const Window gap : bank.gaps(cluster)) {
    const bool is_recent = gap.to == k_max_time && gap.from != k_min_time;
    const bool is_excused =
        recent == RecentTime::is_ignored || (recent == RecentTime::may_be_fresh && !bank.is_stale(gap.from));
    const Window part = gap.clipped_to(window).clipped_to({.to = bank.now()});
    if (part.seconds() > 0 && !(is_recent && is_excused)) {
      missing.push_back(part);
    }
  }
  return missing;
}

std::vector<std::string> missing_jobs(const Bank& bank, std::span<const Budget* const> budgets, Window window,
                                      RecentTime recent) {
  std::vector<std::string> texts;
  for (const std::string& place : places_without_jobs(bank, budgets, window)) {
    texts.push_back(no_jobs_text(place) + ". Run 'tresor sync', or import them.");
  }
  for (const store::Cluster& cluster : bank.clusters()) {
    const std::vector<Window> gaps = missing_spans(bank, cluster, charged_window(budgets, cluster, window), recent);
    if (!has_job_source(cluster) || gaps.empty()) {
      continue;
    }
    texts.push_back(usage::what_to_import(cluster, gaps));
    if (bank.clusters().size() > 1 && gaps.back().to > covered_until(bank, cluster)) {
      texts.back() +=
          fmt::format(" If {} is shut down, name it in the setting bank.retired_clusters.", printable(cluster.name));
    }
  }
  return texts;
}

bool is_covered(const Bank& bank, const Budget& budget, Window window) {
  const std::array budgets{&budget};
  const auto lacks_jobs = [&](const store::Cluster& cluster) {
    return has_job_source(cluster) &&
           !missing_spans(bank, cluster, charged_window(budgets, cluster, window), RecentTime::may_be_fresh).empty();
  };
  return places_without_jobs(bank, budgets, window).empty() && std::ranges::none_of(bank.clusters(), lacks_jobs);
}

std::vector<std::string> data_notes(const Bank& bank, std::span<const Budget* const> budgets, Window window) {
  std::set<std::string> notes;
  for (const std::string& place : places_without_jobs(bank, budgets, window)) {
    notes.insert(no_jobs_text(place) + ", so nothing is charged for them yet.");
  }
  usage::SuspectCounts suspects;
  for (const store::Cluster& cluster : bank.clusters()) {
    const Window charged = charged_window(budgets, cluster, window);
    if (charged.seconds() == 0) {
      continue;
    }
    if (!has_job_source(cluster) && bank.site().snapshot.contents(cluster).jobs == 0) {
      if (bank.clusters().size() > 1) {
        notes.insert(no_jobs_text(cluster.name) + ", so nothing is charged for them yet.");
      }
      continue;
    }
    add_coverage_notes(bank, cluster, budgets, charged, notes);
    if (const int64_t undated = count_undated_jobs(bank, cluster, budgets); undated > 0) {
      notes.insert(
          fmt::format("Not charged, for lack of dates: {} of {}.", counted(undated, "job"), printable(cluster.name)));
    }
    add_suspects(bank, cluster, budgets, window, suspects);
    const auto may_have_sub_accounts = [&](const Budget* budget) {
      const Project& project = *budget->project;
      return project.covers(cluster.name) && project.qos.empty() && !project.has_account(usage::AccountTree::k_root);
    };
    if (!bank.account_tree(cluster).is_known() && std::ranges::any_of(budgets, may_have_sub_accounts)) {
      notes.insert(
          fmt::format("The tree of accounts of {} is unknown, so the jobs of sub-accounts are not charged. Run "
                      "'tresor sync', or import the output of 'sacctmgr -P show associations "
                      "format=Cluster,Account,User,ParentName'.",
                      printable(cluster.name)));
    }
  }
  std::vector<std::string> all(notes.begin(), notes.end());
  if (auto note = usage::suspect_note(suspects)) {
    all.push_back(std::move(*note));
  }
  return all;
}

std::string incomplete_note(const Budget& budget, int64_t jobs) {
  std::string_view cause = "the count or the run time is unknown; 'tresor doctor' says why";
  if (is_priced(budget.resource)) {
    cause = "a count, run time, node class or GPU type is unknown, or no rate fits";
  } else if (!gpu_type_of(budget.resource).empty()) {
    cause = "the number or type of GPUs is unknown";
  }
  return fmt::format("The {} charge of {} is incomplete: for {}, {}.", budget.resource, budget.project->name,
                     counted(jobs, "job"), cause);
}

} // namespace tresor::bank
