#pragma once

#include "compat/sreport/session.hpp"

#include <map>
#include <span>

namespace tresor::compat::sreport {

enum class Key {
  accounts,
  account_as_parent,
  all_clusters,
  associations,
  clusters,
  end,
  flags,
  flat_view,
  format,
  gid,
  group,
  grouping,
  ids,
  job_count,
  jobs,
  names,
  nodes,
  partitions,
  qos,
  start,
  top_count,
  tree,
  users,
  wckeys,
};

// A word that a report takes: NAME=VALUE, or NAME alone if it is a switch.
struct Keyword {
  std::string_view name;
  size_t shortest = 1;
  Key key = Key::clusters;
  bool is_switch = false;
};

// The words after a report's name, together with the session's options.
class Request {
public:
  // Every report also takes All_Clusters, Clusters, End, Format and Start. Any other bare word belongs to `bare`.
  Request(Session& session, std::span<const std::string> words, std::span<const Keyword> keywords, Key bare);

  bool has(Key key) const { return m_values.contains(key); }
  std::optional<std::string> value(Key key) const;
  std::vector<std::string> list(Key key) const;

  // Rounded to hours.
  Window window() const { return m_window; }
  const std::vector<const store::Cluster*>& clusters() const { return m_clusters; }

  // Those of -T, else CPUs.
  const std::vector<std::string>& tres() const { return m_tres; }

  // Throws Error if -T names nodes.
  void refuse_nodes(std::string_view where) const;

private:
  void choose_window();
  void choose_clusters();
  void choose_tres();

  Session& m_session;
  std::map<Key, std::vector<std::string>> m_values;
  Window m_window;
  std::vector<const store::Cluster*> m_clusters;
  std::vector<std::string> m_tres;
};

} // namespace tresor::compat::sreport
