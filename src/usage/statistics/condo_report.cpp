#include "usage/statistics/condo_report.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "org/organisation.hpp"
#include "usage/accounts/account_dimensions.hpp"
#include "usage/hardware/reports.hpp"
#include "usage/query/grouping.hpp"
#include "usage/statistics/owner_usage.hpp"

namespace tresor::usage {
namespace {

constexpr std::string_view k_owner = "owner";
constexpr auto k_owned_resources = std::to_array<std::string_view>({"cpu", "mem", "gres/gpu"});

// One resource of one owner's nodes, in one period, as `utilization` has it.
struct OwnedTime {
  int64_t capacity = 0;
  int64_t allocated = 0;
  int64_t down = 0;
  int64_t unknown_jobs = 0;
  bool is_covered = true;

  void add(const Table& nodes, size_t row) {
    const auto number = [&](std::string_view key) {
      const auto* known = std::get_if<int64_t>(&nodes.at(row, key));
      return known != nullptr ? *known : 0;
    };
    capacity += number("capacity_seconds");
    allocated += number("allocated_seconds");
    down += number("down_seconds") + number("planned_down_seconds");
    unknown_jobs += number("unknown_jobs");
    is_covered = is_covered && nodes.at(row, "covered") != Value(false);
  }
};

// Where jobs held more than the nodes have, the excess is taken from the owner and the others in proportion.
Row cells_of_resource(const model::AllocatedResource& resource, const OwnedTime& nodes, const OwnerUsage& usage) {
  const std::vector<int64_t> used =
      apportion(nodes.allocated, std::array{usage.by_owner.*resource.seconds, usage.by_others.*resource.seconds});
  const int64_t elsewhere = usage.elsewhere.*resource.seconds;
  const bool is_known = nodes.allocated > 0 || nodes.unknown_jobs == 0;
  const bool is_elsewhere_known = elsewhere > 0 || usage.jobs_elsewhere.*resource.unknown == 0;
  const auto if_known = [&](Value value) { return is_known ? std::move(value) : Value(); };
  const auto of_owned = [&](int64_t part) {
    return nodes.capacity > 0 ? if_known(static_cast<double>(part) / static_cast<double>(nodes.capacity)) : Value();
  };
  return {std::string(resource.tres),
          nodes.capacity,
          if_known(used[0]),
          if_known(used[1]),
          if_known(nodes.capacity - nodes.allocated - nodes.down),
          nodes.down,
          is_elsewhere_known ? Value(elsewhere) : Value(),
          of_owned(used[0]),
          is_elsewhere_known ? of_owned(used[0] + elsewhere) : Value(),
          nodes.unknown_jobs,
          std::string(model::is_counted_in_mib(resource.tres) ? "MiB" : ""),
          nodes.is_covered};
}

class CondoReport {
public:
  CondoReport(const Site& site, const CondoRequest& request, TableSink& table)
      : m_site(site), m_request(request), m_table(table),
        m_attribute(site.organisation->find_attribute(k_owner, org::k_node)),
        m_unit(parse_time_unit(request.unit.value_or(""), fiscal_start_of(site.settings))),
        m_selection{.clusters = request.selection.clusters,
                    .from = request.selection.from,
                    .to = request.selection.to,
                    .period = request.selection.period,
                    .baseline = request.selection.baseline,
                    .org_as_of = request.selection.org_as_of} {
    if (m_attribute == nullptr) {
      throw Error(
          "no node has an owner. Name the owning account, as in: tresor org set node 'gpu[01-04]' owner=physics");
    }
  }

  void write() {
    const std::vector<Scope> scopes = resolve(m_site, m_selection);
    read_nodes();
    for (const Scope& scope : scopes) {
      if (m_request.with_owners_of_all_time || !m_request.owners.empty()) {
        add_owners_of_all_time(scope.cluster);
      }
    }
    for (const Scope& scope : scopes) {
      if (!m_owners.empty()) {
        add_owner_usage(m_site, scope, *m_attribute, m_owners, m_unit, m_usage);
      }
    }
    m_table.columns(columns());
    write_rows();
    add_notes(scopes);
  }

private:
  using Key = UsageOfOwners::key_type;

  bool is_asked_for(const std::string& owner) const {
    return m_request.owners.empty() || std::ranges::any_of(m_request.owners, [&](const std::string& name) {
             return equals_ignoring_case(name, owner);
           });
  }

  void add_owner(const std::string& name) {
    if (m_names.try_emplace(lower(name), name).second) {
      m_owners.push_back(lower(name));
    }
  }

  void add_owners_of_all_time(const store::Cluster& cluster) {
    for (const auto& [node, timeline] : m_site.organisation->of(cluster).timelines(*m_attribute)) {
      for (const Dated<Name>& owner : timeline.values()) {
        if (owner.value && is_asked_for(*owner.value)) {
          add_owner(*owner.value);
        }
      }
    }
  }

