#include "usage/slurm_rules/payers.hpp"

#include "usage/slurm_rules/charges.hpp"

namespace tresor::usage::slurm_rules {
namespace {

template <typename Key, typename KeyOf>
std::map<Key, Amounts> sum_charges(const Replay& replay, const model::JobColumns& by, KeyOf key_of) {
  std::map<Key, Amounts> sums;
  std::map<Key, int64_t> seconds;
  replay_charges(replay, by, {}, [&](const Charge& charge) {
    if (const std::optional<Key> key = key_of(charge.job)) {
      add(sums[*key], charge.amounts);
      seconds[*key] += charge.seconds;
    }
  });
  std::erase_if(sums, [&](const auto& sum) { return seconds[sum.first] <= 0; });
  return sums;
}

} // namespace

Payers::Payers(const model::Facts& facts) : m_associations(facts.all<model::Association>()) {
  for (const model::Association& association : m_associations) {
    const Payer payer{association.account.value_or(""), association.user.value_or(""),
                      association.partition.value_or("")};
    m_places.emplace(payer, &association - m_associations.data());
    if (association.id) {
      m_by_id.emplace(*association.id, payer);
    }
  }
}

std::optional<Payer> Payers::of(const model::Job& job) const {
  if (const auto found = m_by_id.find(job.association_id.value_or(0)); found != m_by_id.end()) {
    return found->second;
  }
  // A cluster that keeps no associations at all gives every job the number 0.
  if (job.account.value_or("").empty() || (job.association_id == 0 && !m_by_id.empty())) {
    return std::nullopt;
  }
  return Payer{std::string(*job.account), std::string(job.user.value_or(""))};
}

std::string Payers::qos_of(const model::Job& job, const Payer& payer) const {
  if (job.qos) {
    return std::string(*job.qos);
  }
  const model::Association* association = find(payer);
  const std::string usual = association != nullptr ? association->default_qos.value_or("") : "";
  return usual.empty() ? "normal" : usual;
}

const model::Association* Payers::find(const Payer& payer) const {
  const auto found = m_places.find(payer);
  return found == m_places.end() ? nullptr : &m_associations[found->second];
}

std::map<Payer, Amounts> usage_by_association(const Replay& replay, const Payers& payers) {
  return sum_charges<Payer>(replay, Payers::columns(), [&](const model::Job& job) { return payers.of(job); });
}

std::map<std::pair<Payer, std::string>, Amounts> usage_by_qos(const Replay& replay, const Payers& payers) {
  using Key = std::pair<Payer, std::string>;
  model::JobColumns by = Payers::columns();
  by.emplace_back(&model::Job::qos);
  return sum_charges<Key>(replay, by, [&](const model::Job& job) {
    return payers.of(job).transform([&](const Payer& payer) { return Key(payer, payers.qos_of(job, payer)); });
  });
}

std::map<std::pair<std::string, std::string>, Amounts> usage_by_wckey(const Replay& replay) {
  using Key = std::pair<std::string, std::string>;
  std::map<Int, Key> by_id;
  for (const model::Wckey& wckey : replay.facts().all<model::Wckey>()) {
    by_id.emplace(wckey.id.value_or(-1), Key{wckey.name.value_or(""), wckey.user.value_or("")});
  }
  return sum_charges<Key>(replay, {&model::Job::wckey_id, &model::Job::wckey, &model::Job::user},
                          [&](const model::Job& job) {
                            if (const auto found = by_id.find(job.wckey_id); found != by_id.end()) {
                              return std::optional(found->second);
                            }
                            const bool has_none = job.wckey_id == 0 || job.wckey.value_or("").empty();
                            return has_none ? std::nullopt : std::optional(Key(*job.wckey, job.user.value_or("")));
                          });
}

} // namespace tresor::usage::slurm_rules
