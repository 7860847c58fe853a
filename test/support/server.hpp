#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace incremental_load::soak {

// A PostgreSQL server that is a child of this process, and so ours to kill.
class Server {
 public:
  Server(std::vector<std::string> command, std::string log_path);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Both send SIGKILL, and return when the server has recovered and accepts connections.
  void kill_backend(pid_t backend);
  void kill_and_restart();

  // The log's first line that tells of a deadlock, or of a crash that we did not cause.
  std::string trouble_in_log() const;

 private:
  void start();

  std::vector<std::string> command_;
  std::string log_path_;
  pid_t pid_ = 0;
};

}  // namespace incremental_load::soak
