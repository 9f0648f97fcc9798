#include "usage/efficiency/energy.hpp"

#include "usage/efficiency/energy_settings.hpp"
#include "usage/efficiency/run_slices.hpp"
#include "usage/hardware/fleet.hpp"
#include "usage/jobs/job_measurements.hpp"

#include <cmath>
#include <limits>
#include <set>

#include <fmt/format.h>

namespace tresor::usage {
namespace {

constexpr double k_joules_per_kwh = 3'600'000;

// CO2 that covers only a part of the energy would look like the whole. This value makes every sum of it unknown.
constexpr double k_unknown_intensity = std::numeric_limits<double>::quiet_NaN();

struct EnergyResult {
  std::map<Row, EnergyTotals> rows;
  EnergyTotals whole;
  int64_t unknown_jobs = 0;
  int64_t estimated_jobs = 0;
  int64_t whole_node_jobs = 0;
  int64_t gpu_only_jobs = 0;
  int64_t jobs_with_gaps = 0;
  std::set<std::string> classes; // Of all nodes, if any watts are set.
};

bool is_known_figure(const std::optional<double>& figure) {
  return figure && !std::isnan(*figure);
}

double ratio_or(int64_t part, int64_t whole, double otherwise) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : otherwise;
}

// In nodes. The jobs of a node add up to no more than the node. A GPU node's power goes half by CPUs and half by GPUs.
double nodes_held(const model::Allocation& held, const derive::Hardware& hardware) {
  const double by_cpus = ratio_or(held.cpus, hardware.cpus, 0);
  return hardware.gpus > 0 ? (by_cpus + ratio_or(held.gpus, hardware.gpus, 0)) / 2 : by_cpus;
}

class ScopeEnergy {
public:
  ScopeEnergy(const Site& site, const Scope& scope, const Grouping& grouping, EnergyResult& result)
      : m_site(site), m_scope(scope), m_settings(EnergySettings::read(site.settings, scope.cluster.zone())),
        m_fleet(m_settings.watts.empty() ? nullptr : std::make_unique<Fleet>(site, scope.cluster)),
        m_keys(grouping.keys(scope,
                             {.hardware = m_fleet != nullptr, .node = m_fleet && m_fleet->classes_depend_on_names()})),
        m_slices(scope, m_keys, grouping.unit(), cuts()), m_measurements(site.snapshot, scope), m_result(result) {
    if (m_fleet) {
      for (const auto& [name, history] : m_fleet->inventory().nodes()) {
        for (const auto& [since, hardware] : history.hardware) {
          result.classes.insert(m_fleet->class_of(name, *hardware));
        }
      }
    }
  }

  void scan() {
    store::JobQuery query{.filter = m_scope.filter, .columns = m_slices.columns()};
    query.filter.condition = store::all_of({m_scope.filter.condition, store::at_least(&model::Job::run_seconds, 1)});
    for (const model::JobColumns& more : {model::allocation_columns(), JobMeasurements::columns()}) {
      query.columns.append_range(more);
    }
    std::ranges::sort(query.columns);
    query.columns.erase(std::ranges::unique(query.columns).begin(), query.columns.end());
    m_site.snapshot.scan(m_scope.cluster, query, [&](const model::Job& job, auto /*steps*/) {
      add_job(job);
      return true;
    });
  }

private:
  using WattsOf = std::function<double(const Share& share)>;

  std::vector<Instant> cuts() const {
    std::vector<Instant> moments;
    for (const Dated<double>& intensity : m_settings.co2_grams_per_kwh) {
      moments.push_back(intensity.since);
    }
    return moments;
  }

