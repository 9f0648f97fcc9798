#include "bank/reports/quote.hpp"

#include "bank/pricing/estimate.hpp"
#include "bank/reports/amount_table.hpp"
#include "bank/reports/balance.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace tresor::bank {
namespace {

struct Price {
  Amount cost = 0;
  bool is_complete = true;
};

struct Payer {
  std::string account;
  std::string qos;
};

Payer payer_of(const Bank& bank, const QuoteQuery& query, const slurm::Request& request, const model::Facts& facts) {
  Payer payer{.account = bank.recorded_name(&model::Job::account, request.account.value_or("")),
              .qos = bank.recorded_name(&model::Job::qos, request.qos.value_or(""))};
  if (query.project) {
    const Project& project = bank.ledger().project(*query.project);
    if (!project.qos.empty()) {
      payer.qos = project.qos;
    } else if (!project.has_account(payer.account)) {
      payer.account = project.accounts.front();
    }
  }
  payer.account = payer.account.empty() ? default_account(facts, query.user) : payer.account;
  for (const std::string& user : {query.user, std::string()}) {
    for (const model::Association& association :
         payer.qos.empty() ? facts.all<model::Association>() : std::vector<model::Association>()) {
      if (association.account == payer.account && association.user == user && association.partition == "") {
        payer.qos = association.default_qos.value_or("");
      }
    }
  }
  payer.qos = payer.qos.empty() ? "normal" : payer.qos;
  return payer;
}

// By the budget's place in the tariff.
std::map<size_t, Price> highest_prices(const Tariff& tariff, const Payer& payer, std::span<const JobShape> shapes,
                                       Instant now) {
  std::map<size_t, Price> prices;
  for (const JobShape& shape : shapes) {
    model::Job job{
        .account = payer.account, .partition = shape.partition, .qos = payer.qos, .started = 1, .run_start = now};
    allocate(job, shape.tres);
    job.node_kinds = shape.hardware != nullptr ? Text(shape.hardware->id) : Text();
    const Tariff::Match match = tariff.match(job, now);
    for (const size_t index : match.budgets) {
      const Cost cost =
          tariff.expected_cost(match, index, model::usage_for(model::allocation_of(job), shape.seconds), now);
      Price& price = prices[index];
      price.cost = std::max(price.cost, cost.amount);
      price.is_complete &= cost.incomplete_jobs(model::count_job(job)) == 0;
    }
  }
  return prices;
}

} // namespace

store::Cluster cluster_for_job(const Bank& bank, const std::optional<std::string>& name) {
  if (bank.clusters().empty()) {
    return {.name = name.value_or("")};
  }
  if (!name && bank.clusters().size() > 1) {
    throw CallError("the store holds several clusters; choose one with --cluster");
  }
  return name ? bank.site().snapshot.cluster(*name) : bank.clusters().front();
}

std::string default_account(const model::Facts& facts, std::string_view user) {
  for (const model::Association& association : facts.all<model::Association>()) {
    if (association.user == user && association.is_default == 1 && association.deleted != 1) {
      return *association.account;
    }
  }
  return "";
}

bool report_quote(const Bank& bank, const QuoteQuery& query, TableSink& table) {
  const std::string own_cluster = query.project ? bank.ledger().project(*query.project).cluster : "";
  const store::Cluster cluster =
      cluster_for_job(bank, query.cluster || own_cluster.empty() ? query.cluster : own_cluster);
  const model::Facts& facts = bank.facts(cluster);
  const derive::Inventory inventory(facts);
  std::vector<const Budget*> all = bank.budgets({});
  std::erase_if(all, [&](const Budget* budget) {
    return query.own_projects && !query.own_projects->contains(budget->project->name);
  });
  const Tariff tariff(bank, cluster, all, bank.ledger().rates());
  std::map<size_t, Price> prices;
  Payer payer;
  for (const slurm::Request& request : query.components) {
    payer = payer_of(bank, query, request, facts);
    for (const auto& [index, price] :
         highest_prices(tariff, payer, job_shapes(request, inventory, bank.now()), bank.now())) {
      prices[index].cost += price.cost;
      prices[index].is_complete &= price.is_complete;
    }
  }
  if (prices.empty() && query.own_projects) {
    throw Error("no project that you belong to has a grant that pays for this job; name one with --account, --qos or "
                "--project");
  }
  if (prices.empty()) {
    throw Error("no project with a grant pays for {} or the QOS {}; name one with --account, --qos or --project",
                payer.account.empty() ? "a job without an account" : "the account " + printable(payer.account),
                printable(payer.qos));
  }

  std::vector<const Budget*> budgets;
  budgets.reserve(prices.size());
  for (const auto& [index, price] : prices) {
    budgets.push_back(all[index]);
  }
  const std::vector<Balance> found = balances(bank, budgets);
  AmountTable rows(table, AmountStyle::of(bank, budgets), {{"project", "Project"}},
                   {{"cost", "Cost"}, {"available", "Available"}, {"after", "After"}},
                   {{"fits", "Fits", ColumnType::boolean}});
  bool all_fit = true;
  auto balance = found.begin();
  for (const auto& [index, price] : prices) {
    const Budget& budget = *all[index];
    const Amount available = (balance++)->available();
    const bool is_invoiced = budget.resource == k_money && budget.project->has_payer(bank.now());
    const bool fits = is_invoiced || price.cost == 0 || price.cost <= available;
    rows.row({budget.project->name}, budget.resource, {price.cost, available, available - price.cost},
             {fits && !price.is_complete ? Value() : Value(fits)});
    if (!fits) {
      table.note(fmt::format("The job does not fit: {} lacks {}.", budget.project->name,
                             bank.describe(price.cost - available, budget.resource)));
    } else if (!price.is_complete) {
      table.note(fmt::format("The cost in {} may be higher: a count, GPU type or rate is unknown. Name it in the "
                             "request, or import slurm.conf.",
                             budget.resource));
    }
    all_fit &= fits;
  }
  // A note that came only with a hidden project would tell that there is one.
  if (query.own_projects) {
    table.note("Only the projects that you belong to are shown.");
  }
  add_notes(balance_notes(bank, found), table);
  return all_fit;
}

} // namespace tresor::bank
