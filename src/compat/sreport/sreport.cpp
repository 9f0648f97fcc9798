#include "compat/sreport/sreport.hpp"

#include "base/error.hpp"
#include "base/input.hpp"
#include "base/text.hpp"
#include "compat/sreport/reports.hpp"
#include "output/console.hpp"

#include <array>
#include <cstdlib>

#include <getopt.h>
#include <unistd.h>

namespace tresor::compat {
namespace sreport {
namespace {

constexpr std::string_view k_help = R"(sreport [OPTION...] [TYPE REPORT [KEYWORD...]]

Slurm's usage reports, computed by tresor from jobs, events and reservations.
Without a report, commands are read from standard input.

Options:
  -a, --all_clusters   every cluster in the store
  -M, --cluster=LIST   these clusters
  -n, --noheader       no banner and no headings
  -p, --parsable       fields end in |
  -P, --parsable2      fields are separated by |
  -Q, --quiet          no notes on standard error
  -t UNIT              Seconds, Minutes (the default), Hours, Percent, SecPer, MinPer or HourPer
  -T, --tres=LIST      these resources, or ALL; the default is cpu
  -V, --version        the Slurm release whose output is matched

Reports, and their keywords besides Start= End= Clusters= All_Clusters Format=:
  cluster Utilization
  cluster AccountUtilizationByUser   Accounts= Users= Tree
  cluster AccountUtilizationByQOS    Accounts= QOS= Tree (from Slurm 24.11)
  cluster UserUtilizationByAccount   Accounts= Users=
  cluster UserUtilizationByWckey     Users= Wckeys=
  cluster WCKeyUtilizationByUser     Users= Wckeys=
  job SizesByAccount, SizesByWckey or SizesByAccountAndWckey
                                     Accounts= AcctAsParent FlatView GID= Grouping= Jobs=
                                     Nodes= Partitions= PrintJobCount Users= Wckeys=
  reservation Utilization            Names= Nodes=
  user TopUsage                      Accounts= Group TopCount= Users=

Examples:
  sreport -t hours cluster AccountUtilizationByUser Tree Start=2025-03-01 End=2025-04-01
  sreport -T gres/gpu user TopUsage Group Start=2025-01-01
)";

struct Report {
  std::string_view type;
  std::string_view name;
  size_t shortest;
  void (*print)(Session& session, Words words);
  Release since{};
  Release until{99};
};

// The first that matches is taken.
constexpr auto k_reports = std::to_array<Report>({
    {"cluster", "AccountUtilizationByUser", 21, account_utilization_by_user, {24, 11}},
    {"cluster", "AccountUtilizationByUser", 1, account_utilization_by_user, {}, {24, 11}},
    {"cluster", "AU", 2, account_utilization_by_user, {}, {24, 11}},
    {"cluster", "AccountUtilizationByQOS", 21, account_utilization_by_qos, {24, 11}},
    {"cluster", "UserUtilizationByAccount", 18, user_utilization_by_account},
    {"cluster", "UA", 2, user_utilization_by_account},
    {"cluster", "UserUtilizationByWckey", 18, user_utilization_by_wckey},
    {"cluster", "UW", 2, user_utilization_by_wckey},
    {"cluster", "Utilization", 2, cluster_utilization},
    {"cluster", "WCKeyUtilizationByUser", 1, wckey_utilization_by_user},
    {"cluster", "WU", 2, wckey_utilization_by_user},
    {"job", "SizesByAccount", 1, sizes_by_account},
    {"job", "SizesByWckey", 8, sizes_by_wckey},
    {"job", "SizesByAccountAndWckey", 15, sizes_by_account_and_wckey},
    {"reservation", "Utilization", 1, reservation_utilization},
    {"user", "TopUsage", 1, top_usage},
});

constexpr auto k_units = std::to_array<std::tuple<std::string_view, size_t, TimeUnit>>({
    {"SecPer", 6, {"Seconds/Percentage of Total", 1, true}},
    {"MinPer", 6, {"Minutes/Percentage of Total", k_minute, true}},
    {"HourPer", 6, {"Hours/Percentage of Total", k_hour, true}},
    {"Seconds", 1, {"Seconds", 1}},
    {"Minutes", 1, {"Minutes", k_minute}},
    {"Hours", 1, {"Hours", k_hour}},
    {"Percent", 1, {"Percentage of Total", 0, true}},
});

void set_unit(Options& options, std::string_view word) {
  for (const auto& [name, shortest, unit] : k_units) {
    // Slurm compares no more than six letters, so that HourPercent will do.
    if (abbreviates(word.substr(0, 6), name, shortest)) {
      options.unit = unit;
      return;
    }
  }
  write_message(fmt::format("unknown time format {}", word));
}

void print_report(Session& session, std::string_view type, Words words) {
  if (words.empty()) {
    session.complain(fmt::format("too few arguments for keyword:{}", type));
    return;
  }
  std::string valid;
  for (const Report& report : k_reports) {
    if (report.type != type || session.release < report.since || session.release >= report.until) {
      continue;
    }
    if (abbreviates(words.front(), report.name, report.shortest)) {
      report.print(session, words.subspan(1));
      return;
    }
    valid += report.name.size() > 2 ? fmt::format(", \"{}\"", report.name) : "";
  }
  session.complain(fmt::format("Not valid report {}\nValid {} reports are{}", words.front(), type, valid));
}

// Returns false for a command that ends the session.
bool run_command(Session& session, Words words) {
  const auto is = [&](std::string_view name, size_t shortest) { return abbreviates(words.front(), name, shortest); };
  if (is("cluster", 2)) {
    print_report(session, "cluster", words.subspan(1));
  } else if (is("job", 1)) {
    print_report(session, "job", words.subspan(1));
  } else if (is("reservation", 2) || is("resv", 2)) {
    print_report(session, "reservation", words.subspan(1));
  } else if (is("user", 1)) {
    print_report(session, "user", words.subspan(1));
  } else if (is("help", 2)) {
    write_output(k_help);
  } else if (is("version", 4)) {
    write_output(fmt::format("slurm {}\n", session.release.text()));
  } else if (is("time", 1) && words.size() > 1) {
    set_unit(session, words[1]);
  } else if (is("nonparsable", 4)) {
    session.style.layout = RowStyle::Layout::fixed;
  } else if (is("parsable", 8) || is("parsable2", 9)) {
    session.style.layout = is("parsable", 8) ? RowStyle::Layout::parsable : RowStyle::Layout::parsable2;
  } else if (is("quiet", 4) || is("verbose", 4)) {
    session.is_quiet = is("quiet", 4);
  } else if (is("exit", 1) || is("quit", 4)) {
    return false;
  } else if (!is("local", 3)) {
    session.complain(fmt::format("invalid keyword: {}", words.front()));
  }
  return true;
}

// Slurm echoes commands that do not come from a terminal, and ends with 0 whatever went wrong.
void converse(Session& session) {
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  Input input("standard input", [](char* buffer, size_t size) {
    return static_cast<size_t>(std::max<ssize_t>(read(STDIN_FILENO, buffer, size), 0));
  });
  std::vector<std::string> command;
  do {
    write_output("sreport: ");
    const std::optional<std::string_view> line = input.line();
    if (!line || !is_terminal) {
      write_output(fmt::format("{}\n", line.value_or("")));
    }
    if (!line) {
      break;
    }
    if (trim(*line) != "!!") {
      const std::vector<std::string_view> parts = words(*line);
      command.assign(parts.begin(), parts.end());
    }
  } while (command.empty() || run_command(session, command));
  session.exit_code = 0;
}

// Also reads the environment. Returns the words that are no options.
std::vector<std::string> read_options(Options& options, std::span<const std::string> arguments) {
  static constexpr auto k_options = std::to_array<option>({
      {"all_clusters", no_argument, nullptr, 'a'},
      {"cluster", required_argument, nullptr, 'M'},
      {"federation", no_argument, nullptr, 'F'},
      {"help", no_argument, nullptr, 'h'},
      {"local", no_argument, nullptr, 'v'},
      {"noheader", no_argument, nullptr, 'n'},
      {"parsable", no_argument, nullptr, 'p'},
      {"parsable2", no_argument, nullptr, 'P'},
      {"quiet", no_argument, nullptr, 'Q'},
      {"tres", required_argument, nullptr, 'T'},
      {"usage", no_argument, nullptr, 'h'},
      {"verbose", no_argument, nullptr, 'v'},
      {"version", no_argument, nullptr, 'V'},
      {},
  });
  if (const char* tres = std::getenv("SREPORT_TRES")) {
    options.tres_option = tres;
  }
  if (const char* clusters = std::getenv("SREPORT_CLUSTER")) {
    append_list(options.clusters, clusters);
  }
  std::vector<std::string> texts{"sreport"};
  texts.append_range(arguments);
  std::vector<char*> argv;
  argv.reserve(texts.size());
  for (std::string& text : texts) {
    argv.push_back(text.data());
  }
  optind = 0;
  const auto next = [&] {
    return getopt_long(static_cast<int>(argv.size()), argv.data(), "aM:hnpPQt:T:vV", k_options.data(), nullptr);
  };
  for (int letter = next(); letter != -1; letter = next()) {
    switch (letter) {
    case 'a':
      options.all_clusters = true;
      break;
    case 'M':
      options.clusters.clear();
      append_list(options.clusters, optarg);
      break;
    case 'F':
      throw Error("error: --federation is not supported; name the clusters with -M");
    case 'h':
      return {"help"};
    case 'n':
      options.style.has_header = false;
      break;
    case 'p':
      options.style.layout = RowStyle::Layout::parsable;
      break;
    case 'P':
      options.style.layout = RowStyle::Layout::parsable2;
      break;
    case 'Q':
      options.is_quiet = true;
      break;
    case 't':
      set_unit(options, optarg);
      break;
    case 'T':
      options.tres_option = optarg;
      break;
    case 'v':
      break;
    case 'V':
      return {"version"};
    default:
      throw Error("Try \"sreport --help\" for more information");
    }
  }
  return {argv.begin() + optind, argv.end()};
}

// With several clusters and none chosen, one slurmdbd has served them all.
Release release_to_speak(const Options& options, const Site& site) {
  const std::vector<Cluster>& clusters = site.snapshot.clusters();
  const auto named = std::ranges::find_first_of(clusters, options.clusters, {}, &Cluster::name);
  if (named != clusters.end()) {
    return release_of(site, *named);
  }
  Release newest;
  for (const Cluster& cluster : clusters) {
    newest = std::max(newest, release_of(site, cluster));
  }
  return newest;
}

} // namespace
} // namespace sreport

int run_sreport(std::span<const std::string> arguments, const std::function<Site()>& open_site) try {
  sreport::Options options;
  const std::vector<std::string> words = sreport::read_options(options, arguments);
  if (!words.empty() && sreport::abbreviates(words.front(), "help", 2)) {
    write_output(sreport::k_help);
    return 0;
  }
  const Site site = open_site();
  sreport::Session session{options, site, sreport::release_to_speak(options, site)};
  if (words.empty()) {
    sreport::converse(session);
  } else {
    sreport::run_command(session, words);
  }
  return session.exit_code;
} catch (const Error& error) {
  write_message(fmt::format("sreport: {}", error.what()));
  return 1;
}

} // namespace tresor::compat
