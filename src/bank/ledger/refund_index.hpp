#pragma once

#include "bank/ledger/lines.hpp"
#include "model/fields.hpp"

#include <functional>
#include <unordered_map>

namespace tresor::bank {

// How much of an attempt's charge is given back, and by which entry. Both are 0 if nothing is.
struct Refunded {
  int64_t share = 0; // In millionths.
  int64_t entry = 0;
};

// Tells whether an attempt of a job is refunded, quickly enough to be asked of every job in the store. Several threads
// may ask at once.
class RefundIndex {
public:
  void add(const RefundLine& line, int64_t entry);
  bool empty() const { return m_refunds.empty(); }

  // The largest refund of the attempt.
  Refunded of(const RefundLine& line) const;
  Refunded of(std::string_view cluster, const model::Job& job) const;

  // What of() reads of a job. All are integers.
  static model::JobColumns columns();

  // The raw id and the base id of each job with a refund of at most that share, for JobFilter::ids.
  std::vector<int64_t> job_ids(int64_t most_share = k_millionths) const;

  // The last entry that refunds a job whose raw id or base id passes the test, or 0.
  int64_t last_entry(const std::function<bool(int64_t id)>& is_wanted) const;

private:
  struct Attempt {
    int64_t raw_id = 0;
    int64_t base_id = 0;
    Int array_task;
    Int het_offset;
    Instant submit = 0;
    Instant start = 0;

    // Equal for equal labels, such as 7_3. That of a plain job is its id.
    int64_t label_key() const;
    bool is_same_as(const Attempt& other) const;
  };

  struct Refund {
    Attempt attempt;
    std::string cluster;
    Refunded refunded;
  };

  static Attempt attempt_of(const RefundLine& line);
  Refunded find(std::string_view cluster, const Attempt& attempt) const;

  std::vector<Refund> m_refunds;
  std::unordered_multimap<int64_t, size_t> m_by_key; // Each refund under its raw id and its label's key.
  std::vector<bool> m_key_filter;                    // Rules out most other keys without a look-up.
};

// `cluster` is "" for one whose name may yet change. Reads refund_columns().
RefundLine refund_line(std::string_view cluster, const model::Job& job);
model::JobColumns refund_columns();

} // namespace tresor::bank
