// Slurm's totals for each association and each wckey.
#pragma once

#include "usage/slurm_rules/replay.hpp"

#include <compare>
#include <map>
#include <string>
#include <vector>

namespace tresor::usage::slurm_rules {

// An association. Its user is "" if it is an account's own.
struct Payer {
  std::string account;
  std::string user;
  std::string partition;

  auto operator<=>(const Payer&) const = default;
};

// Finds whom a job is charged to: by the association's number where that is known, else by the job's names.
class Payers {
public:
  explicit Payers(const model::Facts& facts);

  static model::JobColumns columns() { return {&model::Job::association_id, &model::Job::account, &model::Job::user}; }

  // Nothing for a job without an association.
  std::optional<Payer> of(const model::Job& job) const;
  const std::vector<model::Association>& associations() const { return m_associations; }

  // The job's QOS, or without one the association's default.
  std::string qos_of(const model::Job& job, const Payer& payer) const;

  // Null if slurmdbd's associations are not known, or lack it.
  const model::Association* find(const Payer& payer) const;

private:
  std::vector<model::Association> m_associations;
  std::map<int64_t, Payer> m_by_id;
  std::map<Payer, size_t> m_places;
};

// Each association's own usage, without that of the associations below it.
std::map<Payer, Amounts> usage_by_association(const Replay& replay, const Payers& payers);

// By association and QOS. Unused reservation time goes to the association's default QOS.
std::map<std::pair<Payer, std::string>, Amounts> usage_by_qos(const Replay& replay, const Payers& payers);

// By wckey and user.
std::map<std::pair<std::string, std::string>, Amounts> usage_by_wckey(const Replay& replay);

} // namespace tresor::usage::slurm_rules
