#pragma once

#include "base/time.hpp"
#include "model/fact.hpp"

namespace tresor {

// Decides how many GPUs a job that started had, and how that is known.
class GpuEvidence {
public:
  explicit GpuEvidence(const Facts& facts);

  void derive(Job& job) const;
  uint64_t fingerprint(Window window) const;

private:
  Instant m_tracked_since = k_forever;
};

} // namespace tresor
