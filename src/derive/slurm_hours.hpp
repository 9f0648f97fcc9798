// What jobs add to each hour of Slurm's cluster utilisation, by Slurm's rules and not by tresor's.
#pragma once

#include "model/accounting.hpp"
#include "model/hourly_sums.hpp"
#include "model/summariser.hpp"

namespace tresor::derive {

// Its summaries are the texts of HourlySums with these series.
class SlurmHours : public model::Summariser {
public:
  static constexpr std::string_view k_waiting = "waiting"; // CPUs.
  static constexpr std::string_view k_waiting_where_ignored = "waiting in a reservation that ignores jobs";
  static constexpr std::string_view k_energy = "energy"; // Its count is the joules of all jobs that touch the hour.
  static std::string allocated(std::string_view tres);
  static std::string busy_without_controller(std::string_view tres);

  SlurmHours(const model::Facts& facts, model::HourGrid grid);

  // In the hours that the zone has at that moment.
  SlurmHours(const model::Facts& facts, const Zone& zone, Instant moment);

  model::JobColumns columns() const override;
  uint64_t fingerprint(Window window) const override;
  std::string summarise(const std::function<void(const OnJob& on_job)>& for_each_job) const override;

private:
  model::HourGrid m_grid;
  std::vector<Window> m_outages;                  // Of the controller, by start.
  std::multimap<int64_t, Window> m_ignoring_jobs; // By reservation id.
};

} // namespace tresor::derive
