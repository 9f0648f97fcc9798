#include "bank/postings/refund.hpp"

#include "bank/pricing/charges.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/hostlist.hpp"

#include <set>

namespace tresor::bank {
namespace {

struct Attempt {
  RefundLine line;
  std::string cluster;
  std::string user;
  Instant end = 0;
  bool is_finished = false;
  bool is_charged = false;
  int64_t refunded_by = 0;
};

// In the order of their submission, cluster by cluster.
std::vector<Attempt> find_attempts(const Bank& bank, const usage::Selection& selection,
                                   const std::function<bool(const model::Job&)>& is_wanted) {
  if (bank.clusters().empty()) {
    throw Error("the store holds no jobs yet");
  }
  const std::vector<const Budget*> budgets = bank.budgets({});
  std::vector<Attempt> attempts;
  for (const usage::Scope& scope : usage::resolve(bank.site(), selection)) {
    const Tariff tariff(bank, scope.cluster, budgets, bank.ledger().rates());
    const model::JobColumns columns =
        joined({tariff.columns(),
                refund_columns(),
                RefundIndex::columns(),
                {&model::Job::user, &model::Job::state, &model::Job::end, &model::Job::run_end,
                 &model::Job::run_seconds, &model::Job::node_list, &model::Job::suspect}});
    bank.site().snapshot.scan(
        scope.cluster, {.filter = scope.filter, .columns = columns},
        [&](const model::Job& job, std::span<const model::Step>) {
          if (is_wanted(job)) {
            attempts.push_back(
                {.line = refund_line(scope.cluster.name_is_provisional ? "" : scope.cluster.name, job),
                 .cluster = scope.cluster.name,
                 .user = std::string(job.user.value_or("")),
                 .end = std::max(job.suspect ? 0 : job.end.value_or(0), job.run_end.value_or(0)),
                 .is_finished = job.state ? model::is_finished(job.state, job.end) : job.end != 0,
                 .is_charged = job.run_seconds > 0 && job.run_start && job.run_end &&
                               is_charged(tariff, budgets, job, {.from = *job.run_start, .to = *job.run_end}),
                 .refunded_by = bank.ledger().refunds().entry_of(scope.cluster.name, job)});
          }
          return true;
        });
  }
  return attempts;
}

// Tasks are submitted together, and a requeued job again at the moment at which its last attempt ends.
void require_one_job(const std::string& id, std::span<const Attempt> attempts, const Zone& zone) {
  Instant last_end = attempts.front().line.submit;
  for (const Attempt& attempt : attempts) {
    if (attempt.cluster != attempts.front().cluster) {
      throw Error("the clusters {} and {} both have a job {}; add --cluster", attempts.front().cluster, attempt.cluster,
                  id);
    }
    if (attempt.user != attempts.front().user || attempt.line.submit > last_end + k_hour) {
      throw Error("the id {} belongs to several jobs, of {} and of {}; choose one with --period, or --from and --to",
                  id, zone.date(attempts.front().line.start), zone.date(attempt.line.start));
    }
    last_end = std::max(last_end, attempt.end);
  }
}

// The attempts that one entry refunds.
struct NewRefunds {
  Posting posting;
  RefundIndex index;

  // An attempt that is named twice, as by 7 and 7_1, is refunded once.
  void add(const RefundLine& line) {
    if (index.entry_of(line) == 0) {
      index.add(line, 1);
      posting.lines.emplace_back(line);
    }
  }
};

void add_job(const Bank& bank, usage::Selection selection, const std::string& id, NewRefunds& refunds) {
  selection.jobs = {id};
  const std::vector<Attempt> attempts = find_attempts(bank, selection, [](const model::Job& /*job*/) { return true; });
  if (attempts.empty()) {
    throw Error("the store has no job {}", printable(id));
  }
  require_one_job(id, attempts, bank.zone());
  int64_t refunded_by = 0;
  bool has_refundable = false;
  for (const Attempt& attempt : attempts) {
    if (attempt.is_charged && !attempt.is_finished) {
      throw Error("job {} has not finished; refund it when its whole charge is known", attempt.line.job);
    }
    refunded_by = std::max(refunded_by, attempt.refunded_by);
    if (attempt.is_charged && attempt.refunded_by == 0) {
      refunds.add(attempt.line);
      has_refundable = true;
    }
  }
  if (!has_refundable) {
    throw refunded_by != 0 ? Error("job {} was already refunded, by entry {}", id, refunded_by)
                           : Error("job {} was charged to no project, so there is nothing to refund", id);
  }
}

// Adds notes that say what each project gets back.
Posting with_amounts(const Bank& bank, NewRefunds refunds) {
  std::vector<BudgetPeriods> requests;
  for (const Budget* budget : bank.budgets({})) {
    requests.push_back({.budget = budget, .edges = {budget->start, k_max_time}});
  }
  const std::vector<std::vector<Charge>> charges = sum_charges(bank, requests, bank.ledger().rates(), refunds.index);
  for (size_t index = 0; index < requests.size(); ++index) {
    const Budget& budget = *requests[index].budget;
    if (const Amount amount = charges[index].front().refunded; amount > 0) {
      refunds.posting.notes.push_back(
          fmt::format("{} gets back {}.", budget.project->name, describe(amount, budget.resource)));
    }
  }
  return std::move(refunds.posting);
}

} // namespace

Posting refund_jobs(const Bank& bank, const usage::Selection& selection) {
  NewRefunds refunds;
  for (const std::string& id : selection.jobs) {
    add_job(bank, selection, id, refunds);
  }
  return with_amounts(bank, std::move(refunds));
}

Posting refund_node_failures(const Bank& bank, usage::Selection selection, const std::optional<std::string>& nodes) {
  const auto listed = slurm::expand_hostlist(nodes.value_or(""));
  if (nodes && !listed) {
    throw CallError("{} is not a list of nodes", in_quotes(*nodes));
  }
  std::set<std::string> wanted;
  wanted.insert_range(listed.value_or(std::vector<std::string>()));
  const auto ran_there = [&](const model::Job& job) {
    const auto own = slurm::expand_hostlist(job.node_list.value_or("")).value_or(std::vector<std::string>());
    return !nodes || std::ranges::any_of(own, [&](const std::string& node) { return wanted.contains(node); });
  };
  selection.states = {"NODE_FAIL"};
  NewRefunds refunds;
  Posting& posting = refunds.posting;
  int64_t already_refunded = 0;
  for (const Attempt& attempt : find_attempts(bank, selection, ran_there)) {
    if (attempt.refunded_by != 0) {
      ++already_refunded;
    } else if (attempt.is_charged) {
      refunds.add(attempt.line);
    }
  }
  if (already_refunded > 0) {
    posting.notes.push_back(fmt::format("Passed over as already refunded: {}.", counted(already_refunded, "job")));
  }
  if (posting.lines.empty()) {
    posting.notes.emplace_back("No job that a node failure killed is left to refund.");
    return posting;
  }
  return with_amounts(bank, std::move(refunds));
}

} // namespace tresor::bank