  void read_nodes() {
    UtilizationRequest request{.selection = m_selection, .by = {std::string(k_owner)}, .tres = m_request.tres};
    if (m_unit) {
      request.by.emplace_back(name_of(*m_unit));
    }
    Table nodes;
    report_utilization(m_site, request, nodes);
    for (size_t row = 0; row < nodes.rows().size(); ++row) {
      const auto* owner = std::get_if<std::string>(&nodes.at(row, k_owner));
      if (owner != nullptr && is_asked_for(*owner)) {
        const Key key{lower(*owner), m_unit ? std::get<std::string>(nodes.at(row, column_of(*m_unit).key)) : ""};
        const auto& tres = std::get<std::string>(nodes.at(row, "tres"));
        m_nodes[key][tres].add(nodes, row);
        m_usage.try_emplace(key);
        add_owner(*owner);
      }
    }
    for (const std::string& note : nodes.notes()) {
      m_table.note(note);
    }
  }

  std::vector<Column> columns() const {
    using enum ColumnType;
    std::vector<Column> all{{std::string(k_owner), "Owner"}};
    if (m_unit) {
      all.push_back(column_of(*m_unit));
    }
    all.insert(all.end(), {{"tres", "Resource"},
                           {"owned_seconds", "Owned", usage},
                           {"owner_used_seconds", "Owner", usage},
                           {"others_used_seconds", "Others", usage},
                           {"idle_seconds", "Idle", usage},
                           {"down_seconds", "Down", usage},
                           {"owner_elsewhere_seconds", "Elsewhere", usage},
                           {"owner_used_of_owned", "Own use", ratio},
                           {"owner_total_of_owned", "With elsewhere", ratio},
                           {"unknown_jobs", "Unknown jobs", count, true},
                           {.key = "unit", .heading = "Unit", .json_only = true, .is_unit = true},
                           {"covered", "Covered", boolean, true}});
    return all;
  }

  // An owner has a row for each resource that it owned, or may have used elsewhere. A missing row means 0.
  void write_rows() {
    for (const auto& [key, usage] : m_usage) {
      for (const std::string_view tres : k_owned_resources) {
        const model::AllocatedResource& resource = *model::find_allocated_resource(tres);
        const OwnedTime& nodes = m_nodes[key][std::string(tres)];
        const bool is_shown = m_request.tres.empty() || std::ranges::contains(m_request.tres, tres);
        const bool may_have_used = usage.elsewhere.*resource.seconds > 0 || usage.jobs_elsewhere.*resource.unknown > 0;
        if (!is_shown || (nodes.capacity == 0 && !may_have_used)) {
          continue;
        }
        Row row{m_names.at(key.first)};
        if (m_unit) {
          row.emplace_back(key.second);
        }
        row.append_range(cells_of_resource(resource, nodes, usage));
        m_table.row(row);
        if (usage.jobs_elsewhere.*resource.unknown > 0) {
          m_table.note(
              fmt::format("Slurm did not record the {} of some jobs on other nodes, so the use elsewhere is at "
                          "least what is shown.",
                          resource.noun));
        }
      }
    }
  }

  void add_notes(const std::vector<Scope>& scopes) const {
    for (const std::string& name : m_request.owners) {
      if (!m_names.contains(lower(name))) {
        m_table.note(fmt::format("{} has never owned a node.", in_quotes(name)));
      }
    }
    if (m_owners.empty() && m_request.owners.empty()) {
      m_table.note("No node had an owner in this window.");
    }
    for (const Scope& scope : scopes) {
      add_account_tree_note(m_site, scope.cluster, m_table);
      if (!m_site.organisation->of(scope.cluster).tree().is_known()) {
        m_table.note(fmt::format("The tree of accounts of {} is unknown, so jobs of an owner's sub-accounts count as "
                                 "others'. Run: sacctmgr -P show assoc WithDeleted | tresor import -",
                                 printable(scope.cluster.name)));
      }
    }
    note_unknown_owners(scopes);
  }

  // All use of a mistyped owner's nodes would count as others'.
  void note_unknown_owners(const std::vector<Scope>& scopes) const {
    for (const auto& [owner, name] : m_names) {
      const auto lacks_it = [&](const Scope& scope) {
        const org::DatedTree& tree = m_site.organisation->of(scope.cluster).tree();
        return tree.is_known() && !tree.contains(owner) && !tree.contains(name);
      };
      if (std::ranges::all_of(scopes, lacks_it)) {
        m_table.note(fmt::format("The owner {} is not in the tree of accounts; check its spelling.", in_quotes(name)));
      }
    }
  }

  const Site& m_site;
  const CondoRequest& m_request;
  TableSink& m_table;
  const org::Attribute* m_attribute;
  std::optional<TimeUnit> m_unit;
  Selection m_selection;
  std::vector<std::string> m_owners;          // In lower case.
  std::map<std::string, std::string> m_names; // As they were typed.
  std::map<Key, std::map<std::string, OwnedTime>> m_nodes;
  UsageOfOwners m_usage;
};

} // namespace

void report_condo(const Site& site, const CondoRequest& request, TableSink& table) {
  CondoReport(site, request, table).write();
}

} // namespace tresor::usage
