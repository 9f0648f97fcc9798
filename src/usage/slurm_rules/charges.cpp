#include "usage/slurm_rules/charges.hpp"

#include "base/text.hpp"
#include "model/run.hpp"
#include "usage/slurm_rules/reservations.hpp"

#include <array>

namespace tresor::usage::slurm_rules {
namespace {

using OnCharge = std::function<void(const Charge& charge)>;

void charge_runs(const Replay& replay, model::JobColumns by, const OnCharge& on_charge) {
  by.append_range(replay.tres().group_columns());
  const Window window = replay.window();
  Amounts amounts;
  replay.snapshot().aggregate(replay.cluster(), {.alive = window}, by, std::array{window.from, window.to},
                              [&](const model::Job& group, size_t, const model::UsageTotals& totals) {
                                replay.tres().measure(group, totals.usage, amounts);
                                on_charge({Charge::Kind::run, group, amounts, totals.usage.seconds});
                              });
}

void charge_implausible_part(const Replay& replay, const model::Job& plausible, const model::Job& as_slurm,
                             const OnCharge& on_charge) {
  const int64_t seconds =
      model::seconds_run(as_slurm, replay.window()) - model::seconds_run(plausible, replay.window());
  if (seconds != 0) {
    Amounts amounts;
    add(amounts, replay.tres().counts(as_slurm), seconds);
    on_charge({Charge::Kind::suspect, as_slurm, amounts, seconds});
  }
}

void charge_irregular_job(const Replay& replay, const model::Job& job, const OnCharge& on_charge) {
  const Window window = replay.window();
  const int64_t run = model::seconds_run(job, window);
  Amounts amounts;
  add(amounts, replay.tres().counts(job), -run);
  if (job.eligible == 0) {
    on_charge({Charge::Kind::never_eligible, job, amounts, -run});
    return;
  }
  if (const int64_t suspended = model::held_span(job).clipped_to(window).seconds() - run; suspended > 0) {
    add(amounts, replay.charged(job, window));
    on_charge({Charge::Kind::suspension, job, amounts, suspended});
  }
  if (const auto energy = replay.tres().find(TresSet::k_energy); energy && job.energy_joules > 0) {
    amounts.assign(amounts.size(), 0);
    replay.for_each_hour(model::held_span(job), [&](size_t, Window) { amounts[*energy] += *job.energy_joules; });
    on_charge({Charge::Kind::energy, job, amounts});
  }
}

// Slurm takes each job to fill the reservation, and drops the remainder of each hour's division. An hour
// in which the CPUs were used up leaves no GPUs unused either.
void charge_unused_time(const HourlyReservation& hourly, const OnCharge& on_charge) {
  std::vector<int64_t> ids;
  const std::string list = hourly.reservation.association_ids.value_or("");
  for (const std::string_view entry : split(list, ',')) {
    if (const Int id = parse_int(entry); id && !std::ranges::contains(ids, *id)) {
      ids.push_back(*id);
    }
  }
  Amounts share(hourly.counts.size());
  int64_t seconds = 0;
  for (const auto& [index, hour] : hourly.hours) {
    for (size_t i = 0; i < share.size() && !ids.empty(); ++i) {
      const int64_t used = hour.job_seconds.empty() ? 0 : hourly.counts[i] * hour.job_seconds[i];
      const int64_t unused = hour.reserved[i] - used;
      if (hourly.counts[i] > 0 && unused <= 0) {
        break;
      }
      share[i] += unused / std::ssize(ids);
      seconds += unused > 0 ? 1 : 0;
    }
  }
  const std::string name = hourly.reservation.name.value_or("");
  for (const int64_t id : ids) {
    if (id > 0 && seconds > 0) {
      model::Job payer;
      payer.association_id = id;
      on_charge({Charge::Kind::unused_reservation, payer, share, seconds, name});
    }
  }
}

} // namespace

void replay_charges(const Replay& replay, const model::JobColumns& by, const model::JobColumns& details,
                    const OnCharge& on_charge) {
  if (replay.hour_count() == 0) {
    return;
  }
  charge_runs(replay, by, on_charge);

  std::vector<HourlyReservation> reservations = hourly_reservations(replay);
  std::multimap<Int, HourlyReservation*> by_id;
  for (HourlyReservation& hourly : reservations) {
    by_id.emplace(hourly.reservation.id.value_or(-1), &hourly);
  }
  model::JobColumns columns = by;
  columns.append_range(details);
  Arena arena;
  replay.scan_irregular_jobs(columns, [&](const model::Job& stored) {
    arena.clear();
    const model::Job job = model::with_slurm_run(stored, arena);
    charge_implausible_part(replay, stored, job, on_charge);
    charge_irregular_job(replay, job, on_charge);
    for (auto [match, last] = by_id.equal_range(job.reservation_id); match != last && job.eligible != 0; ++match) {
      HourlyReservation& hourly = *match->second;
      replay.for_each_hour(model::held_span(job).clipped_to(hourly.span), [&](size_t hour, Window part) {
        Amounts holds = replay.charged(job, part);
        std::ranges::transform(holds, holds.begin(), [](int64_t usage) { return usage > 0 ? 1 : 0; });
        add(hourly.hours[hour].job_seconds, holds, part.seconds());
      });
    }
  });
  for (const HourlyReservation& hourly : reservations) {
    charge_unused_time(hourly, on_charge);
  }
}

} // namespace tresor::usage::slurm_rules
