#include "sources/assoc_mgr_limits.hpp"

#include "base/text.hpp"

#include <set>

namespace tresor::sources {
namespace {

using model::ControllerLimits;

// Keeps those that are set, and what running jobs may still add to a GrpTRESMins that is.
std::string limits_that_are_set(std::string_view text) {
  std::vector<model::Limit> limits = model::parse_limit_list(text);
  std::set<std::string> budgeted;
  for (const model::Limit& limit : limits) {
    if (limit.setting == "GrpTRESMins" && limit.value) {
      budgeted.insert(limit.tres);
    }
  }
  std::erase_if(limits, [&](const model::Limit& limit) {
    return !limit.value && !(limit.setting == "GrpTRESRunMins" && budgeted.contains(limit.tres));
  });
  return model::format_limit_list(limits);
}

// With -o, members are written as NAME={LIMITS},NAME={LIMITS}.
std::string without_braces(std::string_view section) {
  std::string text(section);
  for (const std::string_view mark : {"={", "},", "}"}) {
    for (size_t place = text.find(mark); place != std::string::npos; place = text.find(mark, place)) {
      text.replace(place, mark.size(), mark.size(), ' ');
    }
  }
  return text;
}

// Each member's name comes before its limits. A user is a uid, or login(uid).
void add_member_limits(std::string_view section, ControllerLimits row, std::vector<ControllerLimits>& found) {
  const std::string text = without_braces(section);
  std::vector<std::pair<std::string_view, std::string>> members;
  for (const std::string_view word : words(text)) {
    if (!word.contains('=')) {
      members.emplace_back(word, "");
    } else if (!members.empty()) {
      members.back().second.append(" ").append(word);
    }
  }
  for (const auto& [member, limits] : members) {
    const auto [login, uid] = split_once(member, '(');
    row.user = uid.empty() ? "" : login; // So that erasing the person finds the uid.
    row.member = uid.empty() ? member : split_once(uid, ')').first;
    row.limits = limits_that_are_set(limits);
    if (!row.limits->empty()) {
      found.push_back(row);
    }
  }
}

// Removes and returns what follows the heading.
std::string_view take_section(std::string_view& record, std::string_view heading) {
  const size_t start = record.find(heading);
  if (start == std::string_view::npos) {
    return "";
  }
  const std::string_view section = record.substr(std::min(start + heading.size() + 1, record.size()));
  record = record.substr(0, start);
  return section;
}

} // namespace

std::vector<ControllerLimits> limits_in_record(std::string_view record, const model::Counter& counter) {
  const std::string_view of_users = take_section(record, " User Limits");
  const std::string_view of_accounts = take_section(record, " Account Limits");
  ControllerLimits row{.name = counter.name,
                       .subject = counter.subject,
                       .user = counter.user,
                       .partition = counter.partition,
                       .member = "",
                       .limits = limits_that_are_set(record)};
  std::vector<ControllerLimits> found{row};
  row.subject = ControllerLimits::k_qos_user;
  add_member_limits(of_users, row, found);
  row.subject = ControllerLimits::k_qos_account;
  add_member_limits(of_accounts, row, found);
  return found;
}

void give_limits(RecordSink& sink, std::string_view cluster, std::vector<ControllerLimits> listed) {
  const auto is_association = [](const ControllerLimits& row) {
    return row.subject == ControllerLimits::k_association;
  };
  const bool has_associations = std::ranges::any_of(listed, is_association);
  const bool has_qos = !std::ranges::all_of(listed, is_association);
  std::erase_if(listed, [](const ControllerLimits& row) { return row.limits->empty(); });
  sink.change_facts(cluster, [=, rows = std::move(listed)](model::WritableFacts& facts, Instant as_of) {
    for (const ControllerLimits& stored : facts.all<ControllerLimits>()) {
      if (stored.seen_at <= as_of && (is_association(stored) ? has_associations : has_qos)) {
        facts.erase(stored);
      }
    }
    for (ControllerLimits row : rows) {
      row.seen_at = as_of;
      facts.put(row, as_of);
    }
  });
}

} // namespace tresor::sources
