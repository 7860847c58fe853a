// Background workers that do tasks for this session: as its role, and under its settings. Their
// notices reach its client.
#pragma once

#include "pg/process/background.hpp"

extern "C" {
#include <storage/shm_mq.h>
}

namespace incremental_load::pg {

class Crew {
 public:
  struct Outcome {
    Datum task;
    std::optional<Error> error;
    // Its worker ended without a word of it.
    bool is_lost = false;
  };

  // Workers are started as tasks need them. The entry of `kind` calls serve_crew().
  Crew(WorkerKind kind, size_t most_workers) : kind_(kind), most_workers_(most_workers) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  // Cancels the tasks at hand, and waits until the workers have ended.
  ~Crew();

  // False if every worker is busy, and no other can be started.
  bool try_to_assign(Datum task);
  // Of whichever task ends first. One must be at hand.
  Outcome await_outcome();

 private:
  struct Member {
    // Null once the worker has ended.
    dsm_segment* segment = nullptr;
    BackgroundWorkerHandle* handle = nullptr;
    shm_mq_handle* tasks = nullptr;
    shm_mq_handle* replies = nullptr;
    std::optional<Datum> task = {};
  };

  bool hire();
  static std::optional<Outcome> listen_to(Member& member);

  WorkerKind kind_;
  size_t most_workers_;
  std::vector<Member> members_;
};

// The life of a worker. A task runs under with_own_transactions(), and returns its error.
void serve_crew(Datum argument, const std::function<std::optional<Error>(Datum task)>& perform);

}  // namespace incremental_load::pg
