#include "derive/memory.hpp"

#include "slurm/tres.hpp"

namespace tresor {

void derive_memory(Job& job) {
  job.mem_mib = slurm::tres_count(job.tres_alloc.value_or(job.tres_alloc_part.value_or("")), "mem");
  if (job.mem_mib) {
    job.mem_source = "recorded";
  }
}

} // namespace tresor
