#include "slurm/host_set.hpp"

#include "slurm/hostlist.hpp"

#include <algorithm>
#include <tuple>

namespace tresor::slurm {

std::string compress_host_set(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, {}, [](std::string_view host) {
    return std::tuple(host.substr(0, host.find_last_not_of("0123456789") + 1), host.size(), host);
  });
  return compress_hostlist(hosts);
}

} // namespace tresor::slurm
