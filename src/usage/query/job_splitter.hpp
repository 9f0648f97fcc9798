// Divides a job into the shares that dimensions tell apart.
#pragma once

#include "usage/hardware/shares.hpp"

#include <memory>

namespace tresor::usage {

class Fleet;

// A job's allocation is divided among its nodes and, separately, among its types of GPU. Where both are asked for, the
// shares are chosen so that their sums by node and by type stay the same. That is why a row of any grouping equals the
// total under any filter for it.
class JobSplitter {
public:
  // The fleet is needed for a split by hardware or node.
  JobSplitter(SplitBy split_by, std::shared_ptr<const Fleet> fleet);

  // What the functions below read, the column with the most values last.
  model::JobColumns columns() const;

  // Whether the job has more than one share. If not, only_share() gives that one.
  bool splits(const model::Job& job) const;
  Share only_share(const model::Job& job, const model::Allocation& whole) const;

  // Returns shares that add up to the whole. Exactly one has is_first set.
  std::vector<Share> shares(const model::Job& job, const model::Allocation& whole) const;

  // Whether the job's allocation is divided among several shares; and a condition that all such jobs meet.
  bool divides_allocation(const model::Job& job) const;
  store::Condition may_divide_allocation() const;

private:
  std::vector<Share> hardware_shares(const model::Job& job, const model::Allocation& whole) const;

  SplitBy m_by;
  std::shared_ptr<const Fleet> m_fleet;
};

} // namespace tresor::usage
