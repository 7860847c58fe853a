#include "support/server.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

#include "support/connection.hpp"
#include "support/stopwatch.hpp"

namespace incremental_load::support {
namespace {

constexpr double kPatienceSeconds = 120;

void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

pid_t spawn(std::vector<std::string> command, const std::string& log_path) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  const pid_t pid = fork();
  if (pid < 0) throw std::runtime_error("cannot start a process");
  if (pid > 0) return pid;

  // The server's user may not be able to enter the checkout.
  const int log = open(log_path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 && chdir("/") == 0) {
    execvp(words[0], words.data());
  }
  _exit(EXIT_FAILURE);
}

}  // namespace

Server::Server(std::vector<std::string> command, std::string log_path, std::string host)
    : command_(std::move(command)), log_path_(std::move(log_path)), host_(std::move(host)) {
  if (command_.empty()) throw std::invalid_argument("the server's command must follow \"--\"");
  if (!std::ofstream(log_path_)) throw std::runtime_error("cannot write " + log_path_);
  start();
}

Server::~Server() {
  if (pid_ == 0) return;
  kill(pid_, SIGQUIT);
  waitpid(pid_, nullptr, 0);
}

// A new server refuses to start until the last process of the old one has gone.
void Server::start() {
  for (const Stopwatch stopwatch; stopwatch.seconds() < kPatienceSeconds; pause_briefly()) {
    if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == pid_) pid_ = 0;
    if (pid_ == 0) pid_ = spawn(command_, log_path_);
    const std::array<const char*, 2> keywords = {"host", nullptr};
    const std::array<const char*, 2> values = {host_.c_str(), nullptr};
    if (PQpingParams(keywords.data(), values.data(), 0) == PQPING_OK) return;
  }
  throw std::runtime_error("the server did not start: see " + log_path_);
}

void Server::kill_backend(pid_t backend) {
  Connection witness("", "", host_);
  if (kill(backend, SIGKILL) != 0) throw std::runtime_error("a backend has gone by itself");
  try {
    witness.execute("SELECT pg_sleep(120)");
  } catch (const SqlError&) {
    connect_patiently("", host_);
    return;
  }
  throw std::runtime_error("the server did not notice that a backend was killed");
}

void Server::kill_and_restart() {
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
  start();
}

std::string Server::crash_in_log() const {
  return first_line_with({"PANIC:", ": runtime error: ", "terminated by signal"});
}

std::string Server::deadlock_in_log() const { return first_line_with({"deadlock detected"}); }

std::string Server::first_line_with(const std::vector<std::string>& texts) const {
  std::ifstream log(log_path_);
  // Citus panics in a backend that outlives a killed postmaster inside any savepoint.
  std::set<std::string> orphans;
  for (std::string line; std::getline(log, line);) {
    const auto has = [&](const std::string& text) { return line.find(text) != std::string::npos; };
    const auto process = [&] {
      return line.substr(line.find('['), line.find(']') - line.find('['));
    };
    if (has("ERROR:  postmaster was shut down")) orphans.insert(process());
    if (has("PANIC:  ERRORDATA_STACK_SIZE") && orphans.erase(process()) > 0) continue;
    if (std::ranges::any_of(texts, has) && !has("by signal 9")) return line;
  }
  return "";
}

}  // namespace incremental_load::support
