#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace incremental_load::support {

// A PostgreSQL server that is a child of this process, and so ours to kill.
class Server {
 public:
  // An empty host means PGHOST.
  Server(std::vector<std::string> command, std::string log_path, std::string host = "");
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Both send SIGKILL, and return when the server has recovered and accepts connections.
  void kill_backend(pid_t backend);
  void kill_and_restart();

  // The log's first line that tells of a crash that we did not cause, or of a deadlock.
  std::string crash_in_log() const;
  std::string deadlock_in_log() const;

 private:
  void start();
  std::string first_line_with(const std::vector<std::string>& texts) const;

  std::vector<std::string> command_;
  std::string log_path_;
  std::string host_;
  pid_t pid_ = 0;
};

}  // namespace incremental_load::support
