#pragma once

#include <string>
#include <vector>

namespace tresor::slurm {

// A short host list for names whose order does not matter: n2 comes before n10.
std::string compress_host_set(std::vector<std::string> hosts);

} // namespace tresor::slurm
