#include "bank/invoices/pricing_inputs.hpp"

#include "base/version.hpp"
#include "store/catalogue/checksum.hpp"
#include "usage/hardware/fleet.hpp"

#include <fmt/ranges.h>

// Whatever Tariff comes to read must be added here, or a correction would be missed.

namespace tresor::bank {
namespace {

// Raise it when the same inputs give other charges. Each release does so too.
constexpr int k_pricing_rules_version = 1;

// Each cell has its length before it, so that no text can stand for several.
template <typename... Cells>
void write_input(std::string& text, const Cells&... cells) {
  for (const std::string& cell : {fmt::to_string(cells)...}) {
    text.append(std::to_string(cell.size())).append(":").append(cell);
  }
  text += '\n';
}

void write_classes(std::string& text, const Bank& bank, const store::Cluster& cluster) {
  const usage::Fleet fleet(bank.site(), cluster);
  for (const auto& [node, history] : fleet.inventory().nodes()) {
    for (const auto& [since, hardware] : history.hardware) {
      const bool has_class = hardware != nullptr && hardware->has_size();
      write_input(text, cluster.name, node, since, hardware != nullptr ? hardware->id : "",
                  has_class ? fleet.class_of(node, *hardware) : "");
    }
  }
}

// The rates of any time decide how jobs are split, so all of them count.
void write_rates(std::string& text, const Bank& bank) {
  bool names_class = false;
  for (const Rate& rate : bank.ledger().rates()) {
    if (const Place& place = rate.place; rate.unit == k_money) {
      write_input(text, rate.resource, rate.price, rate.valid.from, rate.valid.to, place.cluster, place.partition,
                  place.node_class, place.gpu_type, place.qos);
      names_class |= !place.node_class.empty();
    }
  }
  for (const store::Cluster& cluster : names_class ? bank.clusters() : std::span<const store::Cluster>()) {
    write_classes(text, bank, cluster);
  }
}

// A budget without a period in the window has no payer then, and so takes no job from another.
void write_request(std::string& text, const BudgetPeriods& request, Window window) {
  if (request.edges.size() < 2) {
    return;
  }
  const Project& project = *request.budget->project;
  const auto within = [&](Instant moment) { return std::clamp(moment, window.from, window.to); };
  write_input(text, project.name, project.slurm_name(), project.qos, project.cluster, within(project.active.from),
              within(project.active.to), fmt::join(request.edges, ","), project.has_payer(window.from));
  for (const Dated<Terms>& terms : project.terms) {
    if (window.contains(terms.since)) {
      write_input(text, terms.since, project.has_payer(terms.since));
    }
  }
}

void write_paths(std::string& text, const usage::Classifier& paths, const std::string& account, Window window) {
  const model::Job job{.account = account};
  const auto write_path = [&](Instant moment) {
    write_input(text, account, moment, std::get<std::string>(paths.value(job, {}, moment)));
  };
  write_path(window.from);
  for (const Instant change : paths.changes_of ? paths.changes_of(job) : paths.changes) {
    if (window.contains(change)) {
      write_path(change);
    }
  }
}

} // namespace

PricingInputs::PricingInputs(const Bank& bank) : m_bank(bank) {
  write_input(m_of_all_time, version(), k_pricing_rules_version);
  write_rates(m_of_all_time, bank);
  for (const store::Cluster& cluster : bank.clusters()) {
    m_files.push_back(store::job_files(bank.site().snapshot, cluster));
  }
}

// Refunds are only ever added, so the last that may concern a file stands for all of them.
void PricingInputs::write_jobs(std::string& text, size_t cluster, Window window) const {
  for (const store::JobFile& file : m_files[cluster]) {
    if (file.has_runs_in(window)) {
      write_input(text, m_bank.clusters()[cluster].name, file.identity,
                  m_bank.ledger().refunds().last_entry([&](int64_t id) { return file.may_hold_id(id); }));
    }
  }
}

uint64_t PricingInputs::digest(Window window, std::span<const BudgetPeriods> requests,
                               const std::set<std::string>& accounts) const {
  std::string text = m_of_all_time;
  write_input(text, window.from, window.to);
  for (const BudgetPeriods& request : requests) {
    write_request(text, request, window);
  }
  for (size_t cluster = 0; cluster < m_files.size(); ++cluster) {
    write_jobs(text, cluster, window);
    for (const std::string& account : accounts) {
      write_paths(text, m_bank.account_paths(m_bank.clusters()[cluster]), account, window);
    }
  }
  return store::checksum_of(text);
}

} // namespace tresor::bank
