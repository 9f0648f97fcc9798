#include "usage/hardware/service.hpp"

#include "model/accounting.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/node_state.hpp"
#include "usage/hardware/node_events.hpp"

#include <algorithm>
#include <array>

namespace tresor::usage {
namespace {

// The start (+1) or end (-1) of a state. For Service::up the step is the node joining or leaving the cluster; a step of
// 0 marks a change of hardware.
struct ServiceChange {
  Instant moment = 0;
  Service service = Service::up;
  int step = 0;
};

// Classifies a node's state as sreport of the same release does.
Service service_of(int64_t state, bool power_saving_is_planned) {
  using namespace slurm::node_state;
  if ((state & k_maintenance) != 0) {
    return Service::maintenance;
  }
  const bool is_broken = (state & k_base) == k_down || (state & (k_drain | k_fail)) != 0;
  const bool is_off =
      (state & k_powered_down) != 0 && ((state & k_cloud) != 0 || (power_saving_is_planned && !is_broken));
  return (state & k_base) == k_future || is_off ? Service::planned : Service::down;
}

std::vector<ServiceSpan> service_spans_of(const derive::NodeHistory& node, std::vector<ServiceChange> changes,
                                          Window window) {
  for (const Dated<const derive::Hardware*>& version : node.hardware) {
    changes.push_back({version.since});
  }
  for (const Window& span : node.presence) {
    changes.push_back({span.from, Service::up, 1});
    changes.push_back({span.to, Service::up, -1});
  }
  std::ranges::sort(changes, {}, &ServiceChange::moment);

  std::vector<ServiceSpan> service_spans;
  std::array<int, 4> depth{};
  const auto holds = [&](Service service) { return depth.at(static_cast<size_t>(service)) > 0; };
  for (size_t index = 0; index + 1 < changes.size(); ++index) {
    depth.at(static_cast<size_t>(changes[index].service)) += changes[index].step;
    const Window span = window.clipped_to({changes[index].moment, changes[index + 1].moment});
    if (span.seconds() > 0 && holds(Service::up)) {
      // Slurm too counts a node that is down during maintenance as planned down.
      constexpr std::array k_precedence{Service::maintenance, Service::down, Service::planned, Service::up};
      service_spans.push_back({span, derive::hardware_at(node, span.from), *std::ranges::find_if(k_precedence, holds)});
    }
  }
  return service_spans;
}

} // namespace

ServiceHistory read_service(const model::Facts& facts, const derive::Inventory& inventory, Window window) {
  ServiceHistory history;
  std::map<std::string, std::vector<ServiceChange>> changes;
  const auto span_of = [&](const auto& outage) {
    return window.clipped_to({*outage.start, outage.end.value_or(0) != 0 ? *outage.end : k_max_time});
  };
  const auto add = [&](const std::string& node, Window span, Service service) {
    changes[node].insert(changes[node].end(), {{span.from, service, 1}, {span.to, service, -1}});
    if (service == Service::maintenance && (history.maintenance.empty() || history.maintenance.back() != span)) {
      history.maintenance.push_back(span);
    }
  };

  const bool power_saving_is_planned =
      model::find_property(facts, model::property::k_slurm_release).value_or("23.11") >= "23.11";
  for (const model::Event& event : NodeEvents(facts).plausible) {
    history.has_events = true;
    if (!event.node->empty() && span_of(event).seconds() > 0) {
      add(*event.node, span_of(event),
          service_of(event.state.value_or(slurm::node_state::k_down), power_saving_is_planned));
    }
  }
  for (const model::Reservation& reservation : facts.all<model::Reservation>()) {
    if ((reservation.flags.value_or(0) & model::Reservation::k_maintenance) != 0 && reservation.deleted != 1 &&
        span_of(reservation).seconds() > 0) {
      const auto nodes = slurm::expand_hostlist(reservation.node_list.value_or(""));
      for (const std::string& node : nodes.value_or(std::vector<std::string>())) {
        add(node, span_of(reservation), Service::maintenance);
      }
    }
  }
  for (const auto& [name, node] : inventory.nodes()) {
    history.nodes.emplace(name, service_spans_of(node, std::move(changes[name]), window));
  }
  return history;
}

} // namespace tresor::usage