  // A node's energy may include that of its GPUs, so the two are never added.
  void add_job(const model::Job& job) {
    const model::Allocation whole = model::allocation_of(job);
    const auto seconds = static_cast<double>(*job.run_seconds);
    const bool may_be_measured =
        job.energy_used_joules || job.prometheus_summary || m_measurements.resized_jobs().has_id_of(job);
    const MeasuredUse use = may_be_measured ? m_measurements.of(job) : MeasuredUse();
    if (use.node_joules) {
      const Int own = m_measurements.share_of_energy(job, use.node_joules);
      const double watts = static_cast<double>(own.value_or(*use.node_joules)) / seconds;
      const bool is_selected = spread(job, false, [&](const Share& share) {
        return watts * ratio_or(share.allocation.cpus, whole.cpus, share.is_first ? 1 : 0);
      });
      m_result.whole_node_jobs += is_selected && !own ? 1 : 0;
    } else if (use.gpu_joules) {
      const double watts = static_cast<double>(*use.gpu_joules) / seconds;
      const auto by_gpus = [&](const Share& share) { return watts * fraction_of_gpus(share.allocation, whole); };
      const bool is_selected = spread(job, false, by_gpus);
      m_result.gpu_only_jobs += is_selected ? 1 : 0;
      m_result.jobs_with_gaps += is_selected && use.has_gaps_in_gpu_energy() ? 1 : 0;
    } else if (can_estimate(job, whole)) {
      m_result.estimated_jobs += spread(job, true, [&](const Share& share) { return *estimated_watts(share); }) ? 1 : 0;
    } else if (m_keys.selected_part(job, job.run_start)) {
      ++m_result.unknown_jobs;
    }
  }

  bool can_estimate(const model::Job& job, const model::Allocation& whole) const {
    return m_fleet && job.cpus && std::ranges::all_of(m_keys.splitter().shares(job, whole), [&](const Share& share) {
             return estimated_watts(share).has_value();
           });
  }

  std::optional<double> estimated_watts(const Share& share) const {
    if (share.hardware == nullptr) {
      return std::nullopt;
    }
    // The share points into the keys' own inventory.
    const derive::Hardware& hardware = *m_fleet->inventory().kind(share.hardware->id);
    const auto watts = m_settings.watts.find(m_fleet->class_of(share.node, hardware));
    return watts != m_settings.watts.end() ? std::optional(watts->second * nodes_held(share.allocation, hardware))
                                           : std::nullopt;
  }

  // Returns whether any of the job is selected.
  bool spread(const model::Job& job, bool is_estimate, const WattsOf& watts_of_share) {
    bool is_selected = false;
    m_slices.for_each(job, [&](std::optional<Instant> moment, int64_t seconds) {
      const double* intensity = value_at(m_settings.co2_grams_per_kwh, moment.value_or(k_min_time));
      for (const Share& share : m_keys.selected_shares(job, model::allocation_of(job), moment)) {
        const double joules = watts_of_share(share) * static_cast<double>(seconds);
        const double grams = joules / k_joules_per_kwh * (intensity != nullptr ? *intensity : k_unknown_intensity);
        const EnergyTotals energy = is_estimate ? EnergyTotals{.estimated_joules = joules, .estimated_co2_grams = grams}
                                                : EnergyTotals{.joules = joules, .co2_grams = grams};
        m_result.rows[m_keys.key(job, share, moment)].add(energy);
        m_result.whole.add(energy);
        is_selected = true;
      }
    });
    return is_selected;
  }

