#include "pg/process/crew.hpp"

#include <array>
#include <csignal>

extern "C" {
#include <access/xact.h>
#include <libpq/pqformat.h>
#include <libpq/pqmq.h>
#include <mb/pg_wchar.h>
#include <storage/proc.h>
#include <utils/guc_tables.h>
}

namespace incremental_load::pg {
namespace {

constexpr size_t kQueueBytes = 16384;
// The first byte of a reply. Notices and fatal errors come as a client would get them.
constexpr char kOutcome = 'o';
constexpr char kNotice = 'N';
constexpr char kFatalError = 'E';

// A worker's shared memory. Its settings follow, as names and values that each end with a zero.
struct Briefing {
  alignas(MAXIMUM_ALIGNOF) std::array<char, kQueueBytes> tasks;
  alignas(MAXIMUM_ALIGNOF) std::array<char, kQueueBytes> replies;
  Oid database;
  Oid login_role;
  Oid session_role;
  Oid role;

  char* settings() { return reinterpret_cast<char*>(this + 1); }
};

std::span<config_generic*> all_settings() {
#if PG_VERSION_NUM >= 160000
  int count = 0;
  config_generic** settings = call(get_guc_variables, &count);
  return {settings, static_cast<size_t>(count)};
#else
  return {get_guc_variables(), static_cast<size_t>(GetNumConfigOptions())};
#endif
}

// A worker gets the others by connecting.
std::string settings_of_session() {
  std::string text;
  for (const config_generic* setting : all_settings()) {
    const std::string_view name = setting->name;
    if ((setting->source != PGC_S_SESSION && setting->source != PGC_S_CLIENT) ||
        setting->context < PGC_SUSET || (setting->flags & GUC_NO_RESET_ALL) != 0 ||
        name == "client_encoding") {
      continue;
    }
    text.append(name).append(1, '\0').append(call(GetConfigOption, setting->name, false, false));
    text += '\0';
  }
  return text;
}

// Server code. It runs after the queues are detached, also when the session is terminated.
void dismiss(dsm_segment* /*segment*/, Datum argument) {
  auto* handle = reinterpret_cast<BackgroundWorkerHandle*>(DatumGetPointer(argument));
  HOLD_INTERRUPTS();
  WaitForBackgroundWorkerShutdown(handle);
  RESUME_INTERRUPTS();
  pfree(handle);
}

void cancel_task(dsm_segment* /*segment*/, Datum argument) {
  pid_t pid = 0;
  auto* handle = reinterpret_cast<BackgroundWorkerHandle*>(DatumGetPointer(argument));
  if (GetBackgroundWorkerPid(handle, &pid) == BGWH_STARTED) kill(pid, SIGINT);
}

std::optional<Error> read_outcome(StringInfo message) {
  const auto sqlstate = static_cast<int>(call(pq_getmsgint, message, 4));
  if (sqlstate == 0) return std::nullopt;
  // A braced list is evaluated in order.
  return Error{sqlstate, call(pq_getmsgrawstring, message), call(pq_getmsgrawstring, message),
               call(pq_getmsgrawstring, message)};
}

void send_outcome(const std::optional<Error>& error) {
  call([&] {
    StringInfoData message;
    pq_beginmessage(&message, kOutcome);
    pq_sendint32(&message, error ? error->sqlstate() : 0);
    if (error) {
      for (const std::string* text : {&error->message(), &error->hint(), &error->detail()})
        pq_sendstring(&message, text->c_str());
    }
    pq_endmessage(&message);
  });
}

// Server code.
void take_on_session(Briefing& briefing) {
  BackgroundWorkerInitializeConnectionByOid(briefing.database, briefing.login_role, 0);
  StartTransactionCommand();
  SetClientEncoding(GetDatabaseEncoding());
  for (const char* name = briefing.settings(); *name != '\0';) {
    const char* value = name + strlen(name) + 1;
    SetConfigOption(name, value, PGC_SUSET, PGC_S_SESSION);
    name = value + strlen(value) + 1;
  }
  SetSessionAuthorization(briefing.session_role, superuser_arg(briefing.session_role));
  SetCurrentRoleId(briefing.role, superuser_arg(briefing.role));
  CommitTransactionCommand();
}

}  // namespace

Crew::~Crew() {
  for (const Member& member : members_) {
    if (member.segment != nullptr) dsm_detach(member.segment);
  }
}

bool Crew::hire() {
  const std::string settings = settings_of_session();
  Member& member = members_.emplace_back();
  const bool has_started = call([&] {
    member.segment = dsm_create(sizeof(Briefing) + settings.size() + 1, 0);
    // It must outlast the caller's commits.
    dsm_pin_mapping(member.segment);
    auto* briefing = new (dsm_segment_address(member.segment))
        Briefing{{}, {}, MyDatabaseId, GetAuthenticatedUserId(), GetSessionUserId(), GetUserId()};
    memcpy(briefing->settings(), settings.c_str(), settings.size() + 1);
    shm_mq* tasks = shm_mq_create(briefing->tasks.data(), kQueueBytes);
    shm_mq* replies = shm_mq_create(briefing->replies.data(), kQueueBytes);
    shm_mq_set_sender(tasks, MyProc);
    shm_mq_set_receiver(replies, MyProc);
    BackgroundWorkerHandle*& handle = member.handle;
    MemoryContext callers = MemoryContextSwitchTo(TopMemoryContext);
    start_worker(kind_, UInt32GetDatum(dsm_segment_handle(member.segment)), &handle);
    MemoryContextSwitchTo(callers);
    if (handle == nullptr) return false;
    on_dsm_detach(member.segment, dismiss, PointerGetDatum(handle));
    member.tasks = shm_mq_attach(tasks, member.segment, handle);
    member.replies = shm_mq_attach(replies, member.segment, handle);
    return true;
  });
  if (has_started) return true;
  call(dsm_detach, member.segment);
  members_.pop_back();
  return false;
}

bool Crew::try_to_assign(Datum task) {
  std::erase_if(members_, [](const Member& each) { return each.segment == nullptr; });
  if (std::ranges::all_of(members_, [](const Member& each) { return each.task.has_value(); }) &&
      (members_.size() >= most_workers_ || !hire())) {
    return false;
  }
  Member& member = *std::ranges::find_if(members_, [](const Member& each) { return !each.task; });
  member.task = task;
  call([&] {
    on_dsm_detach(member.segment, cancel_task, PointerGetDatum(member.handle));
    // If the worker has ended, its other queue will say so.
    shm_mq_send(member.tasks, sizeof(task), &task, false, true);
  });
  return true;
}

std::optional<Crew::Outcome> Crew::listen_to(Member& member) {
  Outcome outcome{member.task.value(),
                  Error(ERRCODE_ADMIN_SHUTDOWN, "its background worker has ended",
                        "The server's log may say why."),
                  true};
  for (;;) {
    Size size = 0;
    void* data = nullptr;
    const shm_mq_result result = call(shm_mq_receive, member.replies, &size, &data, true);
    if (result == SHM_MQ_WOULD_BLOCK) return std::nullopt;
    if (result == SHM_MQ_DETACHED) break;
    StringInfoData message{static_cast<char*>(data), static_cast<int>(size), 0, 1};
    const char kind = message.data[0];
    if (kind == kOutcome) {
      outcome = {outcome.task, read_outcome(&message)};
      break;
    }
    if (kind != kNotice && kind != kFatalError) continue;
    ErrorData report{};
    call(pq_parse_errornotice, &message, &report);
    if (kind == kFatalError) {
      // A cancel that was meant for the worker alone must not pass for the caller's.
      outcome.error = Error(ERRCODE_ADMIN_SHUTDOWN, report.message, outcome.error->hint());
      break;
    }
    call(ThrowErrorData, &report);
  }
  member.task.reset();
  call(cancel_on_dsm_detach, member.segment, cancel_task, PointerGetDatum(member.handle));
  if (outcome.is_lost) call(dsm_detach, std::exchange(member.segment, nullptr));
  return outcome;
}

Crew::Outcome Crew::await_outcome() {
  for (;;) {
    check_for_interrupts();
    for (Member& member : members_) {
      if (!member.task) continue;
      if (std::optional<Outcome> outcome = listen_to(member)) return std::move(*outcome);
    }
    sleep_for(INT_MAX);
  }
}

void serve_crew(Datum argument, const std::function<std::optional<Error>(Datum task)>& perform) {
  accept_signals();
  shm_mq_handle* tasks = call([argument]() -> shm_mq_handle* {
    MemoryContextSwitchTo(TopMemoryContext);
    dsm_segment* segment = dsm_attach(DatumGetUInt32(argument));
    if (segment == nullptr) return nullptr;
    auto* briefing = static_cast<Briefing*>(dsm_segment_address(segment));
    auto* incoming = reinterpret_cast<shm_mq*>(briefing->tasks.data());
    auto* replies = reinterpret_cast<shm_mq*>(briefing->replies.data());
    shm_mq_set_receiver(incoming, MyProc);
    shm_mq_set_sender(replies, MyProc);
    pq_redirect_to_shm_mq(segment, shm_mq_attach(replies, segment, nullptr));
    shm_mq_handle* queue = shm_mq_attach(incoming, segment, nullptr);
    take_on_session(*briefing);
    return queue;
  });
  Size size = 0;
  void* data = nullptr;
  while (tasks != nullptr && call(shm_mq_receive, tasks, &size, &data, false) == SHM_MQ_SUCCESS) {
    std::optional<Error> error;
    with_own_transactions([&] { error = perform(*static_cast<Datum*>(data)); });
    send_outcome(error);
  }
}

}  // namespace incremental_load::pg
