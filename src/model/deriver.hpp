#pragma once

#include "base/arena.hpp"
#include "base/time.hpp"
#include "model/step_list.hpp"

namespace tresor::model {

// Fills a job's derived fields from its recorded ones and the facts of its cluster. One thread uses it at a time.
class Deriver {
public:
  virtual ~Deriver() = default;

  // The derived fields are empty on entry. New text goes into the arena.
  virtual void derive(Job& job, StepRange steps, Arena& arena) = 0;

  // Changes whenever the result could change for a job that lived within the window, so that the store knows which
  // files to derive again.
  virtual uint64_t fingerprint(Window window) const = 0;
};

} // namespace tresor::model