  const Site& m_site;
  const Scope& m_scope;
  EnergySettings m_settings;
  std::unique_ptr<Fleet> m_fleet; // Null without watts.
  Grouping::Keys m_keys;
  RunSlices m_slices;
  JobMeasurements m_measurements;
  EnergyResult& m_result;
};

std::vector<std::string> energy_notes(const Site& site, const EnergyResult& result) {
  const EnergySettings settings = EnergySettings::read(site.settings, Zone::local());
  std::vector<std::string> notes;
  if (result.whole_node_jobs > 0) {
    notes.push_back(whole_node_energy_note(result.whole_node_jobs));
  }
  if (result.gpu_only_jobs > 0) {
    notes.push_back(gpu_energy_note(result.gpu_only_jobs));
  }
  if (result.jobs_with_gaps > 0) {
    notes.push_back(gpu_energy_gaps_note(result.jobs_with_gaps));
  }
  if (result.estimated_jobs > 0) {
    notes.push_back(fmt::format("The energy of {} is estimated from [energy.watts], and is not in the measured energy.",
                                counted(result.estimated_jobs, "job")));
  }
  if (result.unknown_jobs > 0) {
    notes.push_back(fmt::format("The energy of {} is unknown, and not in the totals. For an estimate, give the watts "
                                "of their nodes' classes under [energy.watts].",
                                counted(result.unknown_jobs, "job")));
  }
  for (const auto& [name, watts] : settings.watts) {
    if (!result.classes.contains(name) && result.unknown_jobs > 0) {
      notes.push_back(fmt::format("No known node has the class {} of [energy.watts]; 'tresor nodes' lists the classes.",
                                  in_quotes(name)));
    }
  }
  if (std::isnan(result.whole.co2_grams.value_or(0) + result.whole.estimated_co2_grams.value_or(0))) {
    notes.emplace_back(settings.co2_grams_per_kwh.empty()
                           ? "CO2 is unknown without co2_grams_per_kwh under [energy] in the settings."
                           : "CO2 is unknown where energy was used before the first date of co2_grams_per_kwh.");
  }
  return notes;
}

} // namespace

std::vector<std::string> add_energy(const Site& site, const std::vector<Scope>& scopes, const Grouping& grouping,
                                    GroupedTotals& totals) {
  EnergyResult result;
  for (const Scope& scope : scopes) {
    ScopeEnergy(site, scope, grouping, result).scan();
  }
  for (auto& [key, row] : totals.rows) {
    if (const auto found = result.rows.find(key); found != result.rows.end()) {
      row.energy = found->second;
    }
  }
  totals.whole.energy = result.whole;
  return energy_notes(site, result);
}

std::vector<EnergyFigure> energy_figures(const EnergyTotals& whole) {
  using Member = std::optional<double> EnergyTotals::*;
  std::vector<EnergyFigure> figures;
  const auto add_whole = [&](std::string key, std::string heading, Member member) {
    figures.push_back(
        {{std::move(key), std::move(heading), ColumnType::count, true}, [member](const EnergyTotals& sums) {
           return is_known_figure(sums.*member) ? Value(int64_t{std::llround(*(sums.*member))}) : Value();
         }});
  };
  const auto add_scaled = [&](std::string key, std::string heading, Member member, double unit, bool is_shown) {
    figures.push_back({{std::move(key), std::move(heading), ColumnType::decimal, !is_shown},
                       [member, unit](const EnergyTotals& sums) {
                         return is_known_figure(sums.*member) ? Value(*(sums.*member) / unit) : Value();
                       }});
  };
  constexpr double k_grams_per_kg = 1000;
  const bool has_estimate = whole.estimated_joules.has_value();
  add_whole("energy_joules", "Joules", &EnergyTotals::joules);
  add_whole("energy_joules_estimated", "Estimated joules", &EnergyTotals::estimated_joules);
  add_whole("co2_grams", "CO2 grams", &EnergyTotals::co2_grams);
  add_whole("co2_grams_estimated", "Estimated CO2 grams", &EnergyTotals::estimated_co2_grams);
  add_scaled("energy_kwh", "Measured kWh", &EnergyTotals::joules, k_joules_per_kwh, true);
  add_scaled("co2_kg", "CO2 kg", &EnergyTotals::co2_grams, k_grams_per_kg, true);
  add_scaled("energy_kwh_estimated", "Estimated kWh", &EnergyTotals::estimated_joules, k_joules_per_kwh, has_estimate);
  add_scaled("co2_kg_estimated", "Estimated CO2 kg", &EnergyTotals::estimated_co2_grams, k_grams_per_kg, has_estimate);
  return figures;
}

} // namespace tresor::usage
