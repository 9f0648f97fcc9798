#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace tresor::access {

// Who asks, as far as the command line or the server has established it.
struct Caller {
  std::string user; // The login. Empty for the holder of the server's token, and where only the uid is known.
  std::optional<int64_t> uid;
  std::optional<int64_t> gid;
  bool is_admin = false; // Slurm's own administrators are found later, in the store.

  // Whoever runs this process. They can read the store's files, so nothing is hidden from them.
  static Caller of_process();

  // `user`, else the name that the system has for the uid, else the uid as text.
  std::string login() const;
};

// Who may run a command, and on what. Administrators may run every command on everything.
enum class Audience {
  administrators,

  // Anyone, on the jobs that they may see. Only for results that are made of jobs alone: one that sets jobs against
  // the cluster's capacity or Slurm's totals would be wrong, or would reveal the hidden jobs.
  job_owners,

  // Anyone, on the bank's projects that they belong to. The command needs an option "project", and sees every job.
  project_members,
};

// The caller may not do or see this. The server answers 403.
class AccessDenied : public Error {
public:
  using Error::Error;
};

} // namespace tresor::access
