#include "bank/ledger/refund_index.hpp"

#include "slurm/job_id.hpp"

namespace tresor::bank {
namespace {

constexpr int k_filter_bits = 21;

size_t filter_slot(int64_t key) {
  const auto bits = static_cast<uint64_t>(key);
  return (bits ^ (bits >> k_filter_bits) ^ (bits >> (2 * k_filter_bits))) % (size_t{1} << k_filter_bits);
}

} // namespace

int64_t RefundIndex::Attempt::label_key() const {
  const auto part = static_cast<uint64_t>(array_task.value_or(het_offset.value_or(-1))) + 1;
  return static_cast<int64_t>(static_cast<uint64_t>(base_id) ^ (part << 32));
}

// A later import may add the raw id or the submit time, or correct either time, so one of each pair must agree.
bool RefundIndex::Attempt::is_same_as(const Attempt& other) const {
  const bool is_same_label =
      base_id == other.base_id && array_task == other.array_task && het_offset == other.het_offset;
  const bool is_same_job = is_same_label || (raw_id != 0 && raw_id == other.raw_id);
  return is_same_job && ((submit != 0 && submit == other.submit) || start == other.start);
}

RefundIndex::Attempt RefundIndex::attempt_of(const RefundLine& line) {
  const slurm::JobId label = slurm::parse_job_id(line.job).value_or(slurm::JobId{.base = line.raw_id});
  return {.raw_id = line.raw_id,
          .base_id = label.base,
          .array_task = label.task,
          .het_offset = label.het_offset,
          .submit = line.submit,
          .start = line.start};
}

void RefundIndex::add(const RefundLine& line, int64_t entry) {
  const Attempt attempt = attempt_of(line);
  m_key_filter.resize(size_t{1} << k_filter_bits);
  const auto add_key = [&](int64_t key) {
    m_by_key.emplace(key, m_refunds.size());
    m_key_filter[filter_slot(key)] = true;
  };
  if (attempt.base_id != 0) {
    add_key(attempt.label_key());
  }
  if (attempt.raw_id != 0 && attempt.raw_id != attempt.label_key()) {
    add_key(attempt.raw_id);
  }
  m_refunds.push_back({.attempt = attempt, .cluster = line.cluster, .refunded = {.share = line.share, .entry = entry}});
}

Refunded RefundIndex::of(const RefundLine& line) const {
  return find(line.cluster, attempt_of(line));
}

Refunded RefundIndex::of(std::string_view cluster, const model::Job& job) const {
  const int64_t raw_id = job.id.value_or(0);
  return find(cluster, {.raw_id = raw_id,
                        .base_id = job.base_id.value_or(raw_id),
                        .array_task = job.array_task,
                        .het_offset = job.het_offset,
                        .submit = job.submit.value_or(0),
                        .start = job.run_start.value_or(0)});
}

Refunded RefundIndex::find(std::string_view cluster, const Attempt& attempt) const {
  Refunded largest;
  for (const int64_t key : {attempt.raw_id, attempt.label_key()}) {
    if (empty() || !m_key_filter[filter_slot(key)]) {
      continue;
    }
    for (auto [found, end] = m_by_key.equal_range(key); found != end; ++found) {
      const Refund& refund = m_refunds[found->second];
      if (refund.refunded.share > largest.share && refund.attempt.is_same_as(attempt) &&
          (cluster.empty() || refund.cluster.empty() || refund.cluster == cluster)) {
        largest = refund.refunded;
      }
    }
  }
  return largest;
}

model::JobColumns RefundIndex::columns() {
  return {&model::Job::id,         &model::Job::base_id, &model::Job::array_task,
          &model::Job::het_offset, &model::Job::submit,  &model::Job::run_start};
}

std::vector<int64_t> RefundIndex::job_ids(int64_t most_share) const {
  std::vector<int64_t> ids;
  for (const Refund& refund : m_refunds) {
    if (refund.refunded.share <= most_share) {
      ids.insert(ids.end(), {refund.attempt.raw_id, refund.attempt.base_id});
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  std::erase(ids, 0);
  return ids;
}

int64_t RefundIndex::last_entry(const std::function<bool(int64_t)>& is_wanted) const {
  const auto last = std::ranges::find_last_if(m_refunds, [&](const Refund& refund) {
    return is_wanted(refund.attempt.raw_id) || is_wanted(refund.attempt.base_id);
  });
  return last.empty() ? 0 : last.front().refunded.entry;
}

RefundLine refund_line(std::string_view cluster, const model::Job& job) {
  return {.cluster = std::string(cluster),
          .account = std::string(job.account.value_or("")),
          .qos = std::string(job.qos.value_or("")),
          .job = model::job_label(job),
          .raw_id = job.id.value_or(0),
          .submit = job.submit.value_or(0),
          .start = job.run_start.value_or(0)};
}

model::JobColumns refund_columns() {
  model::JobColumns columns = model::job_label_columns();
  columns.insert(columns.end(), {&model::Job::submit, &model::Job::run_start, &model::Job::account, &model::Job::qos});
  return columns;
}

} // namespace tresor::bank
